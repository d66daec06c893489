"""PPM-Decay's parameters and their limits."""

import math
from typing import NamedTuple

from echoic.checks import check_integer, check_number
from echoic.errors import SettingsError

MAX_ORDER_BOUND = 100
# Far beyond any use, and small enough that no sum or product of them overflows.
LARGEST = 1e100
SMALLEST = 1e-100


class Parameters(NamedTuple):
    order_bound: int
    ltm_weight: float
    ltm_half_life: float
    ltm_asymptote: float
    noise: float
    stm_weight: float
    stm_duration: float
    buffer_weight: float
    buffer_length_time: float
    buffer_length_items: int
    only_learn_from_buffer: bool
    only_predict_from_buffer: bool
    seed: int
    max_contexts: int
    max_pending: int

    @property
    def ltm_rate(self) -> float:
        return math.log(2) / self.ltm_half_life

    @property
    def stm_rate(self) -> float:
        if self.stm_duration < SMALLEST:
            return 0.0
        return math.log(self.stm_weight / self.ltm_weight) / self.stm_duration

    def check(self) -> None:
        check_integer("order_bound", self.order_bound, 0, MAX_ORDER_BOUND)
        check_integer("buffer_length_items", self.buffer_length_items, 0, 2**62)
        check_integer("seed", self.seed, 0, 2**64 - 1)
        # The current contexts and their prefixes are never evicted, so they must fit with room to spare.
        check_integer("max_contexts", self.max_contexts, (self.order_bound + 1) ** 2, 2**30)
        check_integer("max_pending", self.max_pending, 1, 2**30)
        for name, least, most in _RANGES:
            check_number(name, getattr(self, name), least, most)
        for name in ("only_learn_from_buffer", "only_predict_from_buffer"):
            if getattr(self, name) not in (False, True):
                raise SettingsError(f"{name} must be true or false, not {getattr(self, name)!r}")
        if self.ltm_weight > self.stm_weight:
            raise SettingsError(f"ltm_weight must be at most stm_weight, which is {self.stm_weight}")
        if self.ltm_asymptote > self.ltm_weight:
            raise SettingsError(f"ltm_asymptote must be at most ltm_weight, which is {self.ltm_weight}")
        if self.only_learn_from_buffer and self.order_bound >= self.buffer_length_items:
            raise SettingsError("only_learn_from_buffer needs buffer_length_items above order_bound")


_RANGES = (
    ("ltm_weight", SMALLEST, LARGEST),
    ("ltm_half_life", SMALLEST, math.inf),
    ("ltm_asymptote", 0, LARGEST),
    ("noise", 0, LARGEST),
    ("stm_weight", SMALLEST, LARGEST),
    ("stm_duration", 0, LARGEST),
    ("buffer_weight", 0, LARGEST),
    ("buffer_length_time", 0, math.inf),
)
