"""Reports from recordings, from a log, and of a model that has just been fitted."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from echoic.config.closed_loop import Rule
from echoic.config.settings import Settings
from echoic.errors import InputError
from echoic.formats.event_lines import Logged
from echoic.formats.files import Paths, recordings
from echoic.offline.analyse import OnError, analyse_in_batches
from echoic.offline.learning import Learning
from echoic.offline.report.document import report
from echoic.offline.report.layout import heading, paragraph, table
from echoic.offline.report.summary import Summary
from echoic.stream.pipeline.fitted import FittedModel, load_model

COMPARED_SIZES = (6, 10, 14, 20)


def of_recordings(
    files: Iterable[Path], settings: Settings, on_error: OnError, more: Iterable[str] = ()
) -> str:
    """The files are heard as one stream, so that a label means the same in all of them."""
    batches = analyse_in_batches(files, settings, continuous=True, on_error=on_error)
    learning = Learning(settings.rules, settings.input.zone)
    summary = Summary(learning.watching(event for batch in batches for event in batch.everything))
    shown = load_model(settings.model).applied_to(settings) if settings.model else settings
    return report(summary, learning, shown, read_sound=True, more=more)


def of_log(events: Iterable[Logged], rules: Mapping[str, Rule], settings: Settings) -> str:
    learning = Learning(rules, settings.input.zone)
    return report(Summary(learning.watching(events)), learning, settings, read_sound=False)


def of_fit(paths: Paths, settings: Settings, model: Path) -> str:
    """The fit has named the files that cannot be read."""
    files = recordings(paths, settings.input, by_time=True)
    more = _model_comparison(files, settings) if isinstance(load_model(model), FittedModel) else ()
    return of_recordings(files, settings.model_copy(update={"model": model}), lambda _: None, more)


def _model_comparison(files: list[Path], settings: Settings) -> Iterator[str]:
    from echoic.offline.fit.comparison import compare

    yield heading("Model comparison")
    try:
        candidates = compare(
            files, settings, COMPARED_SIZES, paper_features=False, restarts=2, on_error=lambda _: None
        )
    except InputError as error:
        yield paragraph(f"Not made: {error}.")
        return
    yield paragraph("Hidden Markov models of each order, best first, in nats a syllable. Higher is better.")
    rows = [
        (c.order, c.states, f"{c.lower_bound:.3f}", f"{c.held_out_log_likelihood:.3f}") for c in candidates
    ]
    yield table(("Order", "States", "Lower bound", "Held-out log likelihood"), rows)
