"""Scores a model against annotations, and annotations against each other."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from echoic.config.settings import Settings
from echoic.errors import EchoicError, InputError
from echoic.events import NOISE, Event, Surprise
from echoic.offline.analyse import OnError, Paths, events_by_file, recordings, report
from echoic.offline.annotation_files import annotation_of, annotations_in
from echoic.offline.scoring.agreement import cohen_kappa, edit_distance, fleiss_kappa, in_bouts, pair_up
from echoic.stream.blocks import Row


def annotated_runs(
    paths: Paths, settings: Settings, on_error: OnError | None
) -> Iterator[tuple[list[Row], list[Event]]]:
    """Each annotated recording's annotation and events."""
    annotations = {}
    for path in recordings(paths):
        try:
            if rows := annotation_of(path):
                annotations[path] = rows
        except EchoicError as error:
            report(error, on_error)
    if not annotations:
        raise InputError("found no annotations: put NAME.csv or the like beside each NAME.wav")
    for path, _, events in events_by_file(annotations, settings, on_error=on_error):
        yield annotations[path], events


def evaluate(paths: Paths, settings: Settings, *, on_error: OnError | None = None) -> dict[str, Any]:
    """Only sounds within annotated bouts count. An annotated `-` counts for onsets and not for labels."""
    hits = claimed = annotated = labelled = errors = 0
    pairs: list[tuple[str, str]] = []
    for truth, events in annotated_runs(paths, settings, on_error):
        sounds = [event for event in events if isinstance(event, Surprise)]
        sounds = [
            sound for sound, inside in zip(sounds, in_bouts(_onsets(sounds), truth), strict=True) if inside
        ]
        matched = {
            other: truth[place].label for place, other in pair_up(_onsets(truth), _onsets(sounds)).items()
        }
        found = [
            (matched.get(place), sound.label)
            for place, sound in enumerate(sounds)
            if place in matched or sound.label != NOISE
        ]
        hits += sum(given is not None and (label != NOISE or given == NOISE) for given, label in found)
        claimed, annotated = claimed + len(found), annotated + len(truth)
        wanted = [row.label for row in truth if row.label != NOISE]
        errors += edit_distance(wanted, [label for given, label in found if given != NOISE])
        labelled += len(wanted)
        pairs += [(given, label) for given, label in found if given is not None and given != NOISE]
    confusion: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for given, label in sorted(pairs):
        confusion[given][label] += 1
    given_labels, found_labels = [pair[0] for pair in pairs], [pair[1] for pair in pairs]
    return {
        "syllables": annotated,
        "onset_f1": 2 * hits / max(1, annotated + claimed),
        "syllable_error": errors / labelled if labelled else None,
        "kappa": cohen_kappa(given_labels, found_labels),
        "kappa_after_matching_names": cohen_kappa(given_labels, matching_names(given_labels, found_labels)),
        "confusion": confusion,
    }


def matching_names(given: Sequence[str], found: Sequence[Any]) -> list[str]:
    """`found`, with each name replaced by the given label that it meets most often, as in the paper."""
    meaning = {
        name: label for (name, label), _ in reversed(Counter(zip(found, given, strict=True)).most_common())
    }
    return [NOISE if name == NOISE else meaning[name] for name in found]


def agreement(raters: Sequence[Path]) -> dict[str, Any]:
    """Each rater is an annotation, or a folder of them. Only sounds that all have labelled count."""
    if len(raters) < 2:
        raise InputError("agreement needs at least two annotations, or two folders of them")
    sets = [annotations_in(rater) for rater in raters]
    labels: list[list[str]] = [[] for _ in raters]
    for name in sorted(set.intersection(*map(set, sets))):
        tables = [[row for row in found[name] if row.label != NOISE] for found in sets]
        matches = [pair_up(_onsets(tables[0]), _onsets(table)) for table in tables]
        for place in sorted(set.intersection(*map(set, matches))):
            for column, table, match in zip(labels, tables, matches, strict=True):
                column.append(table[match[place]].label)
    if not labels[0]:
        raise InputError(
            "the annotations share no labelled sound: files must match by name, and onsets within 10 ms"
        )
    return {
        "sounds": len(labels[0]),
        "fleiss_kappa": fleiss_kappa(*labels),
        "cohen_kappa": [
            {"raters": [str(raters[a]), str(raters[b])], "kappa": cohen_kappa(labels[a], labels[b])}
            for a, b in combinations(range(len(raters)), 2)
        ],
    }


def _onsets(sounds: Sequence[Row] | Sequence[Surprise]) -> Any:
    return np.array([sound.onset for sound in sounds])
