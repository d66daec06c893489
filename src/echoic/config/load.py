"""Lay a preset, a TOML file and single overrides over each other, and check the result."""

import difflib
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from echoic.config.presets import PRESETS
from echoic.config.settings import Settings
from echoic.errors import SettingsError

LARGEST_FILE = 1_000_000


def load_settings(
    preset: str | None = None,
    file: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    fallback: str | None = None,
) -> Settings:
    """The settings of a preset, changed by a TOML file and then by overrides such as `{"ppm.noise": 0}`."""
    given = _read_toml(Path(file)) if file else {}
    if file and isinstance(given.get("model"), str):
        given["model"] = Path(file).parent / given["model"]
    for dotted, value in (overrides or {}).items():
        for key in reversed(dotted.split(".")):
            value = {key: value}
        given = _merge(given, value)
    name = str(preset or given.get("preset", fallback or "")).strip().lower()
    if name not in PRESETS:
        problem = f"there is no preset {name!r}" if name else "no preset is chosen"
        raise SettingsError(f"{problem}: give --preset with one of {', '.join(PRESETS)}")
    try:
        return Settings.model_validate(_merge(PRESETS[name], given) | {"preset": name})
    except ValidationError as error:
        raise SettingsError("; ".join(map(_explain, error.errors()[:3]))) from None


def parse_assignment(text: str) -> tuple[str, Any]:
    """Split `section.key=value`. Lists and quoted text are read as TOML; the rest is typed by its setting."""
    key, equals, value = (part.strip() for part in text.partition("="))
    if not key or not equals:
        raise SettingsError(f"--set {text}: write it as section.key=value")
    if not value.startswith(("[", "{", '"', "'")):
        return key, value
    try:
        return key, tomllib.loads(f"value = {value}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        raise SettingsError(f"--set {key}: the value is not valid TOML; check brackets and quotes") from None


def _read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(LARGEST_FILE + 1)
        if len(text) > LARGEST_FILE:
            raise SettingsError(f"{path} is too large for a settings file: the limit is 1 MB")
        return _merge({}, tomllib.loads(text))
    except OSError as error:
        raise SettingsError(f"cannot read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "text needs straight quotes and numbers a decimal point"
        raise SettingsError(f"{path} is not valid TOML: {error}; {hint}") from None


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for written, value in changes.items():
        key = written.strip().lower().replace("-", "_")
        if isinstance(value, Mapping):
            below = merged.get(key)
            value = _merge(below if isinstance(below, Mapping) else {}, value)
        merged[key] = value
    return merged


def _explain(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        known = _names(Settings)
        elsewhere = [other for other in known if other.endswith(f".{error['loc'][-1]}")]
        close = elsewhere or difflib.get_close_matches(name, known, n=1)
        advice = f"did you mean {' or '.join(close)}?" if close else "`echoic settings` lists them all"
        return f"unknown setting {name}: {advice}"
    if name == "version":
        return f"the settings have version {error['input']}, which this release cannot read: upgrade echoic"
    if error["type"] == "model_type":
        return f"{name} is a section: set one of its keys, as in {name}.KEY=VALUE"
    quotable = isinstance(error["input"], str | int | float) and not name.startswith("mqtt.")
    found = f" is {error['input']!r}" if quotable else ""
    reason = error["msg"].removeprefix("Value error, ")
    return f"{name}{found}: {reason[0].lower()}{reason[1:]}"


def _names(section: type[BaseModel], prefix: str = "") -> list[str]:
    names = []
    for key, field in section.model_fields.items():
        names.append(prefix + key)
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                names += _names(kind, f"{prefix}{key}.")
    return names
