"""What the listener has learned, and how well it expected each new sound."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import numpy as np

from echoic.checks import SavedArrays
from echoic.compiled import Floats
from echoic.config.settings import Settings
from echoic.events import NOISE, HMMResult, PPMResult, ViewpointResult
from echoic.models.hmm.guided import GuidedHMM
from echoic.models.hmm.online import OnlineHMM
from echoic.stream.pipeline.categories import FIRST_SIZE, category
from echoic.stream.pipeline.fitted import CorpusModel, FittedModel, Repertoire
from echoic.stream.pipeline.predictor import Predictor
from echoic.stream.pipeline.viewpoints import ALPHABET_SIZES, Viewpoints
from echoic.stream.segment.sounds import Sound


class Verdicts(NamedTuple):
    label: str
    ppm: PPMResult | None
    hmm: HMMResult | None
    viewpoints: dict[str, ViewpointResult]


class Expectation:
    """The HMM filter over a sound's features, then a sequence model over its label and each viewpoint."""

    _time: float
    _paused: float
    previous: str | None
    """The latest label of the bout."""
    previous_time = 0.0
    frozen = False

    def __init__(self, settings: Settings, model: FittedModel | CorpusModel | None) -> None:
        self._settings, self._bird = settings, model if isinstance(model, FittedModel) else None
        sizes = {"label": settings.ppm.alphabet_size} | {
            name: ALPHABET_SIZES.get(name, FIRST_SIZE) for name in settings.sequence.viewpoints
        }
        self._predictors = {
            name: Predictor(settings, size, model.pieces(name) if isinstance(model, CorpusModel) else ())
            for name, size in sizes.items()
        }
        self._labels, self._viewpoints = self._predictors["label"], Viewpoints()
        self._hmm: OnlineHMM | None = None
        self._time, self._paused, self.previous = -math.inf, 0.0, None
        if self._bird:
            self._prime(self._bird.repertoire)

    def attend(
        self, spread: Floats | None, pitch_slope: Floats | None, expected_labels: frozenset[str]
    ) -> None:
        """Prepare for a source."""
        self._labels.expected_labels, self._pitch_slope = expected_labels, pitch_slope
        if spread is not None and (self._hmm is None or len(spread) != len(self._spread)):
            self._spread: Floats = spread
            ear, hmm = self._bird and self._bird.ear, self._settings.hmm
            self._hmm = GuidedHMM(hmm, spread, ear.labels) if ear else OnlineHMM(hmm, spread)
            self._reset_hmm()

    def chances(self, labels: Sequence[str], time: float) -> Floats:
        """The probability that each label comes next."""
        symbols = [self._labels.symbol(label) for label in labels]
        return self._labels.model.predict(self._clock(time))[symbols]

    def predict(self, time: float, *, ends_context: bool = False, forgets: bool = False) -> dict[str, float]:
        """The flags say what the silence until then would do. That is tried on a copy."""
        predictor = deepcopy(self._labels) if ends_context or forgets else self._labels
        if forgets:
            predictor.forget()
        elif ends_context:
            predictor.end_context()
        return predictor.predict(self._clock(time))

    @property
    def evictions(self) -> int:
        return self._labels.model.evictions

    def warm_up(self) -> None:
        """Run the kernels that a few sounds may not reach. What was learned is then of no use."""
        model = self._labels.model
        model.update(0, 0.0)
        model.grow(model.alphabet_size + 1)
        GuidedHMM(self._settings.hmm, np.ones(2), ()).warm_up()

    def hear(self, sound: Sound, time: float, *, learn: bool = True) -> Verdicts:
        """The models then learn from the sound, unless they are frozen."""
        learn = learn and not self.frozen
        label, hmm, viewpoints = sound.label, None, dict[str, ViewpointResult]()
        if sound.vector is not None and self._hmm is not None:
            if isinstance(self._hmm, GuidedHMM):
                step, label = self._hmm.hear(sound.vector, label, learn), None
            else:
                step = self._hmm.update(sound.vector, learn)
            slope = self._pitch_slope
            shift = None if slope is None else self._hmm.displacement(step.state, sound.vector, slope)
            hmm, label = HMMResult(*step[:-1], shift), label or step.label
        if label is None or label == NOISE:
            return Verdicts(NOISE, None, hmm, viewpoints)
        now = self._clock(time)
        ppm = self._labels.update(label, now, learn)
        if len(self._predictors) > 1:
            for name, seen in self._viewpoints.of(label, time, sound.features).items():
                if name in self._predictors:
                    viewpoints[name] = ViewpointResult(seen, self._predictors[name].update(seen, now, learn))
            measures = {
                "duration": None if sound.offset is None else 1000 * (sound.offset - sound.onset),
                "level": sound.features.get("level_db"),
                "timing": None if self.previous is None else 1000 * (time - self.previous_time),
            }
            viewpoints |= self._categorise(measures, now, learn)
        self.previous, self.previous_time, self._time = label, time, now
        self._paused = max(self._paused, time - now) if self.frozen else self._paused
        return Verdicts(label, ppm, hmm, viewpoints)

    def hear_end(self, seconds: float, *, learn: bool) -> dict[str, ViewpointResult]:
        """The latest sound lasted so long."""
        return self._categorise({"duration": 1000 * seconds}, self._time, learn and not self.frozen)

    def _categorise(
        self, measures: Mapping[str, float | None], now: float, learn: bool
    ) -> dict[str, ViewpointResult]:
        results = {}
        for name, value in measures.items():
            if value is not None and (predictor := self._predictors.get(name)):
                seen = category(name, value, predictor.labels)
                results[name] = ViewpointResult(seen, predictor.update(seen, now, learn))
        return results

    def _clock(self, time: float) -> float:
        """PPM's time. It stands still while frozen, so that what was learned does not fade either."""
        return self._time if self.frozen and self._time > -math.inf else max(self._time, time - self._paused)

    def end_context(self) -> None:
        self.previous = None
        self._viewpoints.end_context()
        for predictor in self._predictors.values():
            predictor.end_context()
        if self._hmm is not None:
            self._hmm.new_sequence()

    def forget(self) -> None:
        for predictor in self._predictors.values():
            predictor.forget()
        self._reset_hmm()
        self._time, self._paused = -math.inf, 0.0
        self.end_context()

    def state(self) -> dict[str, dict[str, Any]]:
        groups = {
            f"{name}/{part}": arrays
            for name, predictor in self._predictors.items()
            for part, arrays in predictor.state().items()
        }
        return groups | {
            "clock": {"format": 1, "paused": self._paused, "frozen": int(self.frozen)},
            "hmm": self._hmm.state() if self._hmm else {},
        }

    def restore(self, groups: Mapping[str, Mapping[str, Any]], shift: float) -> None:
        """Go on from a `state()`, under a clock that reads `shift` more than its own did."""
        clock = SavedArrays(groups["clock"], "clock's", 1)
        shift += float(clock.floats("paused", (), 0, 1e12))
        self.frozen, self._paused = bool(clock.integers("frozen", (), 0, 1)), 0.0
        for name, predictor in self._predictors.items():
            predictor.restore(groups[f"{name}/alphabet"], groups[f"{name}/ppm"], shift)
        times = (predictor.model.last_time for predictor in self._predictors.values())
        self._time = max((time for time in times if time is not None), default=-math.inf)
        if self._hmm:
            self._hmm.restore(groups["hmm"])
        self.end_context()

    def _prime(self, repertoire: Repertoire) -> None:
        """Hear the bird's song, as if it had ended one bout gap before the stream began."""
        symbols = np.array([self._labels.symbol(label) for label in repertoire.labels], np.int64)
        times = repertoire.times - repertoire.times.max(initial=0) - self._settings.sequence.bout_gap
        for bout in zip(np.split(symbols, repertoire.ends), np.split(times, repertoire.ends), strict=True):
            self._labels.model.model_sequence(*bout)
        self._labels.keep_as_start()

    def _reset_hmm(self) -> None:
        if self._hmm:
            self._hmm.reset()
            if self._bird:
                self._hmm.restore(self._bird.hmm)
