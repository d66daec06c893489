"""A stream's durable log, in SQLite: its runs, events and decisions, and how far the broker has got."""

import logging
import sqlite3
import threading
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

import msgspec

from echoic.errors import InputError, OutputError
from echoic.events import Change
from echoic.stream.state.folder import set_aside

FILE, FORMAT = "events.sqlite", 1
SCHEMA = f"""
CREATE TABLE runs (run TEXT PRIMARY KEY, started REAL NOT NULL, description TEXT NOT NULL);
CREATE TABLE events (id INTEGER PRIMARY KEY, utc REAL NOT NULL, type TEXT NOT NULL, payload BLOB NOT NULL);
CREATE TABLE progress (delivered INTEGER NOT NULL);
INSERT INTO progress VALUES (0);
PRAGMA user_version = {FORMAT};
"""
DURABLE = ("surprise", "change", "bout", "gap")
"""These are delivered however late. The others are of use only at once."""
IS_DURABLE = f"type IN {DURABLE}"
UNWRITTEN = 50_000
WARNING_SHARE, PRUNED_SHARE = 0.8, 0.05

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    id: int
    utc: float
    type: str
    payload: bytes


class EventLog:
    """`add` is safe from any thread and never waits. The other methods may wait for the disk."""

    def __init__(self, folder: Path, quota_bytes: float) -> None:
        self._path, self._quota, self._lock = folder / FILE, quota_bytes, threading.Lock()
        try:
            try:
                self._open()
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                    raise
                self._database.close()
                log.warning("the log was damaged, and is kept as %s", set_aside(self._path))
                self._open()
        except sqlite3.Error as error:
            raise OutputError(
                f"cannot open {self._path} ({error}): free some space, or choose another --state"
            ) from None
        self._unwritten: deque[Entry] = deque(maxlen=UNWRITTEN)
        self._recorded = self.delivered
        self.lost = self.unlogged = 0
        """Undelivered events that the quota took, and entries that never reached the disk."""
        self.failure: str | None = None
        self.used = 0.0
        """The share of the quota."""

    def _open(self) -> None:
        self._database = database = sqlite3.connect(self._path, check_same_thread=False)
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=NORMAL; PRAGMA cache_size=-256;")
        if not _format(database, self._path):
            database.executescript(f"BEGIN; {SCHEMA} COMMIT;")
        self.delivered: int = database.execute("SELECT delivered FROM progress").fetchone()[0]
        self.latest: int = max(
            self.delivered, database.execute("SELECT max(id) FROM events").fetchone()[0] or 0
        )

    def begin_run(self, run: str, started: float, description: str) -> None:
        self._change("INSERT INTO runs VALUES (?, ?, ?)", [(run, started, description)])

    def add(self, entries: Sequence[Entry]) -> None:
        self.unlogged += max(0, len(self._unwritten) + len(entries) - UNWRITTEN)
        self._unwritten += entries

    @property
    def has_news(self) -> bool:
        return bool(self._unwritten) or self._recorded != self.delivered

    def write(self) -> None:
        """If the disk refuses, the entries wait for the next try."""
        entries = [self._unwritten.popleft() for _ in range(len(self._unwritten))]
        if not self._change("INSERT INTO events VALUES (?, ?, ?, ?)", entries):
            room = UNWRITTEN - len(self._unwritten)
            self.unlogged += max(0, len(entries) - room)
            self._unwritten.extendleft(reversed(entries[max(0, len(entries) - room) :]))

    def _change(self, statement: str, rows: Sequence[Sequence[object]]) -> bool:
        delivered = self.delivered
        try:
            with self._lock, self._database as database:
                database.executemany(statement, rows)
                database.execute("UPDATE progress SET delivered = ?", (delivered,))
                self._keep_quota()
        except sqlite3.Error as error:
            if not self.failure:
                log.warning(
                    "cannot write %s (%s): still listening, and keeping events in memory", self._path, error
                )
            self.failure = str(error)
            return False
        self._recorded, self.failure = delivered, None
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
        self.write()
        with self._lock:
            return list(map(Entry._make, self._database.execute(query, (after, before, most))))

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
            return int(self._database.execute(query, (self.delivered,)).fetchone()[0])

    def close(self) -> None:
        self.write()
        with self._lock:
            self._database.close()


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
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as database:
            _format(database, path)
            yield from map(
                Entry._make,
                database.execute(
                    "SELECT * FROM events WHERE utc >= ? AND utc < ? ORDER BY id", (since, until)
                ),
            )
    except sqlite3.Error as error:
        raise InputError(f"cannot read {path}: {error}") from None
