"""All that a pipeline has learned, in a file that a later run can go on from."""

import logging
import time
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from echoic.checks import SavedArrays
from echoic.errors import EchoicError, OutputError
from echoic.formats.archive import Groups, read_archive, write_archive
from echoic.stream.pipeline.core import Pipeline
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.registry import kind_of
from echoic.stream.state.folder import set_aside
from echoic.stream.state.renaming import rename_labels

FILE, FORMAT = "checkpoint.npz", 3

log = logging.getLogger(__name__)


def _identity(pipeline: Pipeline, model_hash: str | None) -> str:
    """What the learned state would mean nothing without."""
    settings = pipeline.settings
    features = kind_of(settings).feature_identity(settings)
    return " ".join(map(str, (settings.preset, pipeline.origin.kind, model_hash, *features)))


def take_checkpoint(pipeline: Pipeline, model_hash: str | None, folder: Path) -> Callable[[], None]:
    """Copies the state, which is quick, and returns the slow part: a function that writes it."""
    state = pipeline.deferred_state()
    own = {"format": FORMAT, "identity": _identity(pipeline, model_hash), "utc": time.time()}
    return lambda: write_archive(folder / FILE, state() | {"checkpoint": own})


def resume(pipeline: Pipeline, model_hash: str | None, folder: Path) -> None:
    """Go on from the checkpoint, as after a silence as long as the downtime. An unfit one is set aside."""
    if not (path := folder / FILE).exists():
        return
    try:
        groups = _migrated(read_archive(path, "checkpoint"))
        saved = SavedArrays(groups["checkpoint"], "checkpoint's", FORMAT)
        ancestors = pipeline.model.ancestors if isinstance(pipeline.model, FittedModel) else {}
        names: dict[str, Mapping[str, str]] = {
            _identity(pipeline, key): to for key, to in ancestors.items()
        } | {_identity(pipeline, model_hash): {}}
        saved.require(
            (identity := saved.texts("identity", ())[0]) in names, "its model, preset or band was another"
        )
        if names[identity]:
            rename_labels(groups, names[identity])
        pipeline.restore(groups, max(0.0, time.time() - float(saved.floats("utc", (), 0, 1e12))))
    except EchoicError as error:
        log.warning("starting afresh, as %s; it is kept as %s", error, set_aside(path))


def _migrated(groups: Groups) -> Groups:
    """Format 1 kept several parts' state in its own group, and had none for rules or for freezing.

    Format 2 differs only in the detector's group, which the detector reads.
    """
    own, one = groups["checkpoint"], np.array(1)
    if np.array_equal(own.get("format", 0), one):
        groups["pipeline"] = groups["segmenter"] = own
        groups["regime"] = own | groups["history"]
        groups["rules"] = {"format": one, "names": np.array([], np.str_)}
        groups["clock"]["frozen"] = np.array(0)
    if any(np.array_equal(own.get("format", 0), old) for old in (1, 2)):
        groups["checkpoint"] = own | {"format": np.array(FORMAT)}
    return groups


class Checkpoints:
    """Resumes a pipeline, and then saves it from time to time. `lock` keeps the pipeline still."""

    def __init__(
        self, pipeline: Pipeline, model_hash: str | None, folder: Path, lock: AbstractContextManager[Any]
    ) -> None:
        self._subject, self._lock = (pipeline, model_hash, folder), lock
        self._interval, self._last = pipeline.settings.log.checkpoint_interval, time.monotonic()
        self.failure: str | None = None
        resume(*self._subject)

    @property
    def is_due(self) -> bool:
        return time.monotonic() - self._last >= self._interval

    def write(self) -> None:
        self._last = time.monotonic()
        with self._lock:
            write = take_checkpoint(*self._subject)
        try:
            write()
            self.failure = None
        except OutputError as error:
            if not self.failure:
                log.warning("%s: still listening", error)
            self.failure = str(error)
