"""Cuts song into syllables and describes each one."""

from collections.abc import Collection, Iterator

import numpy as np

from echoic.compiled import Samples
from echoic.config.birdsong import BirdsongSettings
from echoic.config.change import TEXTURES
from echoic.config.closed_loop import Condition
from echoic.config.settings import Settings
from echoic.detectors.regime.observations import BACKGROUND, FLOOR, TILT
from echoic.detectors.rules.checks import Vocabulary
from echoic.detectors.rules.matching import Reading
from echoic.events import NOISE
from echoic.stream.segment.birdsong.band import listening_band
from echoic.stream.segment.birdsong.comb import Comb, around
from echoic.stream.segment.birdsong.ear import Ear
from echoic.stream.segment.birdsong.ear_finder import EarFinder
from echoic.stream.segment.birdsong.finder import BRIEF, GLIMPSED, NAMED, OPENED, REJECTED, Finder, Span
from echoic.stream.segment.birdsong.gate_finder import GateFinder
from echoic.stream.segment.birdsong.onset_frames import FRAME_VALUES, FRAMES, OnsetFramer
from echoic.stream.segment.birdsong.syllable import SyllableDescriber, tilt_db
from echoic.stream.segment.birdsong.texture import Texture
from echoic.stream.segment.sounds import Glimpse, Glimpses, Named, Report, Segmenter, Sound, Start

TONAL_ENTROPY = -2.0
"""A brief sound with a lower Wiener entropy is no click. Chosen on a canary and three Bengalese finches."""


class BirdsongSegmenter(Segmenter, Glimpses):
    """Describes what a `finder` finds, by default a level gate, and leaves the naming to the HMM."""

    vocabulary = Vocabulary(("duration", "frequency_hz", "level_db", "wiener_entropy", *TEXTURES))

    def __init__(self, settings: BirdsongSettings, rate: int, finder: Finder | None = None) -> None:
        self._rate = rate
        self._finder = finder or GateFinder(settings, rate)
        self._describer = SyllableDescriber(settings, rate)
        self._framer = OnsetFramer(settings, rate)
        band = listening_band(settings, rate)
        self._comb, self._texture, self._wants_texture = Comb(band, rate), Texture(band, rate), False
        self._shift = round(settings.onset_shift_s * rate)
        self._window = round(settings.window_s * rate)
        self._onset = 0.0
        self.glimpses, self.names_sounds = self, self._finder.names_sounds
        self._frames, self._framed = np.zeros((FRAMES, FRAME_VALUES)), 0
        self.spread = self._describer.spread
        self.pitch_slope = self._describer.pitch_slope

    @property
    def noise_floor_db(self) -> float:
        """The level of the background within the band, in dBFS."""
        return self._finder.noise_floor_db

    def push(self, samples: Samples) -> Iterator[Report]:
        """Lazy, so that the caller can ask for glimpses of a sound on seeing it start."""
        return map(self._report, self._finder.push(samples))

    def want(self, wanted: bool) -> None:
        self._finder.glimpse(self._framer.first if wanted else 0, self._framer.hop)

    def measure(self, glimpse: Glimpse, condition: Condition, usual_hz: float | None) -> Reading:
        end = len(glimpse.samples) - round((glimpse.decided - glimpse.onset - condition.at) * self._rate)
        samples, feature = glimpse.samples[: max(1, end)][-self._comb.length :], str(condition.feature)
        if feature == "frequency_hz":
            within = condition.band_hz or (around(usual_hz) if usual_hz else None)
            return self._comb.pitch(samples, within, condition.harmonic)
        features = (
            self._texture.of(samples) if feature in TEXTURES else self._describer.describe(samples).features
        )
        return Reading(features[feature])

    def describe(self, features: Collection[str]) -> None:
        self._wants_texture = not set(TEXTURES).isdisjoint(features)

    def excuse(self) -> None:
        self._finder.excuse()

    def interrupt(self, lost_samples: int) -> list[Report]:
        return [self._report(span) for span in self._finder.interrupt(lost_samples)]

    def _report(self, span: Span) -> Report:
        rate = self._rate
        if span.outcome == OPENED:
            self._onset = min(max(0, span.first + self._shift), span.now) / rate
            self._framed = 0
            return Start(self._onset, span.now / rate)
        if span.outcome == GLIMPSED:
            samples, following = self._finder.samples(span.first, span.now), span.now + self._framer.hop
            if not self.names_sounds:
                self._framed = self._framer.extend(self._frames, self._framed, samples, self.noise_floor_db)
            return Glimpse(
                self._onset, span.now / rate, following / rate, samples, self._frames[: self._framed]
            )
        if span.outcome == NAMED:
            return Named(self._onset, span.now / rate, span.label or NOISE, span.confidence)
        offset, decided = max(self._onset, span.last / rate), span.now / rate
        duration = {"duration": offset - self._onset}
        if span.outcome != REJECTED:
            samples = self._finder.samples(span.first, span.last)
            features, vector, spectrum = self._describer.describe(samples)
            if span.outcome != BRIEF or features["wiener_entropy"] < TONAL_ENTROPY:
                background, floor = self._background_db(span.first), self.noise_floor_db
                room = {BACKGROUND: background, FLOOR: floor, TILT: tilt_db(vector)}
                features |= duration | (
                    self._texture.of(samples) if self._wants_texture and len(samples) else {}
                )
                return Sound(self._onset, offset, decided, span.label, features, vector, spectrum, room)
        return Sound(self._onset, offset, decided, NOISE, duration, None)

    def _background_db(self, first: int) -> float:
        """Just before a syllable, where echoes and neighbours are heard that the noise floor leaves out."""
        start = first - self._window - self._window // 4
        if start < self._finder.oldest:
            return self.noise_floor_db
        return self._describer.level_db(self._finder.samples(start, start + self._window))


def song_segmenter(settings: Settings, ear: Ear | None, rate: int) -> BirdsongSegmenter:
    finder = EarFinder(ear, settings.birdsong, settings.early, rate) if ear else None
    return BirdsongSegmenter(settings.birdsong, rate, finder)
