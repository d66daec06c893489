"""A regime's observations as plain arrays."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from echoic.checks import SavedArrays
from echoic.detectors.regime.observations import Observation

FORMAT = 1
LARGEST = 1e300


def as_arrays(history: Sequence[Observation]) -> dict[str, Any]:
    names = sorted({name for sound in history for name in sound.values})
    return {
        "format": FORMAT,
        "labels": np.array([sound.label for sound in history], np.str_),
        "previous": np.array([sound.previous or "" for sound in history], np.str_),
        "times": np.array([sound.time for sound in history]),
        "names": np.array(names, np.str_),
        # The largest number stands for a value that a sound does not have.
        "values": np.array(
            [[sound.values.get(name, LARGEST) for sound in history] for name in names]
        ).reshape(len(names), len(history)),
    }


def from_arrays(saved: SavedArrays, shift: float) -> list[Observation]:
    labels, names = saved.texts("labels", (None,)), saved.texts("names", (None,))
    times = (saved.floats("times", (len(labels),), -1e12, 1e12) + shift).tolist()
    values = saved.floats("values", (len(names), len(labels)), -LARGEST, LARGEST).T.tolist()
    return [
        Observation(
            label,
            previous or None,
            time,
            {name: value for name, value in zip(names, row, strict=True) if value < LARGEST},
            0,
            time,
            "an earlier run",
        )
        for label, previous, time, row in zip(
            labels, saved.texts("previous", (len(labels),)), times, values, strict=True
        )
    ]
