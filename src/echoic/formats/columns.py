"""Which of a table's columns holds the labels, and which names the recordings."""

import re

from echoic.errors import InputError
from echoic.formats.seconds import BLANKS
from echoic.formats.sheet import HEADINGS, Sheet, plain

OF_RECORDINGS = ("notatedpath", "audiopath", "beginpath", "beginfile", "sourcefile", "soundfiles")
OF_BIRDNETS_RECORDINGS = ("file", "filepath")
NEVER_LABELS = {
    *("", "selection", "selec", "view", "channel", "index", "duration", "confidence", "score", "annotpath"),
    *(
        "sequence",
        "onsetsample",
        "offsetsample",
        "endfile",
        "endpath",
        *OF_RECORDINGS,
        *OF_BIRDNETS_RECORDINGS,
    ),
    *HEADINGS["onset"],
    *HEADINGS["offset"],
}
REMARKS = {"note", "notes", "comment", "comments", "remarks"}
MEASURE = re.compile(r"(?i)\((s|ms|k?hz|db[^)]*|u|bits|frames|samples|hz/ms)\)$|^(begin|end) ")
NUMBER = re.compile(r"-?(\d*[.,])?\d+(e[+-]?\d+)?")


def label_place(sheet: Sheet, chosen: str | None) -> int:
    """With no column of labels, it is the blank one."""
    names = sheet.names
    if chosen and sheet.has_header:
        if not plain(chosen) or plain(chosen) not in names:
            raise InputError(f"it has no column {chosen}: for input.label_column, {_choices(sheet)}")
        return names.index(plain(chosen))
    if not sheet.is_from_tool and (place := sheet.place("label")) < len(names):
        return place
    candidates = {names[place]: place for place in _candidates(sheet)}
    preferred = (*HEADINGS["label"], *["name"] * ("startseconds" in names), "speciescode")
    if name := next((name for name in preferred if name in candidates), ""):
        return sheet.place(name)
    places = [place for name, place in candidates.items() if name not in REMARKS] or list(candidates.values())
    if len(places) > 1:
        raise InputError(
            f"several columns could hold the labels: set input.label_column, and {_choices(sheet)}"
        )
    return places[0] if places else len(names)


def _candidates(sheet: Sheet) -> list[int]:
    """The columns that have something in them other than measurements."""
    numbered = {"annotation"} if "notatedpath" in sheet.names else set()  # crowsetta counts its files there.
    places = [
        place
        for place, (name, heading) in enumerate(zip(sheet.names, sheet.headings, strict=True))
        if name not in NEVER_LABELS | numbered and not MEASURE.search(heading)
    ]
    values = {place: set[str]() for place in places}
    for cells in sheet:
        for place in places:
            values[place].add(cells[place].strip().lower())
    return [place for place in places if _may_be_labels(sheet.names[place], values[place] - {""})]


def _may_be_labels(name: str, values: set[str]) -> bool:
    if name in (*HEADINGS["label"], "name"):
        return bool(values)
    filled = values - set(BLANKS)
    return bool(filled) and not (all(map(NUMBER.fullmatch, filled)) and not all(map(str.isdecimal, filled)))


def _choices(sheet: Sheet) -> str:
    headings = [sheet.headings[place] for place in _candidates(sheet)] or sheet.headings
    return f"choose from {', '.join(headings)}"


def recording_place(sheet: Sheet) -> int | None:
    """Raven's times run on from file to file, so its names are of use only with times within the files."""
    if "begintimes" in sheet.names and "fileoffsets" not in sheet.names:
        return None
    wanted = OF_RECORDINGS + OF_BIRDNETS_RECORDINGS * ("commonname" in sheet.names)
    return next((sheet.names.index(name) for name in wanted if name in sheet.names), None)
