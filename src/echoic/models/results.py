"""What a sequence model says about the symbols it hears. Information is in bits."""

from typing import NamedTuple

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
