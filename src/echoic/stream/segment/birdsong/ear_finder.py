"""Finds and names one singer's syllables with a fitted ear."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from echoic.compiled import Floats, Integers, Records, Samples, entry_kernel, inner_kernel
from echoic.config.birdsong import BirdsongSettings
from echoic.config.closed_loop import EarlySettings
from echoic.events import NOISE
from echoic.models.ear.network import OLDEST, WIDTH, Network, new_activity, step_network
from echoic.stream.segment.birdsong.band import listening_band
from echoic.stream.segment.birdsong.ear import Ear
from echoic.stream.segment.birdsong.extent import EXTENT, follow_extent
from echoic.stream.segment.birdsong.filter_bank import (
    HOPS_PER_WINDOW,
    band_powers,
    compress,
    filter_bank,
    window_length,
)
from echoic.stream.segment.birdsong.finder import CLOSED, GLIMPSED, NAMED, NOTHING, OPENED, Finder, Span
from echoic.stream.segment.birdsong.noise_floor import NOISE_FLOOR, SILENCE_DB, SILENCE_POWER, follow_floor
from echoic.stream.segment.birdsong.verdict import IN_SONG_FOR, VERDICT, begin, conclude, weigh

OPENING, EAGER_OPENING = 5.0, 3.0
"""The evidence for a sound, in nats. Chosen on three Bengalese finches."""

_LISTENER = np.dtype(
    [
        ("window", "i8"),
        ("hop", "i8"),
        ("heard", "i8"),  # Samples since the input began or last broke off.
        ("dropped", "i8"),  # How many of those are no longer kept.
        ("frame", "i8"),  # The next one.
        ("outcome", "i8"),
        ("wants_glimpses", "?"),
        ("to_mean_square", "f8"),
        ("gains", "f4", (WIDTH,)),
        ("bands", "f4", (WIDTH,)),
        ("floor", NOISE_FLOOR),
        ("extent", EXTENT),
        ("verdict", VERDICT),
    ],
    align=True,
)


class EarFinder(Finder):
    """An `eager` one takes every likely sound for the singer's."""

    names_sounds = True

    def __init__(
        self, ear: Ear, settings: BirdsongSettings, early: EarlySettings, rate: int, *, eager: bool = False
    ) -> None:
        band, window = listening_band(settings, rate), window_length(settings.window_s, rate)
        self._hop, self._centre = max(1, round(settings.window_s * rate / HOPS_PER_WINDOW)), window // 2
        self._origin, self._labels, hop_s = 0, ear.labels, self._hop / rate
        self._state = np.zeros(1, _LISTENER)
        self._listener = listener = self._state[0]
        self._extent, self._verdict = extent, verdict = listener["extent"], listener["verdict"]
        listener["window"], listener["hop"], listener["gains"] = window, self._hop, 1 / ear.power
        listener["to_mean_square"] = settings.window_s * (band.high_hz - band.low_hz) / (3 * WIDTH)
        floor = listener["floor"]
        floor["step_s"], floor["patience_s"], floor["level_db"] = (
            hop_s,
            settings.longest_syllable_s,
            SILENCE_DB,
        )
        extent["opening"], extent["longest"] = (
            EAGER_OPENING if eager else OPENING,
            settings.longest_syllable_s / hop_s,
        )
        verdict["shortest"], verdict["sure"], verdict["is_eager"] = ear.shortest_s / hop_s, ear.sure, eager
        verdict["needed"], verdict["deadline"] = early.confidence, early.deadline / hop_s

        noise = len(self._labels)
        slots = np.array(
            [*(self._labels.index(name) if name != NOISE else noise for name in ear.names), noise + 1]
        )
        bank, outputs = (
            filter_bank(band, settings.window_s, rate),
            np.zeros(len(ear.network.head), np.float32),
        )
        self._kept = np.zeros(2 * ((int(extent["longest"]) + OLDEST + 2) * self._hop + window), np.float32)
        self._activity, self._tallies, folded = (
            new_activity(),
            np.zeros((2, noise + 2)),
            np.zeros_like(bank[0]),
        )
        # Plain arrays, as Numba takes much longer to check the type of a tuple.
        self._arguments: tuple[Any, ...] = (
            self._state,
            self._kept,
            bank,
            folded,
            *ear.network,
            self._activity,
            outputs,
            slots,
            self._tallies,
        )

    @property
    def noise_floor_db(self) -> float:
        return float(self._listener["floor"]["level_db"])

    @property
    def oldest(self) -> int:
        return self._origin + max(0, int(self._listener["heard"]) - len(self._kept) // 2)

    def push(self, samples: Samples) -> Iterator[Span]:
        position, listener = 0, self._listener
        while position := _listen(samples, position, *self._arguments):
            outcome = int(listener["outcome"])
            if outcome == NAMED and self._extent["opened"] == listener["frame"] - 1:
                yield self._span(OPENED)
            yield self._span(outcome)
            if outcome == NAMED and listener["wants_glimpses"]:  # A rule's moment may have passed already.
                yield self._span(GLIMPSED)

    def interrupt(self, lost_samples: int) -> Iterator[Span]:
        if outcome := _break_off(self._state, self._tallies):
            yield self._span(outcome)
        self._origin += int(self._listener["heard"]) + lost_samples
        for field in ("heard", "dropped", "frame", "wants_glimpses"):
            self._listener[field] = 0
        self._extent["offset"] = self._extent["evidence"] = self._verdict["song_until"] = self._verdict[
            "judged_at"
        ] = 0
        self._activity[:] = 0

    def glimpse(self, first: int, hop: int) -> None:
        """They come with every frame."""
        self._listener["wants_glimpses"] = first > 0

    def excuse(self) -> None:
        verdict = self._verdict
        verdict["trust"] = max(verdict["trust"], verdict["trust_before"])
        if verdict["in_song"]:
            verdict["song_until"] = self._listener["frame"] + IN_SONG_FOR

    def samples(self, first: int, last: int) -> Samples:
        start = self._origin + int(self._listener["dropped"])
        return self._kept[first - start : last - start].copy()

    def _span(self, outcome: int) -> Span:
        extent, verdict, base = self._extent, self._verdict, self._origin + self._centre
        slot, now = int(verdict["slot"]), self._origin + int(self._listener["heard"])
        first = base + round(float(extent["onset"]) * self._hop)
        last = max(first, base + round((int(extent["offset"]) - 0.5) * self._hop))
        label = self._labels[slot] if slot < len(self._labels) else None
        return Span(outcome, first, min(last, now), now, label, float(verdict["confidence"]))


@entry_kernel
def _listen(
    samples: Samples,
    position: int,
    state: Records,
    kept: Samples,
    bank: Samples,
    folded: Samples,
    weights: Samples,
    biases: Samples,
    head: Samples,
    head_biases: Samples,
    activity: Samples,
    outputs: Samples,
    slots: Integers,
    tallies: Floats,
) -> int:
    """Consume samples from `position`. Stop where something happens and return that position, or else 0."""
    listener, network = state[0], Network(weights, biases, head, head_biases)
    while position < len(samples):
        due = listener.frame * listener.hop + listener.window
        count = min(due - listener.heard, len(samples) - position)
        _keep(listener, kept, samples[position : position + count])
        position += count
        if listener.heard == due:
            end = due - listener.dropped
            band_powers(kept[end - listener.window : end], bank, folded, listener.bands)
            power = listener.bands.sum() * listener.to_mean_square
            follow_floor(listener.floor, 10.0 * math.log10(power + SILENCE_POWER))
            compress(listener.bands, listener.gains)
            step_network(network, activity, listener.frame, listener.bands, outputs)
            listener.outcome = _follow(listener, outputs, slots, tallies)
            listener.frame += 1
            if listener.outcome != NOTHING:
                return position
    return 0


@inner_kernel
def _follow(listener: Any, outputs: Samples, slots: Integers, tallies: Floats) -> int:
    extent, verdict, frame = listener.extent, listener.verdict, listener.frame
    outcome = follow_extent(extent, outputs, frame)
    if not extent.is_open:
        listener.wants_glimpses = False
        return conclude(verdict, extent, tallies, frame) if outcome == CLOSED else outcome
    if outcome == OPENED:
        begin(verdict, tallies, frame)
    if weigh(verdict, extent, outputs, slots, tallies, frame):
        return NAMED
    return outcome or (GLIMPSED if listener.wants_glimpses else NOTHING)


@entry_kernel
def _break_off(state: Records, tallies: Floats) -> int:
    listener = state[0]
    if not listener.extent.is_open:
        return NOTHING
    listener.extent.is_open, listener.extent.offset = False, listener.frame
    return conclude(listener.verdict, listener.extent, tallies, listener.frame)


@inner_kernel
def _keep(listener: Any, kept: Samples, samples: Samples) -> None:
    """When it is full, the later half moves to the front."""
    if listener.heard - listener.dropped + len(samples) > len(kept):
        half = len(kept) // 2
        later = kept[listener.heard - listener.dropped - half :]
        for place in range(half):
            kept[place] = later[place]
        listener.dropped = listener.heard - half
    room = kept[listener.heard - listener.dropped :]
    for place in range(len(samples)):
        room[place] = samples[place]
    listener.heard += len(samples)
