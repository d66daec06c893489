"""Cuts song into syllables and describes each one."""

from echoic.compiled import Floats, Samples
from echoic.config.birdsong import BirdsongSettings
from echoic.events import NOISE
from echoic.stream.segment.finder import SoundFinder, Span
from echoic.stream.segment.gate import CLOSED, OPENED
from echoic.stream.segment.sounds import Report, Sound, Start
from echoic.stream.segment.syllable import SyllableDescriber


def is_syllable(span: Span, settings: BirdsongSettings, rate: int) -> bool:
    return span.outcome == CLOSED and span.last - span.first >= settings.shortest_syllable_s * rate


class BirdsongSegmenter:
    """An `AudioSegmenter` for syllables separated by quiet. It leaves their naming to the HMM."""

    def __init__(self, settings: BirdsongSettings, rate: int) -> None:
        self._settings, self._rate = settings, rate
        self._finder = SoundFinder(settings, rate)
        self._describer = SyllableDescriber(settings, rate)
        self._shift = round(settings.onset_shift_s * rate)
        self._onset = 0.0
        self.spread: Floats = self._describer.spread
        self.pitch_slope = self._describer.pitch_slope

    @property
    def noise_floor_db(self) -> float:
        """The level of the background within the band, in dBFS."""
        return self._finder.noise_floor_db

    def push(self, samples: Samples) -> list[Report]:
        return [self._report(span) for span in self._finder.push(samples)]

    def interrupt(self, lost_samples: int) -> list[Report]:
        return [self._report(span) for span in self._finder.interrupt(lost_samples)]

    def _report(self, span: Span) -> Report:
        rate = self._rate
        if span.outcome == OPENED:
            self._onset = min(max(0, span.first + self._shift), span.now) / rate
            return Start(self._onset, span.now / rate)
        offset, decided = max(self._onset, span.last / rate), span.now / rate
        if not is_syllable(span, self._settings, rate):
            return Sound(self._onset, offset, decided, NOISE, {"duration": offset - self._onset}, None)
        features, vector = self._describer.describe(self._finder.samples(span.first, span.last))
        return Sound(
            self._onset, offset, decided, None, features | {"duration": offset - self._onset}, vector
        )
