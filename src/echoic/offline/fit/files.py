"""Reads as much of a set of recordings as a fit can use."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from echoic.blocks import Row
from echoic.config.settings import Settings
from echoic.errors import EchoicError
from echoic.formats.annotation_files import annotation_of
from echoic.offline.analyse import OnError, pass_on
from echoic.offline.fit.corpus import Recording, open_audio, read_recording
from echoic.stream.segment.birdsong.ear import Ear

MOST_SOUNDS = 30_000
"""More add nothing to a model. Recordings are taken from all over the set until there are this many."""


class TrainingFiles:
    """Recordings in an order that spreads over the set. One that fails is reported once and left out."""

    def __init__(self, paths: list[Path], settings: Settings, on_error: OnError | None) -> None:
        self._in_order, self._input, self._on_error = paths, settings.input, on_error
        self._paths = [paths[place] for place in np.random.default_rng(settings.seed).permutation(len(paths))]

    def _skip(self, path: Path, error: EchoicError) -> None:
        pass_on(error, self._on_error)
        self._paths.remove(path)

    @property
    def paths(self) -> list[Path]:
        return list(self._paths)

    def take_silent(self) -> list[Path]:
        """Takes out those whose annotation is empty: they are of the place without the song."""
        silent = []
        for path in self.paths:
            with suppress(EchoicError):  # A faulty annotation matters only where it is used.
                if annotation_of(path, self._input) == []:
                    silent.append(path)
                    self._paths.remove(path)
        return silent

    def annotations(self) -> dict[Path, list[Row]]:
        found = {}
        for path in self.paths:
            try:
                if rows := annotation_of(path, self._input):
                    found[path] = rows
            except EchoicError as error:
                self._skip(path, error)
        self._paths.sort(key=lambda path: path not in found)
        return found

    def read(
        self,
        settings: Settings,
        ear: Ear | None,
        annotations: Mapping[Path, list[Row]],
        progress: Callable[[float], None] = lambda share: None,
    ) -> list[Recording]:
        heard, sounds, paths = {}, 0, self.paths
        for done, path in enumerate(paths, 1):
            try:
                heard[path] = read_recording(path, settings, ear, annotations.get(path, ()))
                sounds += len(heard[path].sounds)
            except EchoicError as error:
                self._skip(path, error)
            progress(min(1.0, max(done / len(paths), sounds / MOST_SOUNDS)))
            if sounds >= MOST_SOUNDS:
                break
        return [heard[path] for path in self._in_order if path in heard]

    def check(self, settings: Settings) -> None:
        """Leaves out those that cannot be opened."""
        for path in self.paths:
            try:
                open_audio(path, settings).close()
            except EchoicError as error:
                self._skip(path, error)
