"""Learns the gate's settings from annotated onsets."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from itertools import product
from typing import NamedTuple

import numpy as np

from echoic.blocks import Row
from echoic.compiled import Floats, Samples
from echoic.config.birdsong import BirdsongSettings
from echoic.events import NOISE
from echoic.offline.fit.corpus import THOROUGH
from echoic.offline.scoring.measures import in_bouts, onsets_of, pair_up
from echoic.stream.segment.birdsong.gate_finder import GateFinder
from echoic.stream.segment.birdsong.segmenter import is_syllable

STEPS: tuple[dict[str, tuple[float, ...]], ...] = (
    {"margin_deviations": (0.75, 0.875, 1, 1.25, 1.5, 2, 2.5, 3, 4)},
    {"shortest_gap_s": (0.33, 0.5, 0.67, 0.83, 1, 1.33, 2)},
    {"lead_in_gap_s": (0.5, 0.67, 1, 1.33, 2, 2.67), "longest_click_s": (0, 1, 1.5, 2.25)},
    {"shortest_syllable_s": (0.5, 0.7, 0.85, 1, 1.2)},
    {"depth_db": (0.6, 0.7, 0.85, 1, 1.25)},
    {"smoothing_s": (0.5, 0.75, 1, 1.5)},
)
"""Settings that are searched together, each in multiples of its starting value (clicks: of the smoothing)."""
ROUNDS = 2
WORTHWHILE = 1.5
"""A step must mend more than this many syllables. Freer searches fit one day and fail on the next."""
FEWEST_ONSETS = 200
"""With fewer, a search would fit their accidents, so only the onset shift is learned."""


class Excerpt(NamedTuple):
    samples: Samples
    rate: int
    annotation: Sequence[Row]


class Fit(NamedTuple):
    errors: Floats
    """Found less annotated onset, for each pair."""
    annotated: int
    found: int

    @property
    def f1(self) -> float:
        return 2 * len(self.errors) / max(1, self.annotated + self.found)


def learn_segmentation(
    excerpts: Sequence[Excerpt], start: BirdsongSettings, pool: Executor, progress: Callable[[float], None]
) -> BirdsongSettings:
    """Searches for the best onset F1. Settings that the user has changed stay."""
    best = _centred(excerpts, start)
    first = _measure(excerpts, best)
    # Where syllables were left out, every one that is found would count as a fault.
    if first.annotated < FEWEST_ONSETS or first.annotated < THOROUGH * first.found:
        return best
    units = start.model_dump() | {"longest_click_s": start.smoothing_s}
    fixed = start.model_dump(exclude_defaults=True)
    steps = [
        [[(key, round(units[key] * factor, 6)) for factor in step[key]] for key in step if key not in fixed]
        for step in STEPS
    ]
    score = first.f1
    for done, step in enumerate(steps * ROUNDS, 1):
        trials = [
            trial for change in product(*step) if _is_valid(trial := best.model_copy(update=dict(change)))
        ]
        outcomes = list(pool.map(lambda trial: _measure(excerpts, trial).f1, trials))
        if trials and max(outcomes) > score + WORTHWHILE / first.annotated:
            best = _centred(excerpts, trials[int(np.argmax(outcomes))])
            score = _measure(excerpts, best).f1
        progress(done / len(steps) / ROUNDS)
    return best


def _is_valid(settings: BirdsongSettings) -> bool:
    try:
        BirdsongSettings.model_validate(settings.model_dump())
    except ValueError:
        return False
    return True


def _centred(excerpts: Sequence[Excerpt], settings: BirdsongSettings) -> BirdsongSettings:
    errors = _measure(excerpts, settings).errors
    shift = settings.onset_shift_s - (float(np.median(errors)) if len(errors) else 0.0)
    return settings.model_copy(
        update={"onset_shift_s": round(min(max(shift, -0.05), settings.smoothing_s, 0.05), 4)}
    )


def _measure(excerpts: Sequence[Excerpt], settings: BirdsongSettings) -> Fit:
    errors, annotated, found = [], 0, 0
    for samples, rate, annotation in excerpts:
        spans = GateFinder(settings, rate).push(samples)
        onsets = np.array([span.first / rate for span in spans if is_syllable(span, settings, rate)])
        onsets = onsets + settings.onset_shift_s
        onsets = onsets[in_bouts(onsets, annotation)]
        truth = onsets_of(annotation)
        pairs = pair_up(truth, onsets)
        errors += [onsets[other] - truth[place] for place, other in pairs.items()]
        # An unlabelled segment may be a click that is rightly rejected.
        annotated += sum(row.label != NOISE or place in pairs for place, row in enumerate(annotation))
        found += len(onsets)
    return Fit(np.array(errors), annotated, found)
