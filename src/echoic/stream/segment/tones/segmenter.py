"""Cuts a stream of steady tones, which may follow each other with no gap.

A tone can begin where aubio hears an attack, or where the last tone stops repeating itself.
It is reported as soon as a window that lies inside it has a clear pitch.
"""

import math
from collections import deque
from collections.abc import Mapping
from itertools import islice
from typing import Any

import aubio
import numpy as np

from echoic.compiled import Samples
from echoic.config.segmenters import ToneSettings
from echoic.detectors.rules.checks import Vocabulary
from echoic.events import NOISE
from echoic.stream.segment.hops import HopSegmenter, level_db, power_of_two
from echoic.stream.segment.pitch import semitones
from echoic.stream.segment.sounds import Sound, Start, Stop
from echoic.stream.segment.tones.harmonics import fundamental
from echoic.stream.segment.tones.pool import TonePool
from echoic.stream.segment.tones.sinusoid import samples_since_break

HOP = 0.00133
SHORTEST_WINDOW = 0.0107
"""Holds two periods of 190 Hz. Windows twice and four times as long are tried for lower tones."""
RAMP = 0.003
SHORTEST_TONE = 0.015
SHORTEST_GAP = 0.008
REPEAT_LAG = 0.004
HOPS_PER_CHECK = 4
CLEAR_PITCH = 0.8
RIPPLES_BELOW_HZ = 350.0
FOOT, DIP = 0.01, 0.25
"""A rise starts at `FOOT` of its energy, and is one only if it came from under `DIP`."""
LEVEL_RANGE_DB = 20.0
"""A sound this far under the last tone is background, unless it stands out from what came just before."""
STANDS_OUT = 10.0
RENEWAL_SAMPLES = 1 << 30
"""aubio counts samples in 32 bits, and hears no attack once that has wrapped: after a day, at 48 kHz."""
PRIMING_HOPS = 32


class ToneSegmenter(HopSegmenter):
    spread = np.array([0.1])
    tells_offsets = True

    def __init__(self, settings: ToneSettings, rate: int) -> None:
        shortest = power_of_two(SHORTEST_WINDOW * rate * 1.2)
        super().__init__(rate, power_of_two(HOP * rate), 5 * shortest)
        self._settings, self._pool = settings, TonePool(settings)
        self.expected_labels = frozenset(map(str, range(len(settings.frequencies))))
        last = len(settings.frequencies) - 1
        self.vocabulary = Vocabulary(
            ("frequency_hz", "level_db"),
            "|".join([*self.expected_labels, r"\d+Hz"]),
            f"0 to {last} for tones.frequencies, and such as 440Hz for other tones",
        )
        self._pitch = {
            size: aubio.pitch("yinfast", size, size, rate) for size in (shortest, 2 * shortest, 4 * shortest)
        }
        for detector in self._pitch.values():
            detector.set_silence(settings.silence_db)
        self._shortest, self._patience = shortest, 5 * shortest
        self._reference_db = -30.0
        self._label = NOISE
        self._lag = 0.0
        """Whole periods of the tone that is sounding, in samples; 0 in silence."""
        self._candidate: float | None = None
        self._break_off()

    def state(self) -> dict[str, Any]:
        return self._pool.state()

    def restore(self, state: Mapping[str, Any]) -> None:
        self._pool.restore(state)

    def _break_off(self) -> None:
        if self._lag:
            self._stop(self._now if self._candidate is None else self._candidate)
        self._candidate, self._first_candidate, self._due = None, 0.0, 0.0
        self._last_onset = -math.inf
        self._energies: deque[float] = deque(maxlen=2 * self._patience // self._hop)
        # aubio misses a tone that begins with the stream.
        self._renew_attacks(np.zeros(PRIMING_HOPS * self._hop, np.float32))

    def _renew_attacks(self, past: Samples) -> None:
        self._renewal = self._now + RENEWAL_SAMPLES
        self._attacks = aubio.onset("energy", 4 * self._hop, self._hop, self._rate)
        self._attacks.set_threshold(0.8)
        self._attacks.set_silence(self._settings.silence_db)
        self._attacks.set_minioi_ms(1000 * SHORTEST_TONE)
        for hop in past.reshape(-1, self._hop):
            self._attacks(hop)

    def _step(self, hop: Samples) -> None:
        attack = self._attacks(hop)[0]
        self._energies.appendleft(self._attacks.get_descriptor())
        if self._now >= self._renewal:
            self._renew_attacks(self._latest(PRIMING_HOPS * self._hop))
        if self._lag and self._candidate is None:
            if self._now >= self._due:
                self._check_repetition()
        elif attack and (rise := self._rise()) is not None:
            self._propose(rise, RAMP)
        if self._candidate is not None and self._now >= self._due:
            self._measure(self._candidate)

    def _check_repetition(self) -> None:
        span = HOPS_PER_CHECK * self._hop
        self._due = self._now + span
        if since := samples_since_break(self._latest(span + int(self._lag) + 1), self._lag):
            # The wait is longer than after an attack, as this may be only the start of a falling ramp.
            self._propose(self._now - since, 3 * RAMP)

    def _propose(self, onset: float, wait: float) -> None:
        if self._candidate is None or onset - self._first_candidate > self._patience:
            self._first_candidate = onset
        self._candidate, self._due = onset, onset + wait * self._rate + self._shortest

    def _rise(self) -> float | None:
        """The sample at which the energy began its latest climb, if it has climbed since the last onset."""
        reach = min(self._patience, self._now - self._last_onset - SHORTEST_TONE * self._rate) // self._hop
        energies = list(islice(self._energies, max(0, int(reach))))
        peak, back = 0.0, 0
        for back, energy in enumerate(energies):  # noqa: B007
            peak = max(peak, energy)
            if energy < DIP * peak:
                break
        else:
            return None
        while back + 1 < len(energies) and FOOT * peak < energies[back] > energies[back + 1]:
            if energies[back] < 6 * FOOT * peak and energies[back + 1] > 0.75 * energies[back]:
                break  # Level again: this is the background.
            back += 1
        before, lowest, after = (
            math.sqrt(self._energies[min(place, len(self._energies) - 1)])
            for place in (back + 1, back, back - 1)
        )
        if before > 2 * lowest or lowest > math.sqrt(FOOT * peak):  # The bottom of a dip, as a parabola.
            shift = (before - after) / (2 * (before + after - 2 * lowest) + 1e-30)
        else:
            shift = (math.sqrt(FOOT * peak) - lowest) / (after - lowest)
        centre = self._now - 2 * self._hop
        return max(0.0, centre - (back - min(max(shift, -0.5), 1.0)) * self._hop)

    def _measure(self, candidate: float) -> None:
        rise = self._rise()
        onset = candidate if rise is None else rise
        frequency, level = self._clear_pitch(self._now - onset)
        if not frequency and self._first_candidate < onset:
            # The energy of a very low tone ripples, so that each of its periods looks like an attack.
            low, _ = self._clear_pitch(self._now - self._first_candidate)
            if 0 < low < RIPPLES_BELOW_HZ:
                frequency, onset = low, self._first_candidate
        audible = level > self._reference_db - LEVEL_RANGE_DB
        if frequency and (audible or self._stands_out(onset)):
            label = self._pool.label(semitones(frequency))
            if label != self._label or rise is not None or not self._lag:
                if self._lag and onset - candidate > SHORTEST_GAP * self._rate:
                    self._stop(candidate)
                self._report(onset, label, {"frequency_hz": frequency, "level_db": level})
            period = self._rate / frequency
            self._lag = period * math.ceil(REPEAT_LAG * self._rate / period)
            self._label, self._reference_db, self._candidate = label, level, None
            self._due = self._now + HOPS_PER_CHECK * self._hop
        elif self._now - candidate < self._patience:
            self._due = self._now + 2 * self._hop
        else:
            if self._lag:
                self._stop(candidate)
            if level > self._reference_db - LEVEL_RANGE_DB / 2 and self._stands_out(onset):
                self._report(onset, NOISE, {"level_db": level})
            self._candidate = None

    def _clear_pitch(self, inside: float) -> tuple[float, float]:
        """The frequency, or 0, and the level of the latest samples, of which `inside` belong to the sound."""
        level = level_db(self._latest(self._shortest))
        for size, detector in self._pitch.items():
            if size > inside - RAMP * self._rate or level < self._settings.silence_db:
                break
            window = self._latest(size)
            rough = float(detector(window)[0]) / self._rate
            if detector.get_confidence() > CLEAR_PITCH and 2.2 / size < rough < 0.5:
                return fundamental(window, rough) * self._rate, level
        return 0.0, level

    def _stands_out(self, onset: float) -> bool:
        energies = list(self._energies)
        since = int(self._now - onset) // self._hop
        background = max(energies[since + 2 : since + 18], default=math.inf)
        return max(energies[:since], default=0.0) > STANDS_OUT * background

    def _report(self, onset: float, label: str, features: dict[str, float]) -> None:
        self._last_onset = onset
        time, now = onset / self._rate, self._now / self._rate
        vector = None if label == NOISE else np.array([semitones(features["frequency_hz"])])
        self._reports += Start(time, now), Sound(time, None, now, label, features, vector)

    def _stop(self, offset: float) -> None:
        self._lag = 0.0
        self._reports.append(Stop(offset / self._rate, self._now / self._rate))
