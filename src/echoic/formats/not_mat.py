"""evsonganaly's `.not.mat`."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from echoic.blocks import Row
from echoic.errors import InputError, OutputError


def read_not_mat(path: Path) -> list[Row]:
    from scipy.io import loadmat

    content = loadmat(str(path), variable_names=["onsets", "offsets", "labels"])
    onsets, offsets = ((np.ravel(content[name]) / 1000).tolist() for name in ("onsets", "offsets"))
    labels = np.ravel(content["labels"]).tolist()
    text = "".join(label if isinstance(label, str) else chr(int(label)) for label in labels)
    if not len(onsets) == len(offsets) == len(text):
        raise InputError(f"it has {len(onsets)} onsets, {len(offsets)} offsets and {len(text)} labels")
    return [
        Row(onset, offset, label.strip()) for onset, offset, label in zip(onsets, offsets, text, strict=True)
    ]


def write_not_mat(path: Path, rows: Sequence[Row], rate: int) -> None:
    from scipy.io import savemat

    if long := sorted({row.label for row in rows if len(row.label) != 1}):
        raise OutputError(
            f".not.mat holds one character a label: rename {', '.join(long[:5])} with `echoic labels`"
        )
    content = {
        "Fs": float(rate),
        "fname": path.name.removesuffix(".not.mat"),
        "labels": "".join(row.label for row in rows),
        "onsets": 1000 * np.array([row.onset for row in rows]),
        "offsets": 1000 * np.array([row.end for row in rows]),
        # evsonganaly wants its own segmenter's settings, and uses them only to segment again.
        "min_int": 5.0,
        "min_dur": 20.0,
        "threshold": 1000.0,
        "sm_win": 2.0,
    }
    savemat(str(path), content, oned_as="column")
