"""Says in plain words what is wrong with a setting."""

import difflib
from typing import get_args

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from echoic.config.closed_loop import Rule
from echoic.config.settings import Settings


def explain(error: ErrorDetails, settings: type[Settings]) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        in_rule = error["loc"][0] == "rules"
        known = _names(Rule, f"rules.{error['loc'][1]}.") if in_rule else _names(settings)
        elsewhere = [other for other in known if other.endswith(f".{error['loc'][-1]}")]
        close = elsewhere or difflib.get_close_matches(name, known, n=1)
        advice = f"did you mean {' or '.join(close)}?" if close else "`echoic settings` lists them all"
        return f"unknown setting {name}: {advice}"
    if name == "version":
        return f"the settings have version {error['input']}, which this release cannot read: upgrade echoic"
    if error["type"] == "model_type":
        return f"{name} is a section: set one of its keys, as in {name}.KEY=VALUE"
    quotable = isinstance(error["input"], str | int | float) and not name.startswith(
        ("mqtt.", "input.command")
    )
    found = f" is {error['input']!r}" if quotable else ""
    reason = error["msg"].removeprefix("Value error, ")
    return f"{name}{found}: {reason[0].lower()}{reason[1:]}"


def _names(section: type[BaseModel], prefix: str = "") -> list[str]:
    names = []
    for key, field in section.model_fields.items():
        names.append(prefix + key)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel) and kind is not Rule:
                names += _names(kind, f"{prefix}{key}.")
    return names
