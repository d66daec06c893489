"""Reads as much of a set of recordings as a fit can use."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from echoic.blocks import Row
from echoic.compiled import Samples
from echoic.config.settings import Settings
from echoic.errors import EchoicError
from echoic.formats.annotation_files import annotation_of
from echoic.offline.analyse import OnError, pass_on
from echoic.offline.fit.corpus import Recording, open_audio, read_recording
from echoic.offline.fit.segmentation import Excerpt

MOST_SOUNDS = 30_000
"""More add nothing to a model. Recordings are taken from all over the set until there are this many."""
MOST_EXCERPT_SAMPLES = 20_000_000
LEAD_IN = 1.0


class TrainingFiles:
    """Recordings in an order that spreads over the set. One that fails is reported once and left out."""

    def __init__(self, paths: list[Path], seed: int, on_error: OnError | None) -> None:
        self._in_order, self._on_error = paths, on_error
        self._paths = [paths[place] for place in np.random.default_rng(seed).permutation(len(paths))]

    def _skip(self, path: Path, error: EchoicError) -> None:
        pass_on(error, self._on_error)
        self._paths.remove(path)

    def annotations(self) -> dict[Path, list[Row]]:
        found = {}
        for path in list(self._paths):
            try:
                if rows := annotation_of(path):
                    found[path] = rows
            except EchoicError as error:
                self._skip(path, error)
        self._paths.sort(key=lambda path: path not in found)
        return found

    def excerpts(self, annotations: dict[Path, list[Row]], settings: Settings) -> list[Excerpt]:
        excerpts, room = [], MOST_EXCERPT_SAMPLES
        for path, rows in annotations.items():
            if room > 0:
                try:
                    excerpts.append(_excerpt(path, rows, settings, room))
                    room -= len(excerpts[-1].samples)
                except EchoicError as error:
                    self._skip(path, error)
        return excerpts

    def read(
        self,
        annotations: dict[Path, list[Row]],
        settings: Settings,
        progress: Callable[[float], None],
        *,
        early: bool = True,
    ) -> list[Recording]:
        heard, sounds, paths = {}, 0, list(self._paths)
        for done, path in enumerate(paths, 1):
            try:
                heard[path] = read_recording(path, settings, annotations.get(path), early=early)
                sounds += len(heard[path].sounds)
            except EchoicError as error:
                self._skip(path, error)
            progress(min(1.0, max(done / len(paths), sounds / MOST_SOUNDS)))
            if sounds >= MOST_SOUNDS:
                break
        return [heard[path] for path in self._in_order if path in heard]


def _excerpt(path: Path, rows: Sequence[Row], settings: Settings, room: int) -> Excerpt:
    """The annotated part of a recording, or as much of it as there is room for."""
    with open_audio(path, settings) as source:
        rate, position = source.origin.rate, 0
        first = max(0, round((rows[0].onset - LEAD_IN) * rate))
        last = min(first + room, round((rows[-1].end + LEAD_IN) * rate))
        pieces: list[Samples] = [np.zeros(0, np.float32)]
        for block in source.blocks():
            pieces.append(
                np.nan_to_num(
                    np.asarray(block)[max(0, first - position) : last - position], posinf=0, neginf=0
                )
            )
            if (position := position + len(block)) >= last:
                break
    start = first / rate
    inside = [Row(row.onset - start, row.end - start, row.label) for row in rows if row.end * rate < last]
    return Excerpt(np.concatenate(pieces), rate, inside)
