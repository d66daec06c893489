"""What the listener has learned, and how well it expected each new sound."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from echoic.checks import SavedArrays
from echoic.compiled import Floats
from echoic.config.settings import MOST_LABELS, Settings
from echoic.errors import InputError
from echoic.events import NOISE, HMMResult, PPMResult
from echoic.models.hmm.online import OnlineHMM
from echoic.models.hmm.snapshot import Snapshot
from echoic.models.ppm_decay import PPMDecay
from echoic.stream.fitted import FittedModel, Repertoire
from echoic.stream.segment.sounds import Sound


class Expectation:
    """The HMM filter over a sound's features, then PPM-Decay over its label."""

    _time: float
    _paused: float
    previous: str | None
    """The latest label of the bout."""
    previous_time = 0.0
    frozen = False

    def __init__(self, settings: Settings, model: FittedModel | None) -> None:
        self._settings, self._model = settings, model
        self._primed: tuple[dict[str, int], Snapshot] | None = None
        self.hmm: OnlineHMM | None = None
        self._expected_labels: frozenset[str] = frozenset()
        self.forget()

    def attend(
        self, spread: Floats | None, pitch_slope: Floats | None, expected_labels: frozenset[str]
    ) -> None:
        """Prepare for a source. If it names labels to expect, any other widens the alphabet at once."""
        self._expected_labels, self._pitch_slope = expected_labels, pitch_slope
        if spread is not None and (self.hmm is None or len(spread) != len(self._spread)):
            self._spread: Floats = spread
            self.hmm = OnlineHMM(self._settings.hmm, spread)
            self._reset_hmm()

    def chances(self, labels: Sequence[str], time: float) -> Floats:
        """The probability that each label comes next."""
        symbols = [self._symbol(label) for label in labels]
        return self.ppm.predict(self._clock(time))[symbols]

    def hear(
        self, sound: Sound, time: float, *, learn: bool = True
    ) -> tuple[str, PPMResult | None, HMMResult | None]:
        """The sound's label and both models' verdicts. Both then learn from it, unless they are frozen."""
        learn = learn and not self.frozen
        label, hmm = sound.label, None
        if sound.vector is not None and self.hmm is not None:
            step = self.hmm.update(sound.vector, learn)
            slope = self._pitch_slope
            shift = None if slope is None else self.hmm.displacement(step.state, sound.vector, slope)
            hmm = HMMResult(
                step.state,
                step.probability,
                step.surprise,
                step.sequence_surprise,
                step.acoustic_surprise,
                shift,
            )
            label = label or step.label
        if label is None or label == NOISE:
            return NOISE, None, hmm
        symbol, now = self._symbol(label), self._clock(time)
        result = self.ppm.update(symbol, now, learn)
        self.previous, self.previous_time, self._time = label, time, now
        self._paused = max(self._paused, time - now) if self.frozen else self._paused
        ppm = PPMResult(
            result.information_content,
            result.information_content_noise_free,
            result.entropy,
            result.model_order,
        )
        return label, ppm, hmm

    def _clock(self, time: float) -> float:
        """PPM's time. It stands still while frozen, so that what was learned does not fade either."""
        return self._time if self.frozen and self._time > -math.inf else max(self._time, time - self._paused)

    def _symbol(self, label: str) -> int:
        if label in self._symbols:
            return self._symbols[label]
        if len(self._symbols) == MOST_LABELS:
            raise InputError(f"there are more than {MOST_LABELS} different labels: check the label column")
        symbol = self._symbols[label] = len(self._symbols)
        self._unexpected += bool(self._expected_labels) and label not in self._expected_labels
        needed = max(symbol + 1, self._settings.ppm.alphabet_size + self._unexpected)
        if needed > self.ppm.alphabet_size:
            self.ppm.grow(needed)
        return symbol

    def end_context(self) -> None:
        self.previous = None
        self.ppm.new_sequence()
        if self.hmm is not None:
            self.hmm.new_sequence()

    def forget(self) -> None:
        self.ppm = PPMDecay(**self._settings.ppm.model_dump(), seed=self._settings.seed)
        self._reset_hmm()
        self._symbols: dict[str, int] = {}
        self._unexpected = 0
        self._time, self._paused, self.previous = -math.inf, 0.0, None
        if self._primed:
            self._symbols = dict(self._primed[0])
            self.ppm.restore(self._primed[1])
        elif self._model:
            self._prime(self._model.repertoire)

    def state(self) -> dict[str, dict[str, Any]]:
        labels = {
            "format": 1,
            "labels": np.array(list(self._symbols), np.str_),
            "paused": self._paused,
            "unexpected": self._unexpected,
        }
        return {"alphabet": labels, "ppm": self.ppm.state(), "hmm": self.hmm.state() if self.hmm else {}}

    def restore(self, groups: Mapping[str, Mapping[str, Any]], shift: float) -> None:
        """Go on from a `state()`, under a clock that reads `shift` more than its own did."""
        saved = SavedArrays(groups["alphabet"], "alphabet's", 1)
        self.ppm.restore(groups["ppm"])
        self.ppm.shift_time(shift + float(saved.floats("paused", (), 0, 1e12)))
        labels = saved.texts("labels", (None,))
        saved.require(
            len(set(labels)) == len(labels) <= self.ppm.alphabet_size, "it does not fit the sequence model"
        )
        self._symbols = {label: symbol for symbol, label in enumerate(labels)}
        self._unexpected = int(saved.integers("unexpected", (), 0, len(labels)))
        self._time = -math.inf if self.ppm.last_time is None else self.ppm.last_time
        if self.hmm:
            self.hmm.restore(groups["hmm"])
        self.end_context()

    def _prime(self, repertoire: Repertoire) -> None:
        """Hear the model's sounds, as if they had ended one bout gap before the stream began."""
        symbols = np.array([self._symbol(label) for label in repertoire.labels], np.int64)
        times = repertoire.times - repertoire.times.max(initial=0) - self._settings.sequence.bout_gap
        for bout in zip(np.split(symbols, repertoire.ends), np.split(times, repertoire.ends), strict=True):
            self.ppm.model_sequence(*bout)
        self.ppm.new_sequence()
        self._primed = dict(self._symbols), self.ppm.state()

    def _reset_hmm(self) -> None:
        if self.hmm and self._model:
            self.hmm.restore(self._model.hmm)
        elif self.hmm:
            self.hmm.reset()
