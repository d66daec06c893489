"""All that a pipeline has learned, in a file that a later run can go on from."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from echoic.checks import SavedArrays
from echoic.detectors.regime.observations import Observation
from echoic.errors import EchoicError, OutputError
from echoic.formats.archive import Groups, read_archive, write_archive
from echoic.stream.pipeline.core import Pipeline
from echoic.stream.pipeline.fitted import FEATURE_SETTINGS
from echoic.stream.state.folder import set_aside

FILE, FORMAT = "checkpoint.npz", 1
LARGEST = 1e300

log = logging.getLogger(__name__)


def _identity(pipeline: Pipeline, model_hash: str | None) -> str:
    """What the learned state would mean nothing without."""
    settings = pipeline.settings
    features = (
        [getattr(settings.birdsong, key) for key in FEATURE_SETTINGS] if settings.preset == "birdsong" else []
    )
    return " ".join(map(str, (settings.preset, pipeline.origin.kind, model_hash, *features)))


def take_checkpoint(pipeline: Pipeline, model_hash: str | None, folder: Path) -> Callable[[], None]:
    """Copies the state, which is quick, and returns the slow part: a function that writes it."""
    groups, history = pipeline.expectation.state(), pipeline.regime.history()
    groups["checkpoint"] = {
        "format": FORMAT,
        "identity": _identity(pipeline, model_hash),
        "utc": time.time(),
        "time": pipeline.model_time,
        "rate_of_sounds": pipeline.regime.rate_of_sounds(pipeline.model_time),
        **pipeline.pool.state(),
    }
    return lambda: write_archive(folder / FILE, groups | {"history": _as_arrays(list(history))})


def resume(pipeline: Pipeline, model_hash: str | None, folder: Path) -> None:
    """Go on from the checkpoint, as after a silence as long as the downtime. An unfit one is set aside."""
    if not (path := folder / FILE).exists():
        return
    try:
        _restore(pipeline, model_hash, read_archive(path, "checkpoint"))
    except EchoicError as error:
        pipeline.reset()
        log.warning("starting afresh, as %s; it is kept as %s", error, set_aside(path))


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


def _restore(pipeline: Pipeline, model_hash: str | None, groups: Groups) -> None:
    saved = SavedArrays(groups["checkpoint"], "checkpoint's", FORMAT)
    saved.require(
        saved.texts("identity", ()) == [_identity(pipeline, model_hash)],
        "its model, preset or band was another",
    )
    downtime = max(0.0, time.time() - float(saved.floats("utc", (), 0, LARGEST)))
    shift = -float(saved.floats("time", (), 0, 1e12)) - downtime
    history = _from_arrays(SavedArrays(groups["history"], "detector's", FORMAT), shift)
    sounds, seconds = saved.floats("rate_of_sounds", (2,), 0, LARGEST).tolist()
    pipeline.expectation.restore(groups, shift)
    pipeline.pool.restore(saved)
    pipeline.regime.resume(history, sounds, seconds, -downtime)


def _as_arrays(history: Sequence[Observation]) -> dict[str, Any]:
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


def _from_arrays(saved: SavedArrays, shift: float) -> list[Observation]:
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
