"""Hidden Markov models of order 0, 1 and 2, fitted by variational Bayes."""

from echoic.models.hmm.variational.model import VariationalHMM
from echoic.models.hmm.variational.selection import compare_hmms, select_hmm

__all__ = ["VariationalHMM", "compare_hmms", "select_hmm"]
