"""Scores a model against annotations."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from echoic.blocks import Row
from echoic.config.settings import Settings
from echoic.errors import EchoicError, InputError
from echoic.events import Event, Surprise
from echoic.formats.annotation_files import annotation_of
from echoic.formats.files import Paths, recordings
from echoic.offline.analyse import OnError, pass_on, whole_files
from echoic.offline.scoring.measures import Tally, cohen_kappa, matching_names


def annotated_runs(
    paths: Paths, settings: Settings, on_error: OnError | None
) -> Iterator[tuple[list[Row], list[Event]]]:
    """Each annotated recording's annotation and events."""
    annotations, has_any = {}, False
    for path in recordings(paths, settings.input):
        try:
            if rows := annotation_of(path, settings.input):
                annotations[path] = rows
        except EchoicError as error:
            pass_on(error, on_error)
            has_any = True
    if not annotations and has_any:
        raise InputError("no annotation could be read")
    if not annotations:
        raise InputError("found no annotations: put NAME.csv or the like beside each NAME.wav")
    for file in whole_files(annotations, settings, on_error=on_error):
        path, rows = file.path, annotations[file.path]
        if rows[-1].onset > (file.seconds or 0) + 1 and file.origin.kind == "audio":
            problem = f"the annotation of {path} runs to {rows[-1].onset:g}, past its end"
            pass_on(InputError(f"{problem}: are its times in seconds, and of this file alone?"), on_error)
        else:
            yield rows, file.events


def evaluate(paths: Paths, settings: Settings, *, on_error: OnError | None = None) -> dict[str, Any]:
    """Only sounds within annotated bouts count. An annotated `-` counts for onsets and not for labels."""
    tally = Tally()
    for truth, events in annotated_runs(paths, settings, on_error):
        tally.add(truth, [event for event in events if isinstance(event, Surprise)])
    confusion: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for given, label in sorted(tally.pairs):
        confusion[given][label] += 1
    given_labels, found_labels = [pair[0] for pair in tally.pairs], [pair[1] for pair in tally.pairs]
    has_own_names = sum(given == label for given, label in tally.pairs) < len(tally.pairs) / 2
    return {
        "syllable_error": tally.errors / tally.labelled if tally.labelled else None,
        "types_not_found": tally.types_not_found(match_names=has_own_names),
        "syllables": tally.annotated,
        "onset_f1": 2 * tally.hits / max(1, tally.annotated + tally.claimed),
        "kappa": cohen_kappa(given_labels, found_labels),
        "kappa_after_matching_names": cohen_kappa(given_labels, matching_names(given_labels, found_labels)),
        "confusion": confusion,
    }
