"""The one way to write a user's file: whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from echoic.errors import OutputError


def check_free(path: Path) -> None:
    if path.exists():
        raise OutputError(f"{path} exists and is left as it is: choose another --out")


@contextmanager
def drafted(path: Path, *, replace: bool = False) -> Iterator[Path]:
    """Gives a hidden file with the same suffix, which takes the path's place if the block ends well."""
    if not replace:
        check_free(path)
    target = path.resolve()
    draft = target.with_name(f".partial.{target.name}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if not replace:
            check_free(path)
        draft.replace(target)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        if draft.exists():
            draft.unlink()


def keep_copy(path: Path) -> Path:
    """Of a file that is about to be replaced, under a name that nothing has."""
    names = (path.with_name(f"{path.stem}.before-{number}{path.suffix}") for number in count(1))
    kept = next(name for name in names if not name.exists())
    with drafted(kept) as draft:
        shutil.copyfile(path, draft)
    return kept
