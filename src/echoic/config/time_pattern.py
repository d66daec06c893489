"""A user's pattern for the date and time in a file's path, in `strptime`'s codes."""

import re

CODES = {
    "Y": r"\d{4}",
    **dict.fromkeys("ymdHMS", r"\d\d?"),
    "j": r"\d{3}",
    "f": r"\d{1,6}",
    **dict.fromkeys("bB", "[A-Za-z]+"),
    "z": r"(?:Z|[+-]\d\d:?\d\d)",
}


def as_expression(pattern: str) -> re.Pattern[str]:
    """It has a group for each code. Numbers that touch one another must have all their digits."""
    pieces = re.findall(r"%.?|[^%]", pattern, re.DOTALL)
    codes = [piece[1:] for piece in pieces if piece[0] == "%"]
    if set(codes) - set(CODES) or len(set(codes)) < len(codes):
        raise ValueError(f"use each of these at most once: {' '.join(f'%{code}' for code in CODES)}")
    if not all(set(codes) & set(any_of) for any_of in ("Yy", "mbBj", "dj", "H")):
        raise ValueError("it needs a year, month, day and hour, as in %Y-%m-%d_%H%M")
    parts = []
    for before, piece, after in zip(["", *pieces], pieces, [*pieces[1:], ""], strict=False):
        if piece[0] != "%":
            parts.append(".*?" if piece == "*" else re.escape(piece))
        elif piece[1] in "ymdHMS" and (piece == "%y" or "%" in (before[:1], after[:1])):
            parts.append(rf"(?P<{piece[1]}>\d\d)")
        else:
            parts.append(f"(?P<{piece[1]}>{CODES[piece[1]]})")
    return re.compile(r"(?<!\d)" * (pattern[0] == "%") + "".join(parts) + r"(?!\d)" * (pieces[-1][0] == "%"))
