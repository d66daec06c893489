"""Runs recordings through the pipeline as fast as they can be read."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from echoic.blocks import Origin
from echoic.config.settings import Settings
from echoic.detectors.regime.observations import Observation
from echoic.detectors.rules.judging import Judge
from echoic.errors import EchoicError, InputError
from echoic.events import Decision, Event
from echoic.formats.audio import AudioArray
from echoic.formats.files import Paths, open_file, recordings
from echoic.stream.pipeline.core import Pipeline
from echoic.stream.pipeline.fitted import load_model

OnError = Callable[[EchoicError], None]


def pass_on(error: EchoicError, on_error: OnError | None) -> None:
    if on_error is None:
        raise error
    on_error(error)


def analyse(
    paths: Paths | NDArray[Any],
    settings: Settings,
    *,
    rate: int | None = None,
    continuous: bool = False,
    on_error: OnError | None = None,
) -> Iterator[Event]:
    """The events of each file in turn, with fresh models for each unless `continuous`.

    In place of paths it takes an array of samples with its `rate`, and a column for each channel if there
    are several. The rules go on from file to file. A file that cannot be read raises its error; with
    `on_error` it is reported there and the rest go on.
    """
    if isinstance(paths, np.ndarray) and paths.dtype.kind not in "UO":
        if rate is None:
            raise InputError("an array does not state its sample rate: add rate=HERTZ")
        with AudioArray(paths, rate, channel=settings.input.channel) as array:
            pipeline = Pipeline(settings, array.origin)
            for block in array.blocks():
                yield from pipeline.push(block)
        yield from pipeline.finish()
        return
    if rate is not None:
        raise InputError("rate is for a NumPy array of samples: a file states its own")
    files = recordings(paths, settings.input, by_time=continuous or bool(settings.rules))
    for batch in analyse_in_batches(files, settings, continuous=continuous, on_error=on_error):
        yield from batch.events


class Batch(NamedTuple):
    path: Path
    origin: Origin
    events: list[Event]
    completes_file: bool = False
    withheld: Sequence[Decision] = ()
    seconds: float | None = None
    """How much was heard. This and `withheld` are the whole file's, and in its last batch."""

    @property
    def everything(self) -> list[Event | Decision]:
        return [*self.events, *self.withheld]


def in_order(decisions: Iterable[Decision]) -> list[Decision]:
    return sorted(decisions, key=lambda decision: (decision.decided, decision.index, decision.rule))


class Analyser:
    """One pipeline for file after file, as making one with a model takes longer than a short file does."""

    def __init__(
        self,
        settings: Settings,
        *,
        continuous: bool = False,
        judge: Judge | None = None,
        observer: Callable[[Observation], None] | None = None,
    ) -> None:
        self._settings, self._continuous, self._judge, self._observer = settings, continuous, judge, observer
        self._model = load_model(settings.model) if settings.model else None
        self._pipeline: Pipeline | None = None

    def batches(self, path: Path, on_error: OnError | None) -> Iterator[Batch]:
        pipeline, withheld, is_whole = None, list[Decision](), False
        try:
            with open_file(path, self._settings.input) as source:
                pipeline = self._pipeline_for(source.origin)
                for block in source.blocks():
                    if events := pipeline.push(block):
                        yield Batch(path, source.origin, events)
                    withheld += pipeline.take_withheld() if self._settings.rules else ()
            is_whole = True
        except EchoicError as error:
            pass_on(error, on_error)
        if pipeline:
            events = pipeline.finish()
            withheld = in_order(withheld + pipeline.take_withheld())
            yield Batch(path, pipeline.origin, events, is_whole, withheld, pipeline.time)

    def _pipeline_for(self, origin: Origin) -> Pipeline:
        if self._pipeline:
            self._pipeline.switch(origin, remember=self._continuous)
        else:
            self._pipeline = Pipeline(
                self._settings, origin, model=self._model, judge=self._judge, observer=self._observer
            )
        return self._pipeline


def analyse_in_batches(
    files: Iterable[Path], settings: Settings, *, continuous: bool = False, on_error: OnError | None = None
) -> Iterator[Batch]:
    analyser = Analyser(settings, continuous=continuous)
    for path in files:
        yield from analyser.batches(path, on_error)


def whole_files(
    files: Iterable[Path], settings: Settings, *, continuous: bool = False, on_error: OnError | None = None
) -> Iterator[Batch]:
    """One batch for each file that was read to the end."""
    batches = analyse_in_batches(files, settings, continuous=continuous, on_error=on_error)
    for _, group in groupby(batches, lambda batch: batch.path):
        parts = list(group)
        if parts[-1].completes_file:
            yield parts[-1]._replace(events=[event for part in parts for event in part.events])
