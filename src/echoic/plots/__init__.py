"""Plots on the caller's matplotlib axes, for notebooks and the report."""

from echoic.plots.graph import transitions
from echoic.plots.kernel import decay_kernel
from echoic.plots.sequence import trial

__all__ = ["decay_kernel", "transitions", "trial"]
