"""Makes tracks from song and strange sounds, and frames from mixtures of them."""

from abc import ABC, abstractmethod

import numpy as np
from scipy import fft

from echoic.compiled import Records, Samples, kernel
from echoic.models.ear.gradient import TARGET
from echoic.models.ear.network import WIDTH
from echoic.offline.fit.track import MARK, Scale, Track, frame_powers
from echoic.stream.segment.birdsong.filter_bank import compress

FRAMES = 512
SLOWEST = 1.2
"""A piece has room for its frames to lie this much further apart."""
REVERBERATION_S = (0.1, 0.8)


def gain(decibels: float) -> np.float32:
    return np.float32(10 ** (decibels / 20))


def faded(samples: Samples, length: int) -> Samples:
    """A cut through hum would otherwise click."""
    steps = np.arange(len(samples), dtype=np.float32)
    return np.asarray(samples * np.minimum(1, (np.minimum(steps, steps[::-1]) + 1) / (length + 1)))


class Mixer(ABC):
    """Gives batches of pieces to learn from. Levels are in dB over the power of the singer's syllables."""

    def __init__(self, scale: Scale) -> None:
        self._scale, self._window = scale, scale.window
        self._longest = round(FRAMES * scale.hop * SLOWEST) + 2 * scale.window

    def batch(self, pieces: int, rng: np.random.Generator) -> tuple[Samples, Records]:
        bands, targets = np.empty((FRAMES, pieces, WIDTH), np.float32), np.empty((FRAMES, pieces), TARGET)
        for piece in range(pieces):
            self._piece(rng, bands[:, piece], targets[:, piece])
        return bands, targets

    @abstractmethod
    def _piece(self, rng: np.random.Generator, bands: Samples, targets: Records) -> None: ...

    def _level_db(self, samples: Samples) -> float:
        return float(10 * np.log10(self._scale.powers(samples).mean() + 1e-12))

    def _at_0_db(self, samples: Samples) -> Samples:
        return samples * gain(-self._level_db(samples))

    def _long_enough(self, samples: Samples) -> Samples:
        return np.resize(samples, max(len(samples), 2 * self._longest))

    def _cut(self, samples: Samples, rng: np.random.Generator) -> Samples:
        start = rng.integers(len(samples) - self._longest + 1)
        return samples[start : start + self._longest]

    def _placed(self, sound: Samples, gap: int, name: int, quiet: Samples, rng: np.random.Generator) -> Track:
        samples = np.resize(self._cut(quiet, rng)[: len(sound) + gap], len(sound) + gap)
        samples[: len(sound)] += sound
        return Track(faded(samples, self._window // 8), np.array([(0, len(sound), name, 0.0)], MARK))

    def _strange_song(
        self, sounds: list[Samples], name: int, faintest_db: float, quiet: Samples, rng: np.random.Generator
    ) -> Track:
        """With repeats and pauses, and gaps of one to twenty windows, most often two."""
        parts, level_db = list[Track](), self._level_db(np.concatenate(sounds))
        pause = Track(quiet[: self._longest + 1], np.zeros(0, MARK))
        while len(parts) < 2 * len(sounds):
            sound = sounds[rng.integers(len(sounds))] * gain(rng.uniform(faintest_db, 4) - level_db)
            gap = round(self._window * np.exp(rng.triangular(0, 0.7, 3)))
            parts += [self._placed(sound, gap, name, quiet, rng) for _ in range(rng.choice([1, 1, 2, 5]))]
            if rng.random() < 0.06:
                parts.append(pause._replace(samples=self._cut(quiet, rng)[: self._longest // 2]))
        return Track.joined([*parts, pause])

    def _echo_of(self, samples: Samples, rng: np.random.Generator) -> Samples:
        """As loud as the sound itself, from a room that changes every few seconds."""
        rate, size = self._scale.rate, fft.next_fast_len(4 * self._longest, real=True)
        tail, echo = min(round(0.7 * rate), size // 2), np.zeros(len(samples) + size, np.float32)
        times = np.arange(tail, dtype=np.float32) / rate
        for start in range(0, len(samples), size - tail):
            response = rng.standard_normal(tail, np.float32) * 10 ** (
                -3 * times / rng.uniform(*REVERBERATION_S)
            )
            response[: round(rng.uniform(0.001, 0.006) * rate)] = 0
            spectrum = fft.rfft(samples[start : start + size - tail], size) * fft.rfft(response, size)
            echo[start : start + size] += fft.irfft(spectrum, size) / np.linalg.norm(response)
        return echo[: len(samples)]


@kernel
def fill_bands(mix: Samples, bank: Samples, window: int, hop: float, gains: Samples, bands: Samples) -> None:
    powers = frame_powers(mix[: int(len(bands) * hop) + window + 1], bank, window, hop)
    for frame in range(len(bands)):
        compress(powers[frame], gains)
        for band in range(WIDTH):
            bands[frame, band] = powers[frame, band]
