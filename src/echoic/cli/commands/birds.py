"""Commands that learn a bird, and the analyses of its song."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from echoic.cli.commands.report import check_page_destination, write_page
from echoic.cli.common import (
    Assignments,
    Config,
    Model,
    Paths,
    Preset,
    check_folder_of,
    check_settings,
    complain,
    first_stream,
    print_table,
    settings_from,
)
from echoic.errors import InputError, OutputError
from echoic.formats.writing import keep_copy

if TYPE_CHECKING:
    from echoic.stream.pipeline.fitted import CorpusModel, FittedModel


class FitCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """All paths up to the next option belong to `--room`. They would otherwise be taken for song."""
        spelt, in_room = list[str](), False
        for word in args:
            if word.startswith("-"):
                in_room = word.partition("=")[0] == "--room"
            elif in_room and spelt[-1] != "--room":
                spelt.append("--room")
            spelt.append(word)
        return super().parse_args(ctx, spelt)


def fit(
    paths: Paths,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the model.")],
    preset: Preset = None,
    labels: Annotated[
        bool, typer.Option("--labels", help="Use the annotations beside the recordings.")
    ] = False,
    room: Annotated[
        list[Path] | None,
        typer.Option(metavar="PATH...", help="Recordings of the place without the bird's song."),
    ] = None,
    model: Annotated[
        Path | None, typer.Option(metavar="FILE", help="An earlier model, whose label names to keep.")
    ] = None,
    gallery: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report with each label's examples.")
    ] = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Learn a bird from recordings, or a corpus from MIDI files or tables, and print its labels."""
    settings = settings_from(preset, config, assignments, {"model": model})
    from echoic.cli.progress import SkippedFiles, stages
    from echoic.offline.fit import fit as fit_model

    _check_destination(
        out, settings.model, "To fit it again and keep its names, add --model with the same file"
    )
    if gallery:
        check_page_destination(gallery)
    with SkippedFiles() as skipped:
        with stages() as progress:
            fitted = fit_model(
                paths, settings, labels=labels, room=room or (), progress=progress, on_error=skipped.add
            )
        if skipped.count and out.exists():
            raise OutputError(f"{out} is left as it was, as not every file could be read")
        _save(fitted, out)
        _print_labels(fitted)
        _print_quality(fitted, labels)
        if gallery:
            from echoic.offline.report.sources import of_fit

            write_page(gallery, of_fit(paths, settings, out))


def labels(
    model: Annotated[Path, typer.Argument(metavar="MODEL")],
    renames: Annotated[
        list[str] | None,
        typer.Argument(metavar="[OLD=NEW]...", help="A name in use merges; - makes it noise."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Where to write. Default: MODEL itself.")
    ] = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """List a model's labels, or rename and merge them."""
    check_settings(config, assignments)
    from echoic.stream.pipeline.fitted import FittedModel

    fitted = FittedModel.load(model)
    if any("=" not in rename for rename in renames or ()):
        raise InputError("write each change as OLD=NEW")
    if renames:
        names = dict(rename.split("=", 1) for rename in renames)
        if len(names) < len(renames):
            raise InputError("a label can have only one new name, and one is given twice")
        _check_destination(out or model, model, "To change a model in place, leave out --out")
        fitted = fitted.renamed(names, model)
        _save(fitted, out or model)
    _print_labels(fitted)


def evaluate(
    paths: Paths,
    preset: Preset = None,
    model: Model = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Score a model against the annotations beside the recordings, as JSON."""
    settings = settings_from(preset, config, assignments, {"model": model}, usual="birdsong")
    from echoic.cli.progress import SkippedFiles
    from echoic.offline.scoring.evaluate import evaluate as score

    with SkippedFiles() as skipped:
        print(json.dumps(score(paths, settings, on_error=skipped.add), indent=2, ensure_ascii=False))


def agreement(
    raters: Annotated[
        list[Path], typer.Argument(metavar="RATER...", help="Annotations, or folders of them.")
    ],
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Print Cohen's and Fleiss's kappa between sets of labels, as JSON."""
    settings = first_stream(config, assignments)
    from echoic.offline.scoring.raters import agreement as measure

    print(json.dumps(measure(raters, settings.input), indent=2, ensure_ascii=False))


def context_test(
    paths: Paths,
    preset: Preset = None,
    model: Model = None,
    labels: Annotated[
        bool, typer.Option("--labels", help="Test the annotations beside the recordings.")
    ] = False,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Test each label for second-order context (chi-squared, Bonferroni), as CSV."""
    settings = settings_from(preset, config, assignments, {"model": model}, usual="birdsong")
    from echoic.cli.progress import SkippedFiles
    from echoic.offline.scoring.context_test import ContextTest, context_tests, labelled_bouts

    with SkippedFiles() as skipped:
        print_table(ContextTest._fields, context_tests(labelled_bouts(paths, settings, labels, skipped.add)))


def compare(
    paths: Paths,
    states: Annotated[
        list[int] | None, typer.Option(metavar="N", help="A size to try; repeatable. Default: 4 to 24.")
    ] = None,
    features: Annotated[
        Literal["paper", "all"], typer.Option(help="The paper's three, or all that `fit` uses.")
    ] = "paper",
    restarts: int = 4,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Compare HMMs of order 0, 1 and 2 by lower bound and held-out likelihood, as CSV."""
    settings = settings_from(preset, config, assignments, usual="birdsong")
    from echoic.cli.progress import SkippedFiles, stages
    from echoic.offline.fit.comparison import Candidate
    from echoic.offline.fit.comparison import compare as compare_orders

    with SkippedFiles() as skipped:
        with stages() as progress:
            candidates = compare_orders(
                paths,
                settings,
                states or range(4, 25, 2),
                paper_features=features == "paper",
                restarts=restarts,
                progress=partial(progress, "Fitting"),
                on_error=skipped.add,
            )
        print_table(Candidate._fields, candidates)


def _check_destination(path: Path, source: Path | None, advice: str) -> None:
    """Only the model that the new one is made from may be replaced, as its names carry on."""
    check_folder_of(path)
    if path.exists() and path.stat().st_size and not (source and source.exists() and path.samefile(source)):
        raise OutputError(f"{path} exists and is left as it is: choose another --out. {advice}")


def _save(model: "FittedModel | CorpusModel", path: Path) -> None:
    from echoic.stream.pipeline.fitted import load_model

    if path.exists() and path.stat().st_size:
        if type(load_model(path)) is not type(model):
            raise OutputError(f"{path} is another kind of model, and is left as it is: choose another --out")
        complain(f"the model as it was is kept as {keep_copy(path)}")
    model.save(path)


def _print_labels(model: "FittedModel | CorpusModel") -> None:
    print_table(("label", "count"), model.label_counts().items())


def _print_quality(model: "FittedModel | CorpusModel", annotated: bool) -> None:
    from echoic.stream.pipeline.fitted import FittedModel

    if not isinstance(model, FittedModel) or not model.quality or not model.ear:
        return
    syllables, errors, not_found = model.quality
    if syllables:
        against = "" if annotated else ", against the types that the fit itself found"
        complain(f"syllable error {errors / syllables:.1%} on {syllables:,} held-out syllables{against}")
    else:
        complain("the error is unknown, as there is too little song to hold any out")
    if not_found:
        complain(
            f"cannot find these types more often than not: {', '.join(not_found)}; they need more examples"
        )
    if unheard := sorted(set(model.labels) - set(model.ear.labels)):
        complain(f"kept from the earlier model, but not heard, so with no early labels: {', '.join(unheard)}")
