"""Logged events as tables for other programs: CSV, BIDS and annotations."""

import csv
import json
import os
from collections.abc import Iterable
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

import msgspec

from echoic.blocks import Row
from echoic.config.change import TEXTURES
from echoic.errors import InputError, OutputError
from echoic.events import NOISE, Surprise
from echoic.formats.annotations import write_annotation
from echoic.formats.cells import as_cell, write_table
from echoic.formats.event_lines import Logged
from echoic.formats.names import ANNOTATION_SUFFIXES, RECORDING_SUFFIXES
from echoic.formats.writing import drafted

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
    *("value", "limit", "stimulus"),
    *TEXTURES,
)
BIDS_COLUMNS: dict[str, dict[str, str]] = {
    "onset": {"Description": "From the start of the stream, or from --zero.", "Units": "s"},
    "duration": {"Description": "Not available if the sound was reported while it sounded.", "Units": "s"},
    "trial_type": {"Description": "sound, change, trigger, catch or gap."},
    "value": {"Description": "The sound's label, the signal that changed, the rule, or the gap's cause."},
    "frequency_hz": {"Description": "The sound's pitch.", "Units": "Hz"},
    "information_content": {"Description": "PPM-Decay's surprise, without retrieval noise.", "Units": "bit"},
    "entropy": {"Description": "PPM-Decay's uncertainty before the sound.", "Units": "bit"},
}


def _flat(event: Logged) -> dict[str, Any]:
    record: dict[str, Any] = msgspec.to_builtins(event)
    for part in ("features", "ppm", "hmm"):
        record.update(record.get(part) or ())
    return record


def write_csv(events: Iterable[Logged], file: TextIO) -> None:
    write_table(file, COLUMNS, (map(_flat(event).get, COLUMNS) for event in events))


def write_bids(events: Iterable[Logged], path: Path, zero: float) -> None:
    """`events.tsv` and its sidecar, for one run of one source."""
    rows: list[tuple[Any, ...]] = []
    origins = set()
    for flat in map(_flat, events):
        kind = {"surprise": "sound", "trigger": "catch" if flat.get("catch") else "trigger"}.get(
            flat["type"], flat["type"]
        )
        if kind in ("sound", "change", "trigger", "catch", "gap") and flat.get("label") != NOISE:
            origins.add((flat["run"], flat["source"]))
            value = flat.get("rule") or flat.get("signal") or flat.get("cause") or flat["label"]
            onset = flat["due" if "due" in flat else "onset"]
            duration = flat.get("offset") and flat["offset"] - flat["onset"]
            figures = (flat.get(key) for key in ("frequency_hz", "information_content_noise_free", "entropy"))
            rows.append((onset - zero, duration, kind, as_cell(" ".join(value.split())), *figures))
    if len(origins) > 1:
        raise InputError(
            f"the events are from {len(origins)} runs or files, each with its own clock: "
            "choose one with --run or a time range"
        )
    if path.suffix.lower() == ".json":
        raise OutputError(f"{path} is the sidecar's name: end the events' name in .tsv")
    with (
        drafted(path) as table,
        drafted(path.with_suffix(".json")) as sidecar,
        table.open("w", encoding="utf-8", newline="") as file,
    ):
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(BIDS_COLUMNS)
        writer.writerows(
            ["n/a" if cell is None else cell for cell in row] for row in sorted(rows, key=lambda row: row[0])
        )
        sidecar.write_text(json.dumps(BIDS_COLUMNS, indent=2))


def write_annotations(events: Iterable[Logged], kind: str, folder: Path, *, is_live: bool) -> list[Path]:
    """One file for each run and source, as each has its own clock."""
    sounds = (event for event in events if isinstance(event, Surprise) and event.label != NOISE)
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
