"""Copies what can still be read of a damaged log."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

MOST_SKIPS = 2000


def salvage(damaged: Path, into: sqlite3.Connection) -> int:
    """Returns the number of entries that were saved."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{damaged.absolute().as_uri()}?mode=ro", uri=True)) as old,
    ):
        with suppress(sqlite3.Error):
            into.execute(
                "UPDATE progress SET delivered = ?", old.execute("SELECT delivered FROM progress").fetchone()
            )
        with suppress(sqlite3.Error):
            into.executemany("INSERT INTO runs VALUES (?, ?, ?)", old.execute("SELECT * FROM runs"))
        after, skips = -1, 0
        while skips < MOST_SKIPS:
            try:
                for row in old.execute("SELECT * FROM events WHERE id > ? ORDER BY id", (after,)):
                    into.execute("INSERT OR IGNORE INTO events VALUES (?, ?, ?, ?)", row)
                    after, skips = max(after, row[0]), 0
                break
            except sqlite3.Error:  # Step over the bad pages, in strides that grow.
                skips += 1
                after += 1 + skips**2 // 100
    return int(into.execute("SELECT count(*) FROM events").fetchone()[0])
