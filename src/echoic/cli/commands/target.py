"""The command that helps to choose a pitch target."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from echoic.cli.commands.report import check_page_destination, write_page
from echoic.cli.common import Assignments, Config, Model, Paths, StreamName, settings_from
from echoic.errors import SettingsError


def target(
    paths: Paths,
    label: Annotated[str, typer.Option("--label", metavar="LABEL", help="The syllable.")],
    model: Model = None,
    after: Annotated[str, typer.Option(metavar="LABELS", help="Its context, as a rule takes it.")] = "",
    push: Annotated[Literal["up", "down"], typer.Option(help="Up hits the low renditions.")] = "up",
    hit_rate: Annotated[float, typer.Option(metavar="SHARE", help="The share to hit, from 0 to 1.")] = 0.7,
    at: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Default: the steadiest moment.")
    ] = None,
    latest: Annotated[int, typer.Option(min=10, max=10_000, help="How many renditions to use.")] = 200,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Draw the contours and histogram.")
    ] = None,
    stream: StreamName = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Find where a syllable's pitch is steadiest, and print a rule with the threshold for a hit rate."""
    settings = settings_from(None, config, assignments, {"model": model, "stream": stream}, usual="birdsong")
    if not 0 < hit_rate < 1 or "|" in label or label == "*":
        raise SettingsError("give one --label, and a --hit-rate between 0 and 1, such as 0.7")
    if out:
        check_page_destination(out)
    from echoic.cli.progress import SkippedFiles
    from echoic.config.load import changed_rule
    from echoic.formats.files import recordings
    from echoic.offline.target import find_target

    keys = {"label": label, "after": after or None, "at": at, "on": "early", "max_per_minute": 100_000}
    rule, files = changed_rule("target", None, keys), recordings(paths, settings.input, by_time=True)
    with SkippedFiles() as skipped:
        found = find_target(
            files, settings, rule, hit_rate if push == "up" else 1 - hit_rate, latest, skipped.add
        )
        values, side = found.values, "below" if push == "up" else "above"
        summary = (
            f"{len(values)} of {len(found.contours)} renditions measured: {values.mean():.1f} Hz, "
            f"SD {values.std(ddof=1):.1f} Hz. About {hit_rate:.0%} lie {side} {found.limit:g} Hz."
        )
        if out:
            from echoic.offline.report.target import target_page

            write_page(out, target_page(found, label, summary))
        lines = {"label": label, "after": rule.after, "feature": "frequency_hz", "at": found.at}
        lines |= {"band_hz": found.band_hz, side: found.limit, "catch": 0.1}
        print(f"# {summary}\n[rules.pitch]")
        print(
            *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in lines.items() if value),
            sep="\n",
        )
        print("play = { duration = 0.04, level_db = -20 }")
