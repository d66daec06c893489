"""Runs `echoic analyse`, in one process or many."""

import json
import os
import sys
from contextlib import ExitStack
from pathlib import Path

from echoic.cli.progress import SkippedFiles, progress_bar
from echoic.config.settings import Settings
from echoic.errors import EchoicError
from echoic.events import Event, to_json_lines
from echoic.formats.files import recordings
from echoic.offline.analyse import analyse_in_batches
from echoic.offline.scoring.rehearsal import Rehearsal
from echoic.offline.spread import analyse_spread, workers
from echoic.stream.pipeline.fitted import load_model

ARCHIVE_BYTES = 30_000_000
"""Less than this is done before more processes could start."""


def print_events(
    paths: list[Path],
    settings: Settings,
    *,
    continuous: bool,
    jobs: int | None,
    scheduler: str | None,
    resume: Path | None,
) -> None:
    files = recordings(paths, settings.input, by_time=continuous or bool(settings.rules))
    if settings.model:
        load_model(settings.model).applied_to(settings)  # So that a fault is reported once.
    if jobs is None:
        is_archive = (
            not continuous and sum(file.stat().st_size for file in files if file.is_file()) > ARCHIVE_BYTES
        )
        jobs = min(len(files), os.cpu_count() or 1) if is_archive else 1
    rehearsal, triggers = Rehearsal(settings), list[Event]()
    with SkippedFiles() as skipped, ExitStack() as stack:
        if jobs > 1 or scheduler or resume:
            batches = analyse_spread(
                files, settings, *stack.enter_context(workers(jobs, scheduler)), resume, skipped.add
            )
        else:
            batches = analyse_in_batches(files, settings, continuous=continuous, on_error=skipped.add)
        bar = stack.enter_context(progress_bar(quiet=sys.stdout.isatty()))
        task = bar.add_task("Analysing", total=len(files))
        for batch in batches:
            sys.stdout.buffer.write(to_json_lines(batch.everything))
            triggers += (event for event in batch.events if settings.rules and event.type == "trigger")
            if batch.completes_file:
                bar.advance(task)
                try:
                    rehearsal.add(
                        batch.path, [event for event in triggers if event.source == str(batch.path)]
                    )
                except EchoicError as error:
                    skipped.add(error)
                triggers.clear()
        sys.stdout.flush()
        if summary := rehearsal.summary():
            print(json.dumps({"rehearsal": summary}, indent=2, ensure_ascii=False), file=sys.stderr)
