"""When a recording began, from where recorders put that. A file's own dates change as it is copied."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

from echoic.config.settings import InputSettings
from echoic.config.time_pattern import as_expression
from echoic.errors import InputError
from echoic.formats.file_view import read_at
from echoic.formats.rec_file import rec_numbers, rec_text
from echoic.formats.wave_chunks import Wave

YEARS = range(1981, 2200)
"""A clock that was never set says 1970 or 1980."""
LONGEST_CHUNK, BEXT_DATE = 1_000_000, 320
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
SERIAL_ZERO = datetime(1899, 12, 30)


def start_of(path: Path, settings: InputSettings, wave: Wave | None = None, rate: int = 1) -> datetime | None:
    """In UTC. The first of the places that has a time wins."""

    def chunk(kind: bytes) -> bytes:
        start, size = wave.chunks.get(kind, (0, 0)) if wave else (0, 0)
        return read_at(path, start, min(size, LONGEST_CHUNK)) if size else b""

    places: list[Callable[[], datetime | None]] = [
        lambda: _audiomoth_comment(chunk(b"LIST")),
        lambda: _guano(chunk(b"guan")),
        lambda: _evtaf(rec_text(path)),
        lambda: _sound_analysis_pro(path.name),
        lambda: _recorders_name(path.name, is_zone_given=bool(settings.time_zone)),
        lambda: _broadcast(chunk(b"bext"), rate),
    ]
    if pattern := settings.time_pattern:
        places = [lambda: _by_pattern(path, pattern)]
    for place in places:
        with suppress(ValueError, OverflowError):
            if (start := place()) and start.year in YEARS:
                return start.replace(tzinfo=start.tzinfo or settings.zone).astimezone(UTC)
    if pattern:
        raise InputError(f"{path} has no date and time that fits input.time_pattern, which is {pattern}")
    return None


def _by_pattern(path: Path, pattern: str) -> datetime | None:
    """The last that fits, so that a file's name counts before its folders'."""
    for match in reversed(list(as_expression(pattern).finditer(path.absolute().as_posix()))):
        with suppress(ValueError):
            found = match.groupdict()
            return datetime.strptime(" ".join(found.values()), " ".join(f"%{code}" for code in found))
    return None


def _audiomoth_comment(info: bytes) -> datetime | None:
    clock = rb"Recorded at (\d\d):(\d\d):(\d\d) (\d\d)/(\d\d)/(\d{4}) "
    if not (match := re.search(clock + rb"\(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)", info)):
        return None
    hour, minute, second, day, month, year, hours, minutes = (
        int(match[group] or 0) for group in (*range(1, 7), 8, 9)
    )
    ahead = timedelta(hours=hours, minutes=minutes) * (-1 if match[7] == b"-" else 1)
    return datetime(year, month, day, hour, minute, second, tzinfo=timezone(ahead))


def _guano(text: bytes) -> datetime | None:
    if not (match := re.search(rb"(?m)^[ \t]*Timestamp[ \t]*:[ \t]*(\d[ -~]{15,})", text)):
        return None
    # Some recorders write a zone of one digit.
    return datetime.fromisoformat(re.sub(r"([+-])(\d:\d\d)$", r"\g<1>0\2", match[1].decode().strip()))


def _broadcast(bext: bytes, rate: int) -> datetime | None:
    """Its count of samples since midnight is finer, unless it is an editor's place on a timeline."""
    if not (
        match := re.fullmatch(
            rb"(\d{4}).(\d\d).(\d\d)(\d\d).(\d\d).(\d\d)(.{8})", bext[BEXT_DATE:][:26], re.DOTALL
        )
    ):
        return None
    return _refined(_from_numbers(*match.groups()[:6]), int.from_bytes(match[7], "little") / max(1, rate))


def _evtaf(text: str) -> datetime | None:
    """The `.rec` is made as the recording ends."""
    if not (
        match := re.search(r"File created: *\w+, *(\w{3})\w* +(\d+), *(\d{4}), *(\d+):(\d+):(\d+)", text)
    ):
        return None
    month, day, year, *clock = match.groups()
    ended = _from_numbers(year, MONTHS.index(month.lower()) + 1, day, *clock)
    return ended - timedelta(milliseconds=rec_numbers(text).get("rec end", 0))


def _sound_analysis_pro(name: str) -> datetime | None:
    """`bird_42858.29106397_5_3_8_5_6` has a spreadsheet's day, milliseconds, month, day and the clock."""
    if match := re.search(r"_(\d{5})[._](\d{1,8})" + r"_(\d\d?)" * 5 + r"(?!\d)", name):
        serial, milliseconds, month, day, *clock = map(int, match.groups())
        date = SERIAL_ZERO + timedelta(serial)
        if (date.month, date.day) == (month, day):
            return _refined(_from_numbers(date.year, month, day, *clock), milliseconds / 1000)
    if match := re.search(rf"(?i)_({'|'.join(MONTHS)})[a-z]*_(\d\d?)_(\d{{4}})_(\d{{5,8}})\.", name):
        date = _from_numbers(match[3], MONTHS.index(match[1].lower()) + 1, match[2])
        return date + since if (since := timedelta(milliseconds=int(match[4]))).days == 0 else None
    return None


def _recorders_name(name: str, *, is_zone_given: bool) -> datetime | None:
    """AudioMoth's are in UTC unless it was told otherwise. Other recorders put a name of their own first."""
    if match := re.search(r"(?<!\d)\d{8}T\d{6}(\.\d{1,6})?(Z|[+-]\d{4})(?=\.)", name):  # As echoic's own.
        return datetime.fromisoformat(match[0])
    if re.match(r"(?=\d*[A-F])[56][\dA-F]{7}\.", name):
        return datetime.fromtimestamp(int(name[:8], 16), UTC)
    if not (match := re.match(r"(.*[_$-])?(\d{4})(\d\d)(\d\d)[_$T](\d\d)(\d\d)(\d\d)T?\.", name)):
        return None
    is_audiomoth = re.fullmatch(r"([\dA-F]{16}_)?", match[1] or "") and not is_zone_given
    return _from_numbers(*match.groups()[1:7]).replace(tzinfo=UTC if is_audiomoth else None)


def _from_numbers(*numbers: str | bytes | int) -> datetime:
    return datetime(*map(int, numbers))  # type: ignore[arg-type]


def _refined(rough: datetime, since_midnight: float) -> datetime:
    seconds = 3600 * rough.hour + 60 * rough.minute + rough.second
    return rough + timedelta(seconds=since_midnight - seconds) if abs(since_midnight - seconds) < 2 else rough
