"""What a sequence model says about the symbols it hears. Information is in bits."""

from typing import NamedTuple

import numpy as np

from echoic.compiled import Floats, Integers


class Prediction(NamedTuple):
    """How one symbol was predicted, just before it was learned."""

    information_content: float
    information_content_noise_free: float
    entropy: float
    model_order: int


class Predictions(NamedTuple):
    """The same for a sequence, with one element per symbol."""

    information_content: Floats
    information_content_noise_free: Floats
    entropy: Floats
    model_order: Integers
    distribution: Floats | None = None
    """If asked for: a row for each symbol, with the probability of every symbol there."""

    @classmethod
    def of(cls, results: Floats, distribution: Floats | None) -> "Predictions":
        """`results` has a row for each field of a `Prediction`."""
        return cls(results[0], results[1], results[2], results[3].astype(np.int64), distribution)
