"""Predicts one sequence of labels: from short-term memory, joined with any corpus's long-term one."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import UNSET

from echoic.checks import SavedArrays
from echoic.compiled import Floats, kernel
from echoic.config.settings import MOST_LABELS, PPMSettings, Settings
from echoic.errors import InputError, SettingsError
from echoic.events import PPMResult
from echoic.models.ppm import PPM
from echoic.models.ppm_decay import PPMDecay

CLASSIC_KEYS = {"escape", "shortest_deterministic", "exclusion", "update_exclusion"}


def make_model(settings: PPMSettings, seed: int, alphabet_size: int | None = None) -> PPM | PPMDecay:
    size = alphabet_size or settings.alphabet_size
    if settings.decay:
        return PPMDecay(
            size, **settings.model_dump(exclude={*CLASSIC_KEYS, "alphabet_size", "decay", "named"}), seed=seed
        )
    return PPM(size, **settings.model_dump(include={*CLASSIC_KEYS, "order_bound", "max_contexts"}))


class Predictor:
    def __init__(self, settings: Settings, alphabet_size: int, corpus: Sequence[Sequence[str]] = ()) -> None:
        self._settings, self._base_size = settings, alphabet_size
        self.expected_labels: frozenset[str] = frozenset()
        """If there are any, another label widens the alphabet at once."""
        self._is_noisy = bool(settings.ppm.decay and settings.ppm.noise)
        self._long_term: PPM | None = None
        self._start: tuple[dict[str, int], dict[str, Any] | None] = ({}, None)
        self.forget()
        if corpus:
            if self._is_noisy:
                raise SettingsError(
                    "a long-term model cannot be joined with retrieval noise: set ppm.noise=0"
                )
            pieces = [np.array([self.symbol(label) for label in piece], np.int64) for piece in corpus]
            self._long_term = PPM(
                self.model.alphabet_size,
                order_bound=settings.long_term.order_bound,
                shortest_deterministic=False,
            )
            for piece in pieces:
                self._long_term.model_sequence(piece)
            self.keep_as_start()

    def keep_as_start(self) -> None:
        """`forget` comes back to this."""
        self.end_context()
        self._start = dict(self._symbols), self.model.state()
        self.forget()  # A restored model sums in another order, and the first file must match the rest.

    def forget(self) -> None:
        self.model = make_model(self._settings.ppm, self._settings.seed, self._base_size)
        self._symbols, self._unexpected = dict(self._start[0]), 0
        if self._start[1]:
            self.model.restore(self._start[1])
        self.end_context()

    def end_context(self) -> None:
        self.model.new_sequence()
        if self._long_term:
            self._long_term.new_sequence()

    @property
    def labels(self) -> Collection[str]:
        return self._symbols

    def symbol(self, label: str) -> int:
        if label in self._symbols:
            return self._symbols[label]
        if len(self._symbols) == MOST_LABELS:
            raise InputError(f"there are more than {MOST_LABELS} different labels: check the label column")
        symbol = self._symbols[label] = len(self._symbols)
        self._unexpected += bool(self.expected_labels) and label not in self.expected_labels
        if (needed := max(symbol + 1, self._base_size + self._unexpected)) > self.model.alphabet_size:
            self.model.grow(needed)
        return symbol

    def update(self, label: str, time: float, learn: bool) -> PPMResult:
        symbol = self.symbol(label)
        if self._long_term is None:
            entropy = _entropy(self._chances(time)) if self._is_noisy else UNSET
            return PPMResult(*self.model.update(symbol, time, learn), entropy_noise_free=entropy)
        joint = self._chances(time)
        short, long = self.model.update(symbol, time, learn), self._long_term.update(symbol, learn=False)
        bits = -math.log2(joint[symbol])
        return PPMResult(
            bits,
            bits,
            _entropy(joint),
            short.model_order,
            short.information_content,
            long.information_content,
        )

    def predict(self, time: float) -> dict[str, float]:
        """Expected labels that are still unheard each have the chance of one unused symbol."""
        chances = self._chances(time).tolist()
        labels = [*self._symbols, *sorted(self.expected_labels - self._symbols.keys())]
        # More may be expected than the alphabet has room for. Each would then widen it, so none has a share.
        return dict(zip(labels if len(labels) <= len(chances) else self._symbols, chances, strict=False))

    def _chances(self, time: float) -> Floats:
        short = self.model.predict(time, noise_free=True)
        if self._long_term is None:
            return short
        self._long_term.resize(self.model.alphabet_size)
        return combine(short, self._long_term.predict(), self._settings.long_term.bias)

    def state(self) -> dict[str, dict[str, Any]]:
        labels = {
            "format": 1,
            "labels": np.array(list(self._symbols), np.str_),
            "unexpected": self._unexpected,
        }
        return {"alphabet": labels, "ppm": self.model.state()}

    def restore(self, alphabet: Mapping[str, Any], memory: Mapping[str, Any], shift: float) -> None:
        saved = SavedArrays(alphabet, "alphabet's", 1)
        self.model.restore(memory)
        self.model.shift_time(shift)
        labels = saved.texts("labels", (None,))
        saved.require(len(labels) < 0.9 * MOST_LABELS, "it has no room left for new labels")
        first_labels = list(self._start[0])
        fits = len(set(labels)) == len(labels) <= self.model.alphabet_size
        saved.require(
            fits and labels[: len(first_labels)] == first_labels, "it does not fit the sequence model"
        )
        self._symbols = {label: symbol for symbol, label in enumerate(labels)}
        self._unexpected = int(saved.integers("unexpected", (), 0, len(labels)))


def _entropy(chances: Floats) -> float:
    return -float(chances @ np.log2(chances))


@kernel
def combine(first: Floats, second: Floats, bias: float) -> Floats:
    """A geometric mean in which each distribution weighs its entropy to the power −bias (Pearce 2005)."""
    logs, other_logs = np.log(first), np.log(second)
    ratio = (max(-np.sum(first * logs), 1e-9) / max(-np.sum(second * other_logs), 1e-9)) ** bias
    joint = np.exp((logs + ratio * other_logs) / (1 + ratio))
    return np.asarray(joint / joint.sum())
