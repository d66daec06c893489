"""Analyses an archive a file at a time, on local cores or a Dask cluster, and can resume."""

import hashlib
import sys
import threading
import uuid
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import version
from itertools import count
from pathlib import Path

import msgspec

from echoic.blocks import Origin
from echoic.config.settings import InputSettings, Settings
from echoic.detectors.rules.judging import Judge, Verdict
from echoic.detectors.rules.matching import Match
from echoic.errors import EchoicError, missing_extra
from echoic.events import AnyEvent, Decision, Event, Trigger, decision_on, to_json_lines
from echoic.formats.files import known_start
from echoic.formats.notices import collected, notify
from echoic.formats.rec_file import rec_text
from echoic.offline.analyse import Analyser, Batch, OnError, in_order, pass_on
from echoic.stream.pipeline.closed_loop import trigger_fields

FILES_AHEAD = 4
"""For each worker. Results wait for their turn in memory."""

_worker = threading.local()
_decode_lines = msgspec.json.Decoder(AnyEvent | Decision).decode_lines


class _Notes(msgspec.Struct):
    """What the rules need of a file, beside its events."""

    matches: list[Match]
    """One for each trigger."""
    seconds: float | None
    notices: list[str]


class _Witness(Judge):
    """A worker knows nothing of the files before, so it lets every match fire and leaves the judging."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.matches: list[Match] = []

    def judge(self, match: Match, time: float) -> Verdict:
        self.matches.append(match)
        return Verdict("fire", match.reason)


def analyse_file(path: Path, settings: Settings, run: str) -> tuple[bytes, str | None]:
    """The file's notes and then its events as JSON Lines, and what went wrong if anything did."""
    problems: list[EchoicError] = []
    if getattr(_worker, "run", None) != run:
        _worker.witness = _Witness(settings)
        _worker.analyser, _worker.run = Analyser(settings, judge=_worker.witness), run
    _worker.witness.matches.clear()
    lines, seconds = bytearray(), None
    with collected() as notices:
        for batch in _worker.analyser.batches(path, problems.append):
            lines += to_json_lines(batch.everything)
            seconds = batch.seconds
    notes = msgspec.json.encode(_Notes(_worker.witness.matches, seconds, notices))
    return notes + b"\n" + lines, str(problems[0]) if problems else None


def _judged(lines: bytes, judge: Judge) -> Iterator[Event | Decision]:
    head, _, rest = lines.partition(b"\n")
    notes = msgspec.json.decode(head, type=_Notes)
    matches = iter(notes.matches)
    for notice in notes.notices:
        notify(notice)
    for event in _decode_lines(rest):
        if not isinstance(event, Trigger):
            yield event
            continue
        verdict = judge.judge(next(matches), event.decided)
        trigger = msgspec.structs.replace(event, **trigger_fields(verdict))
        if verdict.outcome == "withheld":
            yield msgspec.structs.replace(
                decision_on(trigger, "withheld", verdict.reason), utc=event.utc or None
            )
        else:
            yield trigger
    if notes.seconds is not None:
        judge.end_source(notes.seconds)


@contextmanager
def workers(jobs: int, scheduler: str | None) -> Iterator[tuple[Executor, int]]:
    if scheduler is None:
        pool = ProcessPoolExecutor(min(jobs, 61) if sys.platform == "win32" else jobs)  # Its limit there.
        try:
            yield pool, jobs
        finally:
            pool.shutdown(cancel_futures=True)
        return
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("--scheduler", "dask") from None
    try:
        client = Client(scheduler, timeout=10)
    except (OSError, ValueError):
        raise EchoicError(f"no Dask scheduler answers at {scheduler}") from None
    with client:
        yield client.get_executor(pure=False), max(1, sum(client.nthreads().values()))


def analyse_spread(
    files: Sequence[Path],
    settings: Settings,
    pool: Executor,
    width: int,
    kept: Path | None,
    on_error: OnError | None,
) -> Iterator[Batch]:
    """The same events in the same order as from one process. Each file's are `kept` in a folder for reuse."""
    run, numbers, judge = uuid.uuid4().hex, count(), Judge(settings)
    model = settings.model.read_bytes() if settings.model and settings.model.is_file() else b""
    method = hashlib.sha256(f"{version('echoic')} {settings.model_dump_json()}".encode() + model).hexdigest()
    anywhere = settings.model_copy(update={"model": settings.model and settings.model.absolute()})
    upcoming = iter(files)
    under_way = deque[tuple[Path, Path | None, Future[tuple[bytes, str | None]] | None]]()
    while True:
        while len(under_way) < FILES_AHEAD * width and (path := next(upcoming, None)):
            store = kept and _store(kept, path, method, settings.input)
            is_done = store is not None and store.exists()
            under_way.append(
                (path, store, None if is_done else pool.submit(analyse_file, path.absolute(), anywhere, run))
            )
        if not under_way:
            return
        path, store, result = under_way.popleft()
        lines, problem = result.result() if result else (store.read_bytes() if store else b"", None)
        if problem:
            pass_on(EchoicError(problem), on_error)
        elif store and result:
            store.with_suffix(".partial").write_bytes(lines)
            store.with_suffix(".partial").replace(store)
        events, decisions = list[Event](), list[Decision]()
        for item in _judged(lines, judge):
            if isinstance(item, Decision):
                decisions.append(msgspec.structs.replace(item, run=run, source=str(path)))
            else:
                events.append(msgspec.structs.replace(item, run=run, seq=next(numbers), source=str(path)))
        yield Batch(path, Origin(str(path)), events, not problem, in_order(decisions))


def _store(folder: Path, path: Path, method: str, settings: InputSettings) -> Path | None:
    if not path.is_file():
        return None
    folder.mkdir(parents=True, exist_ok=True)
    identity = f"{method} {path.absolute()} {path.stat().st_size} {path.stat().st_mtime_ns}"
    identity += f" {known_start(path, settings)} {rec_text(path)}"
    return folder / f"{hashlib.sha256(identity.encode(errors='replace')).hexdigest()[:32]}.jsonl"
