"""Lay a preset, a TOML file and single overrides over each other, and check the result."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from echoic.config.advice import explain
from echoic.config.closed_loop import Rule
from echoic.config.presets import PAPER_MODELS, PRESETS
from echoic.config.settings import Settings
from echoic.errors import SettingsError

LARGEST_FILE = 1_000_000
MOST_STREAMS = 256
PATH_KEYS = ("model", "state", "file", "jsonl", "ca_file", "password_file", "folder")
NAMED_BY_USERS = ("rules", "streams")


def load_settings(
    preset: str | None = None,
    file: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    fallback: str | None = None,
) -> Settings:
    """The settings of a preset, changed by a TOML file and then by overrides such as `{"ppm.noise": 0}`.

    If the file has a table for the stream under `streams`, that applies too; if it has several, name one.
    `fallback` is the preset if none is named.
    """
    return _Layers.of(file, overrides).settings(preset, fallback)


def load_streams(
    preset: str | None = None,
    file: str | Path | None = None,
    overrides: Mapping[str, Any] | None = None,
    fallback: str | None = None,
) -> list[Settings]:
    """The settings of every stream in the file; or of one, if it lists none or the overrides name one."""
    layers = _Layers.of(file, overrides)
    if "stream" in layers.changes or not layers.streams:
        return [layers.settings(preset, fallback)]
    streams = []
    for name in layers.streams:
        try:
            streams.append(
                layers._replace(changes=layers.changes | {"stream": name}).settings(preset, fallback)
            )
        except SettingsError as error:
            raise SettingsError(f"streams.{name}: {error}") from None
    return streams


class _Layers(NamedTuple):
    file: str | Path | None
    shared: dict[str, Any]
    streams: dict[str, Any]
    changes: dict[str, Any]

    @classmethod
    def of(cls, file: str | Path | None, overrides: Mapping[str, Any] | None) -> "_Layers":
        changes: dict[str, Any] = {}
        for dotted, value in (overrides or {}).items():
            for key in reversed(dotted.split(".")):
                value = {key: value}
            changes = _merge(changes, value)
        shared = _read_toml(Path(file)) if file else {}
        return cls(file, shared, _streams(shared), changes)

    def settings(self, preset: str | None, fallback: str | None = None) -> Settings:
        name = str(self.changes.get("stream", self.shared.get("stream", "") if self.streams else ""))
        if len(self.streams) == 1 and not name:
            return self._replace(changes=self.changes | {"stream": next(iter(self.streams))}).settings(
                preset, fallback
            )
        if self.streams and not name:
            raise SettingsError(
                f"{self.file} has several streams: choose from {', '.join(self.streams)}, "
                "with --stream or --set stream=NAME"
            )
        if self.streams and name and name not in self.streams:
            raise SettingsError(f"{self.file} has no stream {name!r}: choose from {', '.join(self.streams)}")
        given = _merge(_merge(self.shared, self.streams.get(name, {})), self.changes)
        return _validated(given, preset, fallback)


def _validated(given: dict[str, Any], preset: str | None, fallback: str | None) -> Settings:
    name = str(preset or given.get("preset", fallback or "")).strip().lower()
    if name not in PRESETS:
        problem = f"there is no preset {name!r}" if name else "no preset is chosen"
        raise SettingsError(f"{problem}: give --preset with one of {', '.join(PRESETS)}")
    named = str(given["ppm"].get("named")) if isinstance(given.get("ppm"), dict) else ""
    defaults, kind = PRESETS[name]
    defaults = dict(defaults) | ({"ppm": PAPER_MODELS[named]} if named in PAPER_MODELS else {})
    try:
        return kind.model_validate(_merge(defaults, given) | {"preset": name})
    except ValidationError as error:
        raise SettingsError("; ".join(explain(fault, kind) for fault in error.errors()[:3])) from None


def changed_rule(name: str, rule: Rule | None, changes: Mapping[str, Any]) -> Rule:
    """A key whose value is None goes back to its default."""
    merged = _merge(rule.model_dump(exclude_unset=True) if rule else {}, changes)
    try:
        return Rule.model_validate({key: value for key, value in merged.items() if value is not None})
    except ValidationError as error:
        faults = error.errors()[:3]
        for fault in faults:
            fault["loc"] = ("rules", name, *fault["loc"])
        raise SettingsError("; ".join(explain(fault, Settings) for fault in faults)) from None


def _streams(given: dict[str, Any]) -> dict[str, Any]:
    """Takes them out of the settings."""
    streams = given.pop("streams", {})
    if not isinstance(streams, dict) or not all(isinstance(table, dict) for table in streams.values()):
        raise SettingsError("write each stream as a table of its own: [streams.NAME]")
    if len(streams) > MOST_STREAMS:
        raise SettingsError(f"there are {len(streams)} streams, and one process takes up to {MOST_STREAMS}")
    return streams


def _anchored(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Paths in a settings file count from its folder."""
    for key, value in table.items():
        for part in value if isinstance(value, list) else [value]:
            if isinstance(part, dict):
                _anchored(part, folder)
        if key in PATH_KEYS and isinstance(value, str) and value != "-":
            # Unlike Path's, this leaves `~bird.npz` as it is.
            table[key] = str(folder / os.path.expanduser(value))  # noqa: PTH111
    return table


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
        return _anchored(_merge({}, tomllib.loads(text)), path.parent)
    except OSError as error:
        raise SettingsError(f"cannot read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text: save it as UTF-8") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "text needs straight quotes and numbers a decimal point"
        raise SettingsError(f"{path} is not valid TOML: {error}; {hint}") from None


def _merge(base: Mapping[str, Any], changes: Mapping[str, Any], names: bool = False) -> dict[str, Any]:
    """Keys may be written in any case, except the `names` that users give."""
    merged = dict(base)
    for written, value in changes.items():
        key = written if names else written.strip().lower().replace("-", "_")
        if isinstance(value, Mapping):
            below = merged.get(key)
            value = _merge(
                below if isinstance(below, Mapping) else {}, value, not names and key in NAMED_BY_USERS
            )
        elif isinstance(value, list):
            value = [_merge({}, part) if isinstance(part, Mapping) else part for part in value]
        merged[key] = value
    return merged
