"""A stream's durable log, in SQLite: its runs, events and decisions, and how far the broker has got."""

import logging
import os
import shutil
import sqlite3
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from echoic.errors import InputError, OutputError
from echoic.events import Change
from echoic.stream.state import journal
from echoic.stream.state.folder import set_aside
from echoic.stream.state.journal import Entry, Journal
from echoic.stream.state.salvage import salvage

FILE, FORMAT = "events.sqlite", 1
SCHEMA = f"""
CREATE TABLE runs (run TEXT PRIMARY KEY, started REAL NOT NULL, description TEXT NOT NULL);
CREATE TABLE events (id INTEGER PRIMARY KEY, utc REAL NOT NULL, type TEXT NOT NULL, payload BLOB NOT NULL);
CREATE TABLE progress (delivered INTEGER NOT NULL);
INSERT INTO progress VALUES (0);
PRAGMA user_version = {FORMAT};
"""
DURABLE = ("surprise", "offset", "omission", "change", "bout", "gap")
"""These are delivered however late. The others are of use only at once."""
IS_DURABLE = f"type IN {DURABLE}"
UNWRITTEN = 50_000
WARNING_SHARE, PRUNED_SHARE = 0.8, 0.05

log = logging.getLogger(__name__)


class EventLog:
    """`add` and `intend` take one thread at a time, and never wait for the database. The others may."""

    def __init__(self, folder: Path, quota_bytes: float, *, has_journal: bool = False) -> None:
        self._path, self._quota, self._lock = folder / FILE, quota_bytes, threading.RLock()
        self.delivered = self.latest = 0
        self._unwritten: deque[Entry] = deque(maxlen=UNWRITTEN)
        self._runs: list[tuple[str, float, str]] = []
        try:
            try:
                self._open()
                self.count_undelivered()
            except sqlite3.DatabaseError as error:
                self._mend(error)
        except sqlite3.Error as error:
            raise OutputError(
                f"cannot open {self._path} ({error}): free some space, or choose another --state"
            ) from None
        self._recorded = self.delivered
        self.lost = self.unlogged = 0
        """Undelivered events that the quota took, and entries that never reached the disk."""
        self.failure: str | None = None
        self.used = 0.0
        """The share of the quota."""
        self._journal: Journal | None = None
        self._recover(has_journal)

    def _recover(self, has_journal: bool) -> None:
        """Take over what only the journal has, and then begin it anew or delete it."""
        last = _last_id(self._database)
        if entries := journal.recover(self._path.parent, last):
            self.unlogged += entries[0].id - last - 1
            self.latest = max(self.latest, entries[-1].id)
            self._unwritten += entries
            self.write()
        with suppress(OSError):  # The database's own writes will tell of the disk.
            if has_journal or self._unwritten:
                self._journal = Journal(self._path.parent, self._unwritten)
            else:
                self._path.with_name(journal.FILE).unlink()

    def _open(self) -> None:
        self._database = database = sqlite3.connect(self._path, check_same_thread=False)
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA cache_size=-256;")
        if not _format(database, self._path):
            database.executescript(f"BEGIN; {SCHEMA} COMMIT;")
        self.delivered = max(self.delivered, database.execute("SELECT delivered FROM progress").fetchone()[0])
        self.latest = max(self.latest, self.delivered, _last_id(database))

    def _mend(self, error: sqlite3.Error) -> None:
        """Go on in a new file, with what can be read of a damaged one. Any other error is raised."""
        if getattr(error, "sqlite_errorcode", 0) & 0xFF not in (
            sqlite3.SQLITE_CORRUPT,
            sqlite3.SQLITE_NOTADB,
        ):
            raise error
        self._database.close()
        kept = set_aside(self._path)
        self._open()
        with self._database as database:
            count = salvage(kept, database)
        self._database.close()
        self._open()
        log.warning("the log was damaged, and is kept as %s; %d entries could be read", kept, count)

    def begin_run(self, run: str, started: float, description: str) -> None:
        with self._lock:
            self._runs.append((run, started, description))
            self.write()

    def add(self, entries: Sequence[Entry]) -> None:
        self.unlogged += max(0, len(self._unwritten) + len(entries) - UNWRITTEN)
        self.intend(entries)
        self._unwritten += entries

    def intend(self, entries: Sequence[Entry]) -> None:
        """For the journal alone."""
        if self._journal:
            self._journal.add(entries)

    @property
    def has_news(self) -> bool:
        return bool(self._unwritten or self._runs) or self._recorded != self.delivered

    def write(self) -> None:
        """If the disk refuses, the entries wait for the next try."""
        with self._lock:  # Or a reader could come between taking entries and writing them.
            entries = [self._unwritten.popleft() for _ in range(len(self._unwritten))]
            if not self._change(entries):
                room = UNWRITTEN - len(self._unwritten)
                self.unlogged += max(0, len(entries) - room)
                self._unwritten.extendleft(reversed(entries[max(0, len(entries) - room) :]))

    def only_in_memory(self) -> list[Entry]:
        """What would be lost if the run ended now."""
        entries = list(self._unwritten)
        kept = {entry.id for entry in journal.recover(self._path.parent, 0)} if entries else ()
        return [entry for entry in entries if entry.id not in kept]

    def _change(self, entries: Sequence[Entry]) -> bool:
        delivered = self.delivered
        try:
            with self._lock, self._database as database:
                database.executemany("INSERT INTO runs VALUES (?, ?, ?)", self._runs)
                database.executemany("INSERT INTO events VALUES (?, ?, ?, ?)", entries)
                database.execute("UPDATE progress SET delivered = ?", (delivered,))
                self._keep_quota()
        except sqlite3.Error as error:
            with self._lock, suppress(sqlite3.Error, OSError):
                self._mend(error)
            if not self.failure:
                log.warning(
                    "cannot write %s (%s): still listening, and keeping events in memory", self._path, error
                )
            self.failure = str(error)
            return False
        self._recorded, self.failure, self._runs = delivered, None, []
        return True

    def _keep_quota(self) -> None:
        database, before = self._database, self.used
        while True:
            pages, free, size = (
                database.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
            self.used = (pages - free) * size / self._quota
            first, last = database.execute(
                "SELECT (SELECT min(id) FROM events), (SELECT max(id) FROM events)"
            ).fetchone()
            if self.used < 1 or first == last:
                break
            cut = first + int(PRUNED_SHARE * (last - first))
            if first <= self.delivered:
                cut = min(cut, self.delivered)
            lost = database.execute(
                f"SELECT count(*) FROM events WHERE id > ? AND id <= ? AND {IS_DURABLE}",
                (self.delivered, cut),
            )
            self.lost += lost.fetchone()[0]
            database.execute("DELETE FROM events WHERE id <= ?", (cut,))
        if before < WARNING_SHARE <= self.used:
            log.warning(
                "%s is near log.quota_mb: its oldest events will be pruned, so export them", self._path
            )

    def durable_between(self, after: int, before: int, most: int) -> list[Entry]:
        query = f"SELECT * FROM events WHERE id > ? AND id < ? AND {IS_DURABLE} ORDER BY id LIMIT ?"
        with self._lock:
            self.write()
            try:
                rows = self._database.execute(query, (after, before, most)).fetchall()
            except sqlite3.DatabaseError as error:
                self._mend(error)
                rows = self._database.execute(query, (after, before, most)).fetchall()
            waiting = (entry for entry in self._durable_unwritten(after) if entry.id < before)
            return [*map(Entry._make, rows), *waiting][:most]

    def _durable_unwritten(self, after: int) -> list[Entry]:
        return [entry for entry in list(self._unwritten) if entry.id > after and entry.type in DURABLE]

    def latest_changes(self, most: int) -> list[Change]:
        """The oldest first. A log that cannot give them must not keep a run from starting."""
        with self._lock, suppress(sqlite3.Error, msgspec.DecodeError):
            self._database.execute("CREATE INDEX IF NOT EXISTS changes ON events (id) WHERE type = 'change'")
            query = "SELECT payload FROM events WHERE type = 'change' ORDER BY id DESC LIMIT ?"
            rows = self._database.execute(query, (most,)).fetchall()
            return [msgspec.json.decode(payload, type=Change) for (payload,) in reversed(rows)]
        return []

    def count_undelivered(self) -> int:
        with self._lock:
            query = f"SELECT count(*) FROM events WHERE id > ? AND {IS_DURABLE}"
            written: int = self._database.execute(query, (self.delivered,)).fetchone()[0]
            return written + len(self._durable_unwritten(self.delivered))

    def is_owed_elsewhere(self) -> bool:
        """Whether the oldest undelivered event was made for a broker of the user's."""
        query = (
            "SELECT json_extract(description, '$.embedded_broker') FROM runs WHERE run = (SELECT "
            f"json_extract(CAST(payload AS TEXT), '$.run') FROM events WHERE id > ? AND {IS_DURABLE} LIMIT 1)"
        )
        with self._lock, suppress(sqlite3.Error):
            return bool(self._database.execute(query, (self.delivered,)).fetchone() == (0,))
        return False

    def close(self) -> None:
        with self._lock:
            self.write()
            if self._journal:
                self._journal.close()
                if not self._unwritten:
                    self._recover(has_journal=False)
            self._database.close()


def _last_id(database: sqlite3.Connection) -> int:
    return int(database.execute("SELECT coalesce(max(id), 0) FROM events").fetchone()[0])


def _format(database: sqlite3.Connection, path: Path) -> int:
    found: int = database.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise InputError(f"{path} has format {found}, from a later release: upgrade echoic")
    return found


def read_log(folder: Path, since: float, until: float) -> Iterator[Entry]:
    """The entries in a range of Unix times, in the order of their making. A run may be writing meanwhile."""
    path = folder / FILE
    if not path.is_file():
        raise InputError(f"there is no log at {path}: check --stream and --state")
    try:
        with _reading(path) as database:
            _format(database, path)
            last = _last_id(database)
            latest = journal.recover(folder, last)
            query = "SELECT * FROM events WHERE utc >= ? AND utc < ? AND id <= ? ORDER BY id"
            yield from map(Entry._make, database.execute(query, (since, until, last)))
            yield from (entry for entry in latest if since <= entry.utc < until)
    except sqlite3.Error as error:
        raise InputError(f"cannot read {path}: {error}") from None


def read_runs(folder: Path) -> list[str]:
    """Their descriptions, the oldest first."""
    with suppress(sqlite3.Error), _reading(folder / FILE) as database:
        return [text for (text,) in database.execute("SELECT description FROM runs ORDER BY started")]
    return []


@contextmanager
def _reading(path: Path) -> Iterator[sqlite3.Connection]:
    """SQLite needs a file of its own beside the log, so one in a read-only folder is read from a copy."""
    with ExitStack() as stack:
        if not os.access(path.parent, os.W_OK):
            folder = Path(stack.enter_context(TemporaryDirectory()))
            for file in (path, path.with_name(f"{FILE}-wal")):
                with suppress(FileNotFoundError):
                    shutil.copyfile(file, folder / file.name)
            path = folder / FILE
        yield stack.enter_context(closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)))
