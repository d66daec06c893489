"""Finds where sounds begin and end, with a gate on the band's level, set by the noise floor."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from echoic.compiled import Records, Samples, kernel
from echoic.config.birdsong import BirdsongSettings
from echoic.stream.segment.birdsong.band import band_pass, filter_sample, listening_band
from echoic.stream.segment.birdsong.finder import BRIEF, CLOSED, GLIMPSED, NOTHING, REJECTED, Finder, Span
from echoic.stream.segment.birdsong.gate import GATE, PAUSE, step_gate
from echoic.stream.segment.birdsong.noise_floor import NOISE_FLOOR, SILENCE_DB, SILENCE_POWER, follow_floor

_FRAMES_PER_SMOOTHING = 4
_BRIEF_MARGIN_DB = 20.0  # Over the floor. Chosen on a canary and three Bengalese finches.
_DENORMAL_GUARD = 1e-20  # Without it the filter decays into slow subnormal numbers in digital silence.

# One record holds all the state, because each argument of a kernel adds to the cost of a call.
_LISTENER = np.dtype(
    [
        ("sections", "f8", (3, 5)),
        ("memory", "f8", (3, 2)),
        ("bias", "f8"),  # The first sample: taking it off keeps a DC offset from ringing the filter.
        ("frame_length", "i8"),
        ("heard", "i8"),  # Samples since the input began or last broke off.
        ("energies", "f8", (_FRAMES_PER_SMOOTHING,)),
        ("outcome", "i8"),
        ("glimpse_at", "i8"),  # In samples into the open sound; 0 if no glimpse is wanted.
        ("glimpse_hop", "i8"),
        ("floor", NOISE_FLOOR),
        ("gate", GATE),
    ],
    align=True,
)


class GateFinder(Finder):
    def __init__(self, settings: BirdsongSettings, rate: int) -> None:
        self._frame_length = max(1, round(settings.smoothing_s * rate / _FRAMES_PER_SMOOTHING))
        self._shortest, self._shortest_whistle = (
            settings.shortest_syllable_s * rate,
            settings.shortest_whistle_s * rate,
        )
        self._origin = 0  # The stream's sample count where the input began or last broke off.
        self._state = _new_state(settings, rate, self._frame_length)
        self._listener = self._state[0]
        self._gate, self._floor = self._listener["gate"], self._listener["floor"]
        frames_kept = int(self._gate["longest_sound"]) + 2 * _FRAMES_PER_SMOOTHING
        self._recent = np.zeros(frames_kept * self._frame_length, np.float32)

    @property
    def noise_floor_db(self) -> float:
        return float(self._floor["level_db"])

    @property
    def oldest(self) -> int:
        return self._origin + max(0, int(self._listener["heard"]) - len(self._recent))

    def push(self, samples: Samples) -> Iterator[Span]:
        position = 0
        while position := _listen(self._state, self._recent, samples, position):
            yield self._span(int(self._listener["outcome"]))

    def interrupt(self, lost_samples: int) -> Iterator[Span]:
        if self._gate["is_announced"]:
            yield self._span(CLOSED)
        self._origin += int(self._listener["heard"]) + lost_samples
        self._gate["is_open"] = self._gate["is_announced"] = False
        self._gate["last_syllable"], self._gate["leapt_at"], self._gate["opening_db"] = -PAUSE, 0, math.nan
        for field in ("heard", "memory", "energies"):
            self._state[field] = 0

    def glimpse(self, first: int, hop: int) -> None:
        self._listener["glimpse_at"], self._listener["glimpse_hop"] = first, hop

    def samples(self, first: int, last: int) -> Samples:
        start = (first - self._origin) % len(self._recent)
        end = start + last - first
        if end <= len(self._recent):
            return self._recent[start:end].copy()
        return np.concatenate([self._recent[start:], self._recent[: end - len(self._recent)]])

    def _span(self, outcome: int) -> Span:
        # An edge lies at the start of the stretch whose level crossed.
        base = self._origin + (1 - _FRAMES_PER_SMOOTHING) * self._frame_length
        first = base + int(self._gate["onset"]) * self._frame_length
        last = base + int(self._gate["offset"]) * self._frame_length
        if outcome == CLOSED and last - first < self._shortest:
            is_loud = self._gate["peak_db"] - self.noise_floor_db > _BRIEF_MARGIN_DB
            outcome = BRIEF if is_loud and last - first >= self._shortest_whistle else REJECTED
        return Span(outcome, first, last, self._origin + int(self._listener["heard"]))


def _new_state(settings: BirdsongSettings, rate: int, frame_length: int) -> Records:
    frame_s = frame_length / rate
    state = np.zeros(1, _LISTENER)
    state["sections"] = band_pass(listening_band(settings, rate), rate)
    state["frame_length"] = frame_length
    floor, gate = state["floor"], state["gate"]
    floor["step_s"] = frame_s
    floor["patience_s"] = settings.longest_syllable_s
    floor["level_db"] = SILENCE_DB
    gate["margin_deviations"] = settings.margin_deviations
    gate["depth_db"] = settings.depth_db
    gate["shortest_gap"] = round(settings.shortest_gap_s / frame_s)
    gate["lead_in_gap"] = round(settings.lead_in_gap_s / frame_s)
    gate["longest_click"] = round(settings.longest_click_s / frame_s)
    gate["shortest_sound"] = round(settings.shortest_syllable_s / frame_s)
    gate["longest_sound"] = max(2, round(settings.longest_syllable_s / frame_s))
    gate["trims_edges"], gate["last_syllable"] = settings.trim_edges, -PAUSE
    gate["opening_db"] = gate["echo"]["level_db"] = SILENCE_DB
    gate["echo"]["step_s"], gate["echo"]["depth_db"] = frame_s, settings.echo_depth_db
    return state


@kernel
def _listen(state: Records, recent: Samples, samples: Samples, position: int) -> int:
    """Consume samples from `position`. Stop where the gate acts and return that position, or else 0."""
    listener = state[0]
    sections, memory, energies = listener.sections, listener.memory, listener.energies
    length = listener.frame_length
    if listener.heard == 0 and position < len(samples):
        listener.bias = samples[position]
    bias = listener.bias + _DENORMAL_GUARD
    while position < len(samples):
        frame, filled = divmod(listener.heard, length)
        count = min(length - filled, len(samples) - position)
        kept_at = listener.heard % len(recent)  # The ring holds whole frames, so no frame wraps.
        slot = frame % _FRAMES_PER_SMOOTHING
        energy = energies[slot] if filled else 0.0
        for index in range(count):
            recent[kept_at + index] = samples[position + index]
            energy += filter_sample(sections, memory, samples[position + index] - bias) ** 2
        energies[slot] = energy
        position += count
        listener.heard += count
        if filled + count == length and frame + 1 >= _FRAMES_PER_SMOOTHING:
            _end_frame(listener, frame)
            if listener.outcome != NOTHING:
                return position
    return 0


@kernel
def _end_frame(listener: Any, frame: int) -> None:
    power = listener.energies.sum() / (_FRAMES_PER_SMOOTHING * listener.frame_length)
    level_db = 10.0 * math.log10(power + SILENCE_POWER)
    follow_floor(listener.floor, level_db)
    listener.outcome = step_gate(listener.gate, listener.floor, frame, level_db)
    if listener.outcome != NOTHING:
        listener.glimpse_at = 0
    elif listener.glimpse_at and listener.gate.is_announced and listener.gate.offset == frame + 1:
        age = (frame - listener.gate.onset + _FRAMES_PER_SMOOTHING) * listener.frame_length
        if age >= listener.glimpse_at:
            listener.glimpse_at = (
                age + listener.glimpse_hop - (age - listener.glimpse_at) % listener.glimpse_hop
            )
            listener.outcome = GLIMPSED
