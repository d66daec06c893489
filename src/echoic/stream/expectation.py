"""What the listener has learned, and how well it expected each new sound."""

import math

import numpy as np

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

    def hear(self, sound: Sound, time: float) -> tuple[str, PPMResult | None, HMMResult | None]:
        """The sound's label and both models' verdicts. Both then learn from it."""
        label, hmm = sound.label, None
        if sound.vector is not None and self.hmm is not None:
            step = self.hmm.update(sound.vector)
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
        self._time = max(self._time, time)
        result = self.ppm.update(self._symbol(label), self._time)
        ppm = PPMResult(
            result.information_content,
            result.information_content_noise_free,
            result.entropy,
            result.model_order,
        )
        return label, ppm, hmm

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
        self.ppm.new_sequence()
        if self.hmm is not None:
            self.hmm.new_sequence()

    def forget(self) -> None:
        self.ppm = PPMDecay(**self._settings.ppm.model_dump(), seed=self._settings.seed)
        self._reset_hmm()
        self._symbols: dict[str, int] = {}
        self._unexpected = 0
        self._time = -math.inf
        if self._primed:
            self._symbols = dict(self._primed[0])
            self.ppm.restore(self._primed[1])
        elif self._model:
            self._prime(self._model.repertoire)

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
