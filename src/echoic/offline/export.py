"""Turns logged events into tables for other programs."""

import csv
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any, TextIO

import msgspec

from echoic.errors import InputError, OutputError
from echoic.events import NOISE
from echoic.offline.annotation_files import as_cell, write_annotation
from echoic.stream.blocks import Row

Record = dict[str, Any]

COLUMNS = (
    *("stream", "source", "run", "seq", "type", "utc", "decided"),
    *("index", "onset", "offset", "label", "masked"),
    *("duration", "frequency_hz", "level_db", "wiener_entropy", "pitch", "velocity", "notes"),
    *("information_content", "information_content_noise_free", "entropy", "model_order"),
    *("state", "probability", "surprise", "sequence_surprise", "acoustic_surprise", "pitch_shift"),
    "confidence",
    *("signal", "direction", "change_index", "change_onset", "before", "after", "cause", "sounds"),
    *("rule", "catch", "outcome", "action", "reason"),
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


def parse_time(text: str | None, otherwise: float) -> float:
    """ISO 8601, in local time unless it states an offset."""
    try:
        return datetime.fromisoformat(text).timestamp() if text else otherwise
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a time: write it as 2027-03-01 or 2027-03-01T06:00Z") from None


def read_json_lines(path: Path, since: float, until: float) -> Iterator[Record]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            try:
                record = msgspec.json.decode(line.decode("utf-8-sig"), type=dict) if line.strip() else None
                if record and {"type", "run"} - record.keys():
                    raise msgspec.DecodeError
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                raise InputError(f"{path}: line {number} is not one of echoic's events") from None
            if record and ("utc" not in record or since <= parse_time(record["utc"], 0) < until):
                yield record


def _flat(record: Record) -> Record:
    return record | {
        key: value for part in ("features", "ppm", "hmm") for key, value in (record.get(part) or {}).items()
    }


def write_csv(records: Iterable[Record], file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(COLUMNS)
    for flat in map(_flat, records):
        writer.writerow(as_cell(cell) if isinstance(cell, str) else cell for cell in map(flat.get, COLUMNS))


def write_bids(records: Iterable[Record], path: Path, zero: float) -> None:
    """`events.tsv` and its sidecar, for one run of one source."""
    rows: list[tuple[Any, ...]] = []
    origins = set()
    for flat in map(_flat, records):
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
    with path.open("x", encoding="utf-8", newline="") as file, path.with_suffix(".json").open("x") as sidecar:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(BIDS_COLUMNS)
        writer.writerows(
            ["n/a" if cell is None else cell for cell in row] for row in sorted(rows, key=lambda row: row[0])
        )
        json.dump(BIDS_COLUMNS, sidecar, indent=2)


def write_annotations(records: Iterable[Record], kind: str, folder: Path) -> list[Path]:
    """One file for each run and source, as each has its own clock."""
    sounds = (record for record in records if record["type"] == "surprise" and record["label"] != NOISE)
    written = []
    for (run, source), group in groupby(sounds, lambda record: (record["run"], record["source"])):
        own = list(group)
        name = Path(f"{run}.wav" if "utc" in own[0] else Path(source).name)
        written.append(
            write_annotation(name, [Row(s["onset"], s["offset"], s["label"]) for s in own], 0, kind, folder)
        )
    if not written:
        raise OutputError("there are no sounds in that range")
    return written
