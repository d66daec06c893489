"""Logged events as tables for other programs: CSV and annotations."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO, get_args

import msgspec

from echoic.blocks import Row
from echoic.config.change import TEXTURES
from echoic.config.settings import Viewpoint
from echoic.errors import OutputError
from echoic.events import NOISE, Bout, Decision, Surprise
from echoic.formats.annotations import write_annotation
from echoic.formats.cells import write_table
from echoic.formats.event_lines import Logged
from echoic.formats.names import ANNOTATION_SUFFIXES, RECORDING_SUFFIXES
from echoic.formats.offsets import with_offsets

OF_VIEWPOINTS = ("label", "information_content", "entropy")
COLUMNS = (
    *("stream", "source", "run", "seq", "type", "utc", "decided"),
    *("index", "onset", "offset", "label", "masked"),
    *("duration", "frequency_hz", "level_db", "wiener_entropy", "pitch", "velocity", "notes"),
    *("information_content", "information_content_noise_free", "entropy", "model_order"),
    *("state", "probability", "surprise", "sequence_surprise", "acoustic_surprise", "pitch_shift"),
    "confidence",
    *("signal", "direction", "change_index", "change_onset", "before", "after", "cause", "sounds"),
    *("rule", "catch", "outcome", "action", "reason", "kind"),
    "summary",
    *("feature", "value", "limit", "stimulus"),
    *TEXTURES,
    *("trial", "entropy_noise_free", "short_term_information_content", "long_term_information_content"),
    *(f"{name}_{column}" for name in get_args(Viewpoint) for column in OF_VIEWPOINTS),
)


def flattened(events: Iterable[Logged]) -> Iterator[dict[str, Any]]:
    """With `trial`, which counts from 1 in each run and source."""
    trials = Counter[tuple[str, str | None]]()
    for event in with_offsets(events):
        record: dict[str, Any] = msgspec.to_builtins(event)
        for part in ("features", "ppm", "hmm"):
            record.update(record.get(part) or ())
        if isinstance(event, Surprise) and event.ppm:
            record["entropy_noise_free"] = event.ppm.true_entropy
            for name, seen in (event.viewpoints or {}).items():
                values = seen.label, seen.ppm.information_content_noise_free, seen.ppm.true_entropy
                record.update(zip((f"{name}_{column}" for column in OF_VIEWPOINTS), values, strict=True))
        if not isinstance(event, Decision):
            record["trial"] = 1 + trials[event.run, event.source]
            trials[event.run, event.source] += isinstance(event, Bout) and event.cause == "trial"
        yield record


def write_csv(events: Iterable[Logged], file: TextIO) -> None:
    write_table(file, COLUMNS, (map(record.get, COLUMNS) for record in flattened(events)))


def write_annotations(events: Iterable[Logged], kind: str, folder: Path, *, is_live: bool) -> list[Path]:
    """One file for each run and source, as each has its own clock."""
    sounds = (event for event in with_offsets(events) if isinstance(event, Surprise) and event.label != NOISE)
    named = []
    for (run, source), group in groupby(sounds, lambda sound: (sound.run, sound.source)):
        own = list(group)
        is_file = Path(source).suffix.lower() in RECORDING_SUFFIXES | ANNOTATION_SUFFIXES
        name = Path(source if not own[0].utc or (is_file and not is_live) else f"{run}.wav")
        named.append(
            (
                Path(os.path.normpath(name.absolute())),
                [Row(sound.onset, sound.offset, sound.label) for sound in own],
            )
        )
    # Subfolders are kept where names would otherwise meet.
    is_flat = len({name.stem for name, _ in named}) == len(named)
    top = None if is_flat else os.path.commonpath([name.parent for name, _ in named])
    written = [
        write_annotation(name, rows, 0, kind, folder / (name.parent.relative_to(top) if top else ""))
        for name, rows in named
    ]
    if not written:
        raise OutputError("there are no sounds in that range")
    return written
