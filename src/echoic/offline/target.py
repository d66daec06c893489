"""Proposes where to measure a syllable's pitch, and the threshold for a wanted hit rate."""

from collections import deque
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from echoic.compiled import Floats
from echoic.config.closed_loop import Rule
from echoic.config.settings import Settings
from echoic.errors import InputError, SettingsError
from echoic.events import Surprise, Trigger
from echoic.formats.snippets import Span
from echoic.offline.analyse import OnError, analyse_in_batches
from echoic.offline.renditions import read_renditions
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.birdsong.comb import WINDOW_S, Comb, Range, around
from echoic.stream.segment.birdsong.contours import STEP_S, Rendition, usual_pitch

FEWEST, EXAMPLES = 10, 24
TRUSTED, NEAR_BEST, ROOM_S = 0.97, 0.03, 0.004
"""The share that should be measurable, or else how near to the best share; and time left for the action."""


class Target(NamedTuple):
    moments: Floats
    contours: Floats
    """A row for each rendition, and NaN where its pitch is doubtful."""
    at: float
    band_hz: Range
    values: Floats
    """At `at`, without the doubtful ones."""
    limit: float


def find_target(
    files: Sequence[Path], settings: Settings, rule: Rule, share_below: float, latest: int, on_error: OnError
) -> Target:
    """Of the `latest` renditions that the rule matches. Its `at` is kept if it has been set."""
    if not settings.model:
        raise SettingsError("a target is one of a model's syllables: give --model")
    model = FittedModel.load(settings.model)
    settings = model.applied_to(settings.model_copy(update={"rules": {"target": rule}}))
    spans, named_by = _matches(files, settings, latest, on_error)
    found, combs = read_renditions(spans, settings)
    if len(renditions := list(found.values())) < FEWEST:
        raise InputError(f"the recordings hold {len(renditions)} such syllables, and it takes {FEWEST}")
    longest = np.median([len(samples) / rate for samples, rate in renditions])
    moments = np.round(np.arange(WINDOW_S, max(longest, WINDOW_S + STEP_S), STEP_S), 6)
    is_given = "at" in rule.model_fields_set
    if is_given and rule.at > longest:
        raise SettingsError(f"--at is {rule.at:g} s, but {rule.label[0]} usually lasts {longest:.3f} s")
    moments = np.union1d(moments, [rule.at]) if is_given else moments
    examples = renditions[:: 1 + len(renditions) // EXAMPLES]
    usual = [model.contours.at(rule.label[0], at) or usual_pitch(examples, combs, at) for at in moments]
    contours = np.column_stack(
        [
            _pitches(renditions, combs, at, around(hz) if hz else None)
            for at, hz in zip(moments, usual, strict=True)
        ]
    )
    place = int(np.searchsorted(moments, rule.at)) if is_given else _steadiest(contours, moments, named_by)
    if np.isfinite(contours[:, place]).sum() < max(FEWEST, len(renditions) / 2):
        raise InputError(
            f"{rule.label[0]} has no clear pitch{' then' * is_given}: choose a stack or a whistle"
        )
    low, high = around(float(np.nanmedian(contours[:, place])))
    at, band = float(moments[place]), (float(round(low)), float(round(high)))
    values = (values := _pitches(renditions, combs, at, band))[np.isfinite(values)]
    return Target(moments, contours, at, band, values, round(float(np.quantile(values, share_below)), 1))


def _matches(
    files: Sequence[Path], settings: Settings, latest: int, on_error: OnError
) -> tuple[list[Span], float]:
    """With the time after the onset by which nearly all have their label."""
    spans, delays, wanted = deque[Span](maxlen=latest), [0.0], set[int]()
    for batch in analyse_in_batches(files, settings, continuous=True, on_error=on_error):
        for event in batch.events:
            if isinstance(event, Trigger):
                wanted.add(event.index)
                delays.append(event.decided - event.onset)
            elif isinstance(event, Surprise) and event.index in wanted and event.offset:
                spans.append(Span(event.source, event.onset, event.offset))
    return list(spans), float(np.quantile(delays, 0.95))


def _pitches(
    renditions: Sequence[Rendition], combs: Mapping[int, Comb], at: float, within: Range | None
) -> Floats:
    readings = (
        combs[rate].pitch(samples[: round(at * rate)], within).value if at * rate <= len(samples) else None
        for samples, rate in renditions
    )
    return np.array(list(readings), float)


def _steadiest(contours: Floats, moments: Floats, named_by: float) -> int:
    """The least spread between renditions, and along each, where nearly all can be measured in time."""
    logs, ahead = np.ma.masked_invalid(np.log(contours)), round(ROOM_S / STEP_S)
    shares = np.isfinite(contours).mean(axis=0)
    shares = np.minimum(shares, np.append(shares[ahead:], np.zeros(ahead))[: len(shares)]) * (
        moments >= named_by
    )
    slopes = np.ma.abs(logs[:, 1:] - logs[:, :-1]).mean(axis=0).filled(1.0)
    spread = logs.std(axis=0).filled(1.0) + np.append(slopes, 1.0)
    return int(np.where(shares >= min(TRUSTED, shares.max() - NEAR_BEST), spread, np.inf).argmin())
