"""Reads renditions of a syllable back from their recordings."""

from collections.abc import Sequence

from echoic.config.settings import Settings
from echoic.formats.snippets import Span, read_snippets
from echoic.stream.segment.birdsong.band import listening_band
from echoic.stream.segment.birdsong.comb import Comb
from echoic.stream.segment.birdsong.contours import Rendition


def read_renditions(
    spans: Sequence[Span], settings: Settings
) -> tuple[dict[Span, Rendition], dict[int, Comb]]:
    """With a comb for each of their rates. All have one band, so that their scores can be added."""
    snippets = read_snippets(spans, settings.input)
    rates = {snippet.rate for snippet in snippets.values()}
    combs = {rate: Comb(listening_band(settings.birdsong, min(rates)), rate) for rate in rates}
    return dict(snippets), combs
