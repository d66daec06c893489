"""Puts the report together."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from html import escape

from echoic.config.settings import Settings
from echoic.errors import InputError
from echoic.events import NOISE
from echoic.formats.snippets import Snippet, Span, read_snippets
from echoic.offline.learning import Learning
from echoic.offline.report import figures
from echoic.offline.report.figures import LONGEST_EXAMPLE, LONGEST_EXCERPT, span_of
from echoic.offline.report.layout import HEAD, heading, image, paragraph, table
from echoic.offline.report.learning import learning_sections
from echoic.offline.report.summary import MOST_LISTED, Summary
from echoic.stream.pipeline.summary import summary_of

MOST_LABELS = 60


def report(
    summary: Summary, learning: Learning, settings: Settings, *, read_sound: bool, more: Iterable[str] = ()
) -> str:
    """With `read_sound`, the events' sources are files, which the spectrograms are read from."""
    if len(summary.streams) > 1:
        raise InputError(f"the events are of {len(summary.streams)} streams, and a report is of one")
    labels = sorted(summary.examples, key=lambda label: -summary.examples[label].offered)[:MOST_LABELS]
    examples = {
        label: [span_of([sound], LONGEST_EXAMPLE) for sound in summary.examples[label].items]
        for label in sorted(labels, key=lambda label: (label == NOISE, len(label), label))
    }
    spans = [span_of(sounds, LONGEST_EXCERPT) for sounds in summary.excerpts.items]
    spans += [span for row in examples.values() for span in row]
    snippets = read_snippets(spans if read_sound else [], settings.input)
    sections = [
        HEAD,
        *_overview(summary),
        *learning_sections(learning),
        *_changes(summary),
        *_gaps_and_triggers(summary),
    ]
    if summary.times:
        sections += [
            *_excerpts(summary, snippets, settings),
            *_gallery(summary, examples, snippets, settings),
        ]
    if summary.transitions.counts:
        sections += [
            heading("Transitions"),
            paragraph(
                "Thicker arrows are likelier; rare states and arrows are left out. "
                "States that share a label are numbered."
            ),
            image(figures.graph(summary), "Which sound follows which"),
        ]
    return "\n".join([*sections, *more, "</html>\n"])


def _when(summary: Summary, time: float) -> str:
    if summary.dated:
        return f"{datetime.fromtimestamp(time):%Y-%m-%d %H:%M:%S}"
    return str(timedelta(seconds=round(time)))


def _overview(summary: Summary) -> Iterator[str]:
    counts = summary.counts
    if not summary.times:
        yield paragraph("No sounds were found. Check the preset, the input's level and any range of times.")
        return
    period = " to ".join(_when(summary, time) for time in (min(summary.times), max(summary.times)))
    yield paragraph(f"Stream {', '.join(summary.streams)}, {period}.")
    rejected = counts["surprise"] - len(summary.times)
    numbers = len(summary.times), rejected, counts["bout"], counts["change"], counts["gap"], counts["trigger"]
    yield table(("Sounds", "Rejected", "Bouts", "Changes", "Gaps", "Triggers"), [[f"{n:,}" for n in numbers]])
    if summary.dated:
        yield heading("Days")
        kinds = ("surprise", "bout", "change", "gap", "trigger")
        days = [(day, *(f"{own[kind]:,}" for kind in kinds)) for day, own in sorted(summary.days.items())]
        yield table(("Day", "Sounds", "Bouts", "Changes", "Gaps", "Triggers"), days)
    yield heading("Surprise over time")
    yield image(figures.surprise_over_time(summary), "Mean surprise over time, with changes and gaps")
    if summary.dated or max(summary.times) > figures.HOUR:
        yield heading("Sounds by hour")
        yield image(figures.by_hour(summary), "The number of sounds in each hour")


def _latest(count: int, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    if count > MOST_LISTED:
        yield paragraph(f"The latest {MOST_LISTED} of {count:,} are listed here and marked above.")
    yield table(columns, rows) if count else paragraph("None.")


def _changes(summary: Summary) -> Iterator[str]:
    yield heading("Changes")
    rows = [(_when(summary, time), change.source, summary_of(change)) for time, change in summary.changes]
    yield from _latest(summary.counts["change"], ("Detected", "In", "What changed"), rows)


def _gaps_and_triggers(summary: Summary) -> Iterator[str]:
    yield heading("Gaps")
    if summary.gaps:
        yield paragraph(f"{summary.lost_seconds:,.2f} s of input were lost in all.")
    rows = [(_when(summary, time), f"{gap.offset - gap.onset:.3f}", gap.cause) for time, gap in summary.gaps]
    yield from _latest(summary.counts["gap"], ("From", "Seconds", "Cause"), rows)
    yield heading("Triggers")
    outcomes = [(*key, count) for key, count in sorted(summary.outcomes.items())]
    yield table(("Rule", "Outcome", "Count"), outcomes) if outcomes else paragraph("No rule matched.")


def _excerpts(summary: Summary, snippets: dict[Span, Snippet], settings: Settings) -> Iterator[str]:
    yield heading("Excerpts, chosen at random")
    for sounds in summary.excerpts.items:
        snippet = snippets.get(span_of(sounds, LONGEST_EXCERPT))
        yield paragraph(sounds[0].source)
        yield image(figures.excerpt(sounds, snippet, settings), "Sounds with their model-given labels")


def _gallery(
    summary: Summary, examples: dict[str, list[Span]], snippets: dict[Span, Snippet], settings: Settings
) -> Iterator[str]:
    yield heading("Labels")
    if len(summary.examples) > MOST_LABELS:
        yield paragraph(f"These are the commonest {MOST_LABELS} of {len(summary.examples):,}.")
    if not snippets:
        yield paragraph("For spectrograms of each label, make a report from audio recordings.")
        yield table(("Label", "Sounds"), [(label, summary.examples[label].offered) for label in examples])
        return
    yield paragraph("To name or merge a model's labels: echoic labels MODEL OLD=NEW")
    slot = 1.05 * max(span.end - span.start for row in examples.values() for span in row)
    for label, spans in examples.items():
        name = "- (rejected)" if label == NOISE else label
        yield f"<h3>{escape(name)} <small>× {summary.examples[label].offered:,}</small></h3>"
        row = [snippets[span] for span in spans if span in snippets]
        yield image(figures.gallery_row(row, slot, settings), f"Examples of {name}")
