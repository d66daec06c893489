"""What a user should know of a file that is read all the same."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

log = logging.getLogger(__name__)
_diverted = threading.local()


def notify(text: str) -> None:
    if (kept := getattr(_diverted, "texts", None)) is None:
        _warn_once(text)
    else:
        kept.append(text)


@lru_cache(maxsize=100_000)
def _warn_once(text: str) -> None:
    """A fit opens each file several times."""
    log.warning("%s", text)


def may_be_cut_off(name: object, seconds: float) -> None:
    notify(f"{name} may be cut off: {seconds:.1f} s could be read, and there should be more")


@contextmanager
def collected() -> Iterator[list[str]]:
    """For a worker, whose own standard error nobody may see."""
    _diverted.texts = texts = list[str]()
    try:
        yield texts
    finally:
        _diverted.texts = None
