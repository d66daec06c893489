"""Names an open sound as soon as that is safe, and says at its end whether it was the singer's.

One sound may resemble the singer's by chance, but a song does not. So each sound adds to a running trust,
or takes from it, and while there is none a name needs more evidence and more time. Evidence is in nats and
times are in frames. The constants were chosen on three Bengalese finches, each a stranger to the others.
"""

import math
from typing import Any

import numpy as np

from echoic.compiled import Floats, Integers, Samples, inner_kernel
from echoic.models.ear.network import BACKGROUND, BEGINNING, END, MIDDLE, NAMES
from echoic.stream.segment.birdsong.extent import NEXT, inside
from echoic.stream.segment.birdsong.finder import CLOSED, REJECTED

MOST_TRUST, MOST_DISTRUST, GAIN, LOSS = 4.0, 6.0, 2.0, 3.0
"""The bounds of trust, and the most that one sound moves it by."""
IN_SONG_FOR, TRUST_FADES_IN = 400, 2500
STRANGER_IN_SONG, STRANGER_ALONE, OWN_ALONE = -1.0, 2.0, 1.0
"""Added to the log odds of a stranger for an early name, and needed against one for a final name."""
SOONEST_ALONE, LATE_IN_SONG, LATE_ALONE, STEADINESS = 10, 0.8, 0.95, 0.3
"""An early name outside song waits so long. Past the deadline these chances will do."""
PRESENT_ALONE, PRESENT_IN_SONG, PRESENT_IF_NEW = 0.9, 0.75, 0.5
"""The mean chance of being there that a sound needs. What is new within the song is given the most room."""

VERDICT = np.dtype(
    [
        ("shortest", "f8"),
        ("needed", "f8"),  # The chance that an early name needs.
        ("deadline", "f8"),
        ("sure", "f8"),
        ("is_eager", "?"),  # To take every likely sound for the singer's, while an ear teaches itself.
        ("trust", "f8"),
        ("trust_before", "f8"),
        ("judged_at", "i8"),
        ("song_until", "i8"),
        ("in_song", "?"),  # As the sound opened.
        ("weight", "f8"),
        ("presence", "f8"),
        ("leader", "i8"),
        ("lead", "f8"),  # Its chance, steadied over a few frames.
        ("is_named", "?"),
        ("slot", "i8"),
        ("confidence", "f8"),  # Of an early name; at the end, the log odds that the sound is the singer's.
    ],
    align=True,
)
"""Slots are the labels, then noise, then a stranger. Their tallies are the latest chances, and the sums."""


@inner_kernel
def begin(verdict: Any, tallies: Floats, frame: int) -> None:
    verdict.in_song, verdict.is_named, verdict.leader = frame < verdict.song_until, False, -1
    verdict.trust *= math.exp(-max(0, frame - max(verdict.song_until, verdict.judged_at)) / TRUST_FADES_IN)
    verdict.trust_before, verdict.judged_at, verdict.weight, verdict.presence = (
        verdict.trust,
        frame,
        1e-9,
        0.0,
    )
    for slot in range(tallies.shape[1]):
        tallies[1, slot] = 0.0


@inner_kernel
def weigh(verdict: Any, extent: Any, outputs: Samples, slots: Integers, tallies: Floats, frame: int) -> bool:
    """Take a frame of the open sound, and say whether it has just been named."""
    parts, chances = extent.chances, tallies[0]
    _fill_chances(outputs[NAMES:], slots, chances)
    is_young = extent.paths[BEGINNING] >= extent.paths[MIDDLE]
    present, weight = (
        1 - parts[BACKGROUND],
        parts[MIDDLE] + 0.3 * parts[END] + 0.1 * parts[BEGINNING] * is_young,
    )
    verdict.weight += weight
    verdict.presence += weight * present
    for slot in range(len(chances)):
        tallies[1, slot] += weight * chances[slot]
    if verdict.is_named:
        return False

    best, stranger = _best(chances), chances[-1]
    doubt = stranger * math.exp(
        max(0.0, -verdict.trust) + (STRANGER_IN_SONG if verdict.in_song else STRANGER_ALONE)
    )
    chance = present * chances[best] / (1 - stranger + doubt + 1e-12)
    before = chance if verdict.leader < 0 else verdict.lead if verdict.leader == best else 0.0
    verdict.leader, verdict.lead = best, chance + STEADINESS * (before - chance)
    age, late = frame - extent.onset, LATE_IN_SONG if verdict.in_song else LATE_ALONE
    verdict.slot, verdict.confidence = best, min(verdict.lead, chance)
    verdict.is_named = (
        verdict.confidence >= (verdict.needed if age < verdict.deadline else min(late, verdict.needed))
        and (verdict.in_song or age >= SOONEST_ALONE)
        and best < len(chances) - 2
        and extent.paths[NEXT] < inside(extent)
    )
    return bool(verdict.is_named)


@inner_kernel
def conclude(verdict: Any, extent: Any, tallies: Floats, frame: int) -> int:
    totals = tallies[1]
    best, stranger = _best(totals), len(totals) - 1
    own = math.log((verdict.weight - totals[stranger] + 1e-9) / (totals[stranger] + 1e-9))
    if verdict.is_eager:
        least = PRESENT_IF_NEW if verdict.in_song else PRESENT_IN_SONG
    else:
        least = (PRESENT_IF_NEW if own < 0 else PRESENT_IN_SONG) if verdict.in_song else PRESENT_ALONE
    is_noise = best == stranger - 1 and own > 0
    if (
        is_noise
        or extent.offset - extent.onset < verdict.shortest
        or verdict.presence < least * verdict.weight
    ):
        return REJECTED
    is_own = verdict.is_eager or own > max(0.0, -verdict.trust) + (0.0 if verdict.in_song else OWN_ALONE)
    earned = GAIN if verdict.is_eager else min(max(own - verdict.sure, -LOSS), GAIN)
    verdict.trust = min(max(verdict.trust + earned, -MOST_DISTRUST), MOST_TRUST)
    verdict.slot, verdict.confidence = best if is_own else stranger, own
    if verdict.trust > 0:
        verdict.song_until = frame + IN_SONG_FOR
    elif not is_own:
        verdict.song_until = 0
    return CLOSED


@inner_kernel
def _fill_chances(logits: Samples, slots: Integers, chances: Floats) -> None:
    top, total = logits[0], 0.0
    for logit in logits:
        top = max(top, logit)
    for slot in range(len(chances)):
        chances[slot] = 0.0
    for place in range(len(slots)):
        odds = math.exp(logits[place] - top)
        chances[slots[place]] += odds
        total += odds
    for slot in range(len(chances)):
        chances[slot] /= total


@inner_kernel
def _best(values: Floats) -> int:
    """Leaving the stranger aside."""
    best = 0
    for slot in range(len(values) - 1):
        if values[slot] > values[best]:
            best = slot
    return best
