"""What the listener has learned, and how well it expected each new sound."""

import math

from echoic.compiled import Floats
from echoic.config.settings import MOST_LABELS, Settings
from echoic.errors import InputError
from echoic.events import HMMResult, PPMResult
from echoic.models.hmm_filter import OnlineHMM
from echoic.models.ppm_decay import PPMDecay
from echoic.stream.segment.sounds import NOISE, Sound


class Expectation:
    """The HMM filter over a sound's features, then PPM-Decay over its label."""

    _time: float

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.hmm: OnlineHMM | None = None
        self._expected_labels: frozenset[str] = frozenset()
        self.forget()

    def attend(self, spread: Floats | None, expected_labels: frozenset[str]) -> None:
        """Prepare for a source. If it names labels to expect, any other widens the alphabet at once."""
        self._expected_labels = expected_labels
        if spread is not None and (self.hmm is None or len(spread) != len(self._spread)):
            self._spread: Floats = spread
            self.hmm = OnlineHMM(self._settings.hmm, spread)

    def hear(self, sound: Sound, time: float) -> tuple[str, PPMResult | None, HMMResult | None]:
        """The sound's label and both models' verdicts. Both then learn from it."""
        label, hmm = sound.label, None
        if sound.vector is not None and self.hmm is not None:
            step = self.hmm.update(sound.vector)
            hmm = HMMResult(
                step.state, step.probability, step.surprise, step.sequence_surprise, step.acoustic_surprise
            )
            label = label or step.label
        if label is None or label == NOISE:
            return NOISE, None, hmm
        symbol = self._symbols.get(label)
        self._time = max(self._time, time)
        result = self.ppm.update(self._new_symbol(label) if symbol is None else symbol, self._time)
        ppm = PPMResult(
            result.information_content,
            result.information_content_noise_free,
            result.entropy,
            result.model_order,
        )
        return label, ppm, hmm

    def _new_symbol(self, label: str) -> int:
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
        if self.hmm is not None:
            self.hmm.reset()
        self._symbols: dict[str, int] = {}
        self._unexpected = 0
        self._time = -math.inf
