"""From a corpus of pieces to a long-term model."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from echoic.config.settings import Settings
from echoic.errors import InputError
from echoic.events import NOISE, Bout, Surprise
from echoic.offline.analyse import OnError, whole_files
from echoic.stream.pipeline.fitted import CorpusModel
from echoic.stream.pipeline.viewpoints import ALPHABET_SIZES, Viewpoints

MOST_SOUNDS = 2_000_000


def fit_corpus(
    files: Sequence[Path], settings: Settings, progress: Callable[[float], None], on_error: OnError | None
) -> CorpusModel:
    """Every viewpoint is kept, so that any can be chosen later."""
    columns: dict[str, list[str]] = {name: [] for name in ("label", *ALPHABET_SIZES)}
    ends, viewpoints = [], Viewpoints()
    for done, file in enumerate(
        whole_files(files, settings.model_copy(update={"model": None}), on_error=on_error), 1
    ):
        for event in file.events:
            if isinstance(event, Surprise) and event.label != NOISE:
                seen = viewpoints.of(event.label, event.onset, event.features) | {"label": event.label}
                for name, column in columns.items():
                    column.append(seen.get(name, ""))
            elif isinstance(event, Bout):
                ends.append(len(columns["label"]))
                viewpoints.end_context()
        if len(columns["label"]) > MOST_SOUNDS:
            raise InputError(
                f"the corpus has more than {MOST_SOUNDS:,} sounds, which is the limit: leave some files out"
            )
        progress(done / len(files))
    if not ends:
        raise InputError("the corpus holds no sounds")
    return CorpusModel(columns, np.array(ends), settings.midi.polyphony)
