"""Where a stream's state lives, and the lock on it."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout
from platformdirs import user_state_path

from echoic.errors import OutputError


def stream_folder(state: Path | None, stream: str) -> Path:
    """A name that is not plain lower case gets a digest, so that no two can meet on any file system."""
    plain = "".join(
        letter if letter.isascii() and (letter.isalnum() or letter in "-_") else "_"
        for letter in stream.lower()
    )
    digest = "" if plain == stream else "." + hashlib.sha256(stream.encode(errors="replace")).hexdigest()[:8]
    return (state or user_state_path("echoic", appauthor=False)) / (plain + digest)


@contextmanager
def locked(folder: Path, stream: str) -> Iterator[None]:
    lock = FileLock(folder / "lock", timeout=0, thread_local=False)
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise OutputError(
            f"another echoic is running the stream {stream} in {folder}: choose another --stream"
        ) from None
    except OSError as error:
        raise OutputError(
            f"cannot keep state in {folder}: {error.strerror}; choose another --state"
        ) from None
    try:
        yield
    finally:
        lock.release()


def set_aside(path: Path) -> Path:
    """Renames a file that cannot be used, to a name that nothing has."""
    number = 1
    while (kept := path.with_name(f"{path.name}.set-aside-{number}")).exists():
        number += 1
    return path.rename(kept)
