"""Events as JSON Lines."""

import codecs
import logging
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

import msgspec

from echoic.errors import InputError
from echoic.events import AnyEvent, Decision, to_json

Logged = AnyEvent | Decision
START = b'{"type":"'

log = logging.getLogger(__name__)


class _Status(msgspec.Struct, tag_field="type", tag="status"):
    """A subscriber saves these among the events."""


_decode = msgspec.json.Decoder(Logged | _Status).decode


def read_json_lines(path: Path) -> Iterator[Logged]:
    return decoded(_lines(path), f"{path}: line")


def write_json_lines(events: Iterable[Logged], file: TextIO) -> None:
    file.writelines(to_json(event).decode() + "\n" for event in events)


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    with path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if text := line.removeprefix(codecs.BOM_UTF8).strip():
                yield number, text


def _is_torn(text: bytes, error: Exception) -> bool:
    """It begins as echoic writes an event, and is not whole JSON."""
    return text.startswith(START[: len(text)]) and not isinstance(error, msgspec.ValidationError)


def decoded(texts: Iterator[tuple[int, bytes]], place: str) -> Iterator[Logged]:
    for number, text in texts:
        try:
            event = _decode(text)
        except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
            if _is_torn(text, error):
                log.warning("%s %d was cut short, and is left out", place, number)
                continue
            raise InputError(f"{place} {number} is not one of echoic's events in UTF-8 ({error})") from None
        if not isinstance(event, _Status):
            yield event
