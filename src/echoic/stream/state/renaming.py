"""Carries what a stream has learned over to a model whose labels have new names."""

from collections.abc import Mapping

import numpy as np

from echoic.checks import SavedArrays
from echoic.detectors.regime.snapshot import FORMAT, as_names, from_names
from echoic.detectors.regime.song import drift
from echoic.formats.archive import Groups


def rename_labels(groups: Groups, names: Mapping[str, str]) -> None:
    """A label that the stream made itself, and whose name is now taken, swaps it for one that is now free."""
    taken, freed = (
        sorted(set(one) - set(other)) for one, other in ((names.values(), names), (names, names.values()))
    )
    names = {**names, **dict(zip(taken, freed, strict=False))}
    regime = groups["regime"]
    lists = [(groups["label/alphabet"], "labels"), (groups["hmm"], "names")]
    lists += [(regime, key) for key in regime if key.endswith((".labels", ".previous"))]
    for group, key in lists:
        if key in group and group[key].dtype.kind == "U":
            group[key] = np.array([names.get(label, label) for label in group[key].ravel().tolist()], np.str_)
    for key in [key for key in regime if key.endswith((".keys", ".anchored"))]:
        paths = from_names(SavedArrays(regime, "detector's", FORMAT), key)
        rename = drift.renamed if key.endswith(("drift.keys", "drift.anchored")) else _renamed
        regime[key] = np.array(as_names(rename(path, names) for path in paths))


def _renamed(labels: tuple[str, ...], names: Mapping[str, str]) -> tuple[str, ...]:
    return tuple(names.get(label, label) for label in labels)
