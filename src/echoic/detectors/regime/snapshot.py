"""What the detectors hold, as plain arrays."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from echoic.checks import SavedArrays
from echoic.compiled import Floats
from echoic.detectors.regime.observations import EARLIER_RUN, SPECTRUM_POINTS, Observation

FORMAT = 2
LARGEST = 1e300


def nested(**parts: Mapping[str, Any]) -> dict[str, Any]:
    return {f"{name}.{key}": value for name, arrays in parts.items() for key, value in arrays.items()}


def part(arrays: Mapping[str, Any], name: str) -> dict[str, Any]:
    return {key[len(name) + 1 :]: value for key, value in arrays.items() if key.startswith(f"{name}.")}


def as_names(keys: Iterable[tuple[str, ...]]) -> str:
    return json.dumps(list(keys))


def from_names(saved: SavedArrays, name: str) -> list[tuple[str, ...]]:
    try:
        keys = msgspec.json.decode(saved.texts(name, ())[0], type=list[tuple[str, ...]])
    except msgspec.DecodeError:
        keys = [()]
    saved.require(all(keys), f"{name} cannot be read")
    return keys


def placeholder(time: float) -> Observation:
    """Stands for a moment that this run did not hear."""
    return Observation("", None, time, {}, 0, time, EARLIER_RUN)


def as_arrays(sounds: Sequence[Observation]) -> dict[str, Any]:
    names = sorted({name for sound in sounds for name in sound.values})
    return {
        "format": FORMAT,
        "labels": np.array([sound.label for sound in sounds], np.str_),
        "previous": np.array([sound.previous or "" for sound in sounds], np.str_),
        "times": np.array([sound.time for sound in sounds]),
        "durations": np.array([sound.duration for sound in sounds]),
        "names": np.array(names, np.str_),
        # The largest number stands for a value that a sound does not have.
        "values": np.array([[sound.values.get(name, LARGEST) for sound in sounds] for name in names]).reshape(
            len(names), len(sounds)
        ),
        "vectors": _rows([sound.vector for sound in sounds], np.float32),
        "spectra": _rows([sound.spectrum for sound in sounds], np.float16),
    }


def _rows(rows: Sequence[Floats | None], precision: type) -> Any:
    """No columns, unless every sound has them."""
    is_whole = rows and all(row is not None for row in rows)
    return np.array(rows, precision) if is_whole else np.zeros((len(rows), 0))


def from_arrays(arrays: Mapping[str, Any], shift: float = 0.0) -> list[Observation]:
    saved = SavedArrays(arrays, "detector's", FORMAT)
    labels, names = saved.texts("labels", (None,)), saved.texts("names", (None,))
    count = len(labels)
    vectors, spectra = (saved.floats(name, (count, None), -1e6, 1e6) for name in ("vectors", "spectra"))
    saved.require(spectra.shape[1] in (0, SPECTRUM_POINTS), "spectra has the wrong shape")
    columns = zip(
        labels,
        saved.texts("previous", (count,)),
        (saved.floats("times", (count,), -1e12, 1e12) + shift).tolist(),
        saved.floats("values", (len(names), count), -LARGEST, LARGEST).T.tolist(),
        saved.floats("durations", (count,), 0, 1e12).tolist(),
        *(rows if rows.size else [None] * count for rows in (vectors, spectra)),
        strict=True,
    )
    return [
        Observation(
            label,
            previous or None,
            time,
            {name: value for name, value in zip(names, row, strict=True) if value < LARGEST},
            *placeholder(time)[4:7],
            *sound,
        )
        for label, previous, time, row, *sound in columns
    ]


def migrated(arrays: Mapping[str, Any]) -> Mapping[str, Any]:
    """Format 1 had only the latest sounds, and not what they sounded like."""
    if not np.array_equal(arrays.get("format", 0), 1):
        return arrays
    count = np.size(arrays.get("labels", ()))
    added = {"format": FORMAT, "durations": np.zeros(count)}
    added |= dict.fromkeys(("vectors", "spectra"), np.zeros((count, 0)))
    return {**arrays, "format": FORMAT} | nested(history={**arrays, **added})
