"""Cuts song into syllables and describes each one."""

from collections.abc import Iterator

from echoic.compiled import Floats, Samples
from echoic.config.birdsong import BirdsongSettings
from echoic.events import NOISE
from echoic.stream.segment.finder import SoundFinder, Span
from echoic.stream.segment.gate import CLOSED, GLIMPSED, OPENED
from echoic.stream.segment.onset_frames import OnsetFramer
from echoic.stream.segment.sounds import Glimpse, Report, Sound, Start
from echoic.stream.segment.syllable import SyllableDescriber


def is_syllable(span: Span, settings: BirdsongSettings, rate: int) -> bool:
    return span.outcome == CLOSED and span.last - span.first >= settings.shortest_syllable_s * rate


class BirdsongSegmenter:
    """An `AudioSegmenter` for syllables separated by quiet. It leaves their naming to the HMM."""

    def __init__(self, settings: BirdsongSettings, rate: int) -> None:
        self._settings, self._rate = settings, rate
        self._finder = SoundFinder(settings, rate)
        self._describer = SyllableDescriber(settings, rate)
        self.framer = OnsetFramer(settings, rate)
        self._shift = round(settings.onset_shift_s * rate)
        self._onset = 0.0
        self.spread: Floats = self._describer.spread
        self.pitch_slope = self._describer.pitch_slope

    @property
    def noise_floor_db(self) -> float:
        """The level of the background within the band, in dBFS."""
        return self._finder.noise_floor_db

    def push(self, samples: Samples) -> Iterator[Report]:
        """Lazy, so that the caller can ask for glimpses of a sound on seeing it start."""
        return map(self._report, self._finder.push(samples))

    def want_glimpses(self, wanted: bool) -> None:
        """Of the present sound."""
        self._finder.glimpse(self.framer.first if wanted else 0, self.framer.hop)

    def measure(self, samples: Samples, seconds: float) -> dict[str, float]:
        """The features of the last part of a glimpse."""
        return self._describer.describe(samples[-round(seconds * self._rate) :]).features

    def interrupt(self, lost_samples: int) -> list[Report]:
        return [self._report(span) for span in self._finder.interrupt(lost_samples)]

    def _report(self, span: Span) -> Report:
        rate = self._rate
        if span.outcome == OPENED:
            self._onset = min(max(0, span.first + self._shift), span.now) / rate
            return Start(self._onset, span.now / rate)
        if span.outcome == GLIMPSED:
            samples, following = self._finder.samples(span.first, span.now), span.now + self.framer.hop
            return Glimpse(self._onset, span.now / rate, following / rate, samples, self.noise_floor_db)
        offset, decided = max(self._onset, span.last / rate), span.now / rate
        if not is_syllable(span, self._settings, rate):
            return Sound(self._onset, offset, decided, NOISE, {"duration": offset - self._onset}, None)
        features, vector = self._describer.describe(self._finder.samples(span.first, span.last))
        return Sound(
            self._onset, offset, decided, None, features | {"duration": offset - self._onset}, vector
        )
