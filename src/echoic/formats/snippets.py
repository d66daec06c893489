"""Reads short stretches back from recordings."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from echoic.compiled import Samples
from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.formats.files import open_file


class Span(NamedTuple):
    source: str
    start: float
    end: float


class Snippet(NamedTuple):
    samples: Samples
    rate: int


def read_snippets(spans: Iterable[Span], settings: InputSettings) -> dict[Span, Snippet]:
    """Each file is read once, as far as its last span. What lies outside it is silent; MIDI gives nothing."""
    by_source = defaultdict(list)
    for span in spans:
        by_source[span.source].append(span)
    snippets: dict[Span, Snippet] = {}
    for name, wanted in by_source.items():
        # The analysis has named a damaged file already.
        with suppress(InputError), open_file(Path(name), settings) as source:
            if source.origin.kind != "audio":
                continue
            rate, position = source.origin.rate, 0
            for span in wanted:
                snippets[span] = Snippet(np.zeros(round((span.end - span.start) * rate), np.float32), rate)
            for block in source.blocks():
                assert isinstance(block, np.ndarray)
                for span in wanted:
                    _copy_overlap(block, snippets[span].samples, position - round(span.start * rate))
                position += len(block)
                if position > max(span.end for span in wanted) * rate:
                    break
    return snippets


def _copy_overlap(block: Samples, target: Samples, shift: int) -> None:
    first, last = max(0, shift), min(len(target), shift + len(block))
    if first < last:
        target[first:last] = block[first - shift : last - shift]
