"""The command that writes a report."""

from pathlib import Path
from typing import Annotated

import typer

from echoic.cli.common import (
    Assignments,
    Config,
    Model,
    Preset,
    State,
    StreamName,
    check_folder_of,
    settings_from,
)
from echoic.errors import OutputError, SettingsError
from echoic.formats.writing import drafted


def report(
    out: Annotated[Path, typer.Option(metavar="FILE.html", help="Where to write.")],
    paths: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[PATH]...", help="Recordings, or one .jsonl file. Default: the stream's log."
        ),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="For a log, such as 2027-03-01T06:00.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME")] = None,
    preset: Preset = None,
    model: Model = None,
    stream: StreamName = None,
    state: State = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Write one self-contained HTML file about recordings or a log."""
    check_page_destination(out)
    is_log = not paths or [path.suffix.lower() for path in paths] == [".jsonl"]
    if (since or until) and not is_log:
        raise SettingsError("--since and --until are for a log, or for the .jsonl that `analyse` writes")
    options = {"model": model, "stream": stream, "state": state}
    settings = settings_from(
        preset, config, assignments, options, usual="birdsong" if is_log or model else None
    )
    from echoic.cli.progress import SkippedFiles, tracked
    from echoic.formats.files import recordings
    from echoic.offline.logs import logged_events, logged_rules
    from echoic.offline.report.sources import of_log, of_recordings

    with SkippedFiles() as skipped:
        files = recordings(paths, settings.input, by_time=True) if paths and not is_log else []
        if files:
            text = of_recordings(tracked(files, "Listening"), settings, skipped.add)
        else:
            file = paths[0] if paths else None
            text = of_log(logged_events(file, settings, since, until), logged_rules(file, settings), settings)
        if skipped.count and (out.exists() or skipped.count == len(files)):
            raise OutputError(f"{out} is left as it was, as not every file could be read")
        write_page(out, text)


def write_page(path: Path, text: str) -> None:
    with drafted(path, replace=True) as draft:
        draft.write_text(text, "utf-8", "replace")


def check_page_destination(path: Path) -> None:
    """The suffix keeps a slip of the hand from replacing a recording or a model."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise OutputError(f"{path} would hold a web page: end its name in .html")
    check_folder_of(path)
