"""Events as BIDS has them: a table and its sidecar for each clock."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from echoic.errors import InputError, OutputError
from echoic.events import NOISE
from echoic.formats.event_lines import Logged
from echoic.formats.event_tables import flattened
from echoic.formats.writing import drafted

COLUMNS: dict[str, dict[str, Any]] = {
    "onset": {"Description": "From the start of the stream, or from --zero.", "Units": "s"},
    "duration": {"Description": "Not available if the sound's end is not known.", "Units": "s"},
    "trial_type": {
        "Description": "sound/LABEL, omission, change/SIGNAL, trigger/RULE, catch/RULE or gap/CAUSE."
    },
    "value": {"Description": "A whole number for each trial_type in this table."},
    "frequency_hz": {"Description": "The sound's pitch.", "Units": "Hz"},
    "information_content": {"Description": "PPM-Decay's surprise, without retrieval noise.", "Units": "bit"},
    "entropy": {"Description": "Its uncertainty before the sound, without retrieval noise.", "Units": "bit"},
    "trial": {"Description": "The trial's number, from 1."},
}
KEYS = {"information_content": "information_content_noise_free", "entropy": "entropy_noise_free"}
KINDS = {"surprise": "sound", "omission": "omission", "change": "change", "trigger": "trigger", "gap": "gap"}

Record = dict[str, Any]


def write_bids(events: Iterable[Logged], path: Path, zero: float) -> list[Path]:
    """Several files' tables are named for them, in the folder `path` or with its name in front."""
    clocks: defaultdict[tuple[str, str], list[Record]] = defaultdict(list)
    for record in flattened(events):
        if record["type"] in KINDS and record.get("label") != NOISE:
            clocks[record["run"], record["source"]].append(record)
    if (runs := len({run for run, _ in clocks})) > 1:
        raise InputError(
            f"the events are from {runs} runs, each with its own clock: choose one with --run or a time range"
        )
    if path.suffix.lower() == ".json":
        raise OutputError(f"{path} is the sidecar's name: end the events' name in .tsv")
    tables = {path: next(iter(clocks.values()), [])}
    if len(clocks) > 1 or path.is_dir():
        front = f"{path.stem.removesuffix('_events')}_" if path.suffix and not path.is_dir() else ""
        (folder := path.parent if front else path).mkdir(exist_ok=True)
        tables = {
            folder / f"{front}{Path(source).stem}_events.tsv": own for (_, source), own in clocks.items()
        }
        if len(tables) < len(clocks):
            raise InputError("two of the recordings have one name: analyse and export their folders apart")
    with ExitStack() as drafts:
        for table, records in tables.items():
            _write(
                *(drafts.enter_context(drafted(name)) for name in (table, table.with_suffix(".json"))),
                records=records,
                zero=zero,
            )
    return list(tables)


def _trial_type(record: Record) -> str:
    kind = "catch" if record.get("catch") else KINDS[record["type"]]
    name = record.get("rule") or record.get("signal") or record.get("cause") or record.get("label")
    return f"{kind}/{' '.join(name.split())}" if name else kind


def _write(table: Path, sidecar: Path, *, records: Sequence[Record], zero: float) -> None:
    codes = {name: code for code, name in enumerate(sorted(set(map(_trial_type, records))), 1)}
    seen = sorted({name for record in records for name in record.get("viewpoints", ())})
    columns = COLUMNS | {
        f"{name}_information_content": {"Description": f"The surprise of its {name}.", "Units": "bit"}
        for name in seen
    }
    columns["value"] = columns["value"] | {"Levels": {code: name for name, code in codes.items()}}
    rows: list[tuple[Any, ...]] = []
    for record in records:
        duration, name = record.get("offset") and record["offset"] - record["onset"], _trial_type(record)
        figures = (record.get(KEYS.get(column, column)) for column in list(columns)[4:])
        rows.append(
            (record["due" if "due" in record else "onset"] - zero, duration, name, codes[name], *figures)
        )
    with table.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter="\t", lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(
            ["n/a" if cell is None else cell for cell in row] for row in sorted(rows, key=lambda row: row[0])
        )
    sidecar.write_text(json.dumps(columns, indent=2))
