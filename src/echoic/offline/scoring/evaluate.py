"""Scores a model against annotations."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from echoic.blocks import Row
from echoic.config.settings import Settings
from echoic.errors import EchoicError, InputError
from echoic.events import NOISE, Event, Surprise
from echoic.formats.annotation_files import annotation_of
from echoic.formats.files import Paths, recordings
from echoic.offline.analyse import OnError, events_by_file, pass_on
from echoic.offline.scoring.measures import (
    cohen_kappa,
    edit_distance,
    in_bouts,
    matching_names,
    onsets_of,
    pair_up,
)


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
            pass_on(error, on_error)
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
            sound for sound, inside in zip(sounds, in_bouts(onsets_of(sounds), truth), strict=True) if inside
        ]
        matched = {
            other: truth[place].label for place, other in pair_up(onsets_of(truth), onsets_of(sounds)).items()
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
