"""Many trials at once, by default each modelled afresh, as in the experiments of Harrison et al. (2020)."""

import math
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from echoic.compiled import Floats, Integers
from echoic.config.load import load_settings
from echoic.config.settings import Settings
from echoic.detectors.mann_whitney import MannWhitney
from echoic.errors import InputError
from echoic.events import NOISE
from echoic.formats.table import read_trial_rows
from echoic.models.results import Prediction
from echoic.stream.pipeline.predictor import make_model


def _typed(column: NDArray[Any]) -> NDArray[Any]:
    return np.array(column.tolist()) if all(isinstance(cell, int | float) for cell in column) else column


class Trials(NamedTuple):
    names: list[Any]
    symbols: list[Integers]
    """Places in `labels`."""
    times: list[Floats]
    labels: NDArray[Any]
    others: Mapping[str, NDArray[Any]] = {}
    """The table's further columns, for its sounds trial by trial."""

    @classmethod
    def of(cls, table: "Table") -> "Trials":
        """Trials keep the order of their first rows."""
        if isinstance(table, Trials):
            return table
        columns = read_trial_rows(Path(table)) if isinstance(table, str | Path) else table
        try:
            trials = np.asarray(columns["trial"])
            times = np.asarray(columns["onset_s"], float)
            labels = np.asarray(columns["label"])
        except (KeyError, ValueError):
            raise InputError("the table needs the columns trial, onset_s (numbers) and label") from None
        if not len(trials) == len(times) == len(labels) > 0:
            raise InputError("the table's columns must be equally long, and not empty")
        sounds = np.flatnonzero(labels != NOISE) if labels.dtype.kind in "UO" else np.arange(len(labels))
        levels, symbols = np.unique(labels[sounds], return_inverse=True)
        _, firsts, places = np.unique(trials[sounds], return_index=True, return_inverse=True)
        order = np.argsort(firsts[places], kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(places[order])) + 1) if len(sounds) else []
        names = trials[sounds[np.sort(firsts)]].tolist()
        others = {
            name: np.array(list(columns[name]), object)
            for name in columns
            if name not in ("trial", "onset_s", "label")
        }
        return cls(
            names,
            [symbols[group] for group in groups],
            [times[sounds[group]] for group in groups],
            levels,
            {
                name: _typed(column[sounds[order]])
                for name, column in others.items()
                if column.shape == trials.shape
            },
        )

    def on_one_clock(self, gap: float) -> Iterator[Floats]:
        """A trial whose times begin again follows the last after `gap` seconds."""
        ended = -math.inf
        for times in self.times:
            yield (times := times if times[0] >= ended else times - times[0] + ended + gap)
            ended = times[-1]


Table = str | Path | Mapping[str, Any] | Trials


def run_trials(trials: Trials, settings: Settings) -> Iterable[tuple[Any, int, int]]:
    """For each trial: its predictions, and its first detection and change point, from 1, or 0 for none."""
    size = max(settings.ppm.alphabet_size, len(trials.labels))
    test = MannWhitney(settings.change.budget, settings.change.startup, settings.change.window)
    sequence = settings.sequence
    remembers = not sequence.trial_resets and "trial_resets" in sequence.model_fields_set
    clocks = (
        trials.on_one_clock(max(sequence.bout_gap, sequence.trial_silence)) if remembers else trials.times
    )
    for number, (name, symbols, times) in enumerate(zip(trials.names, trials.symbols, clocks, strict=True)):
        if not (remembers and number):
            model = make_model(settings.ppm, (settings.seed << 32) + number, size)  # With noise of its own.
        try:
            predictions = model.model_sequence(symbols, times)
        except InputError as error:
            raise InputError(f"trial {name}: {error}") from None
        test.reset()
        first = test.scan(predictions.information_content, most=1)
        yield predictions, *((first[0].detection_time, first[0].change_point) if first else (0, 0))


def model_trials(table: Table, settings: Settings | str = "buffer-15") -> dict[str, NDArray[Any]]:
    """Tidy columns with a row for each sound, ready for `pandas.DataFrame`.

    `table` is a file, or a mapping or data frame with the columns `trial`, `onset_s` and `label`. `settings`
    may be the name of one of the paper's models. `detection` marks each trial's first, and `change_point` the
    last sound before the change that it found.
    """
    trials = Trials.of(table)
    if not trials.names:
        raise InputError("the table holds no sounds")
    chosen = load_settings("tones", None, {"ppm.named": settings}) if isinstance(settings, str) else settings
    predictions, detections, change_points = zip(*run_trials(trials, chosen), strict=True)
    lengths = [len(symbols) for symbols in trials.symbols]
    positions = np.concatenate([np.arange(1, length + 1) for length in lengths])
    columns = {
        "trial": np.repeat(trials.names, lengths),
        "position": positions,
        "onset_s": np.concatenate(trials.times),
        "label": trials.labels[np.concatenate(trials.symbols)],
        **{name: np.concatenate([getattr(one, name) for one in predictions]) for name in Prediction._fields},
        "detection": (positions == np.repeat(detections, lengths)).astype(np.int8),
        "change_point": (positions == np.repeat(change_points, lengths)).astype(np.int8),
    }
    return columns | {name: column for name, column in trials.others.items() if name not in columns}
