"""A live stream's rules. A change by command is kept on disk until the settings' own rule is edited."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from echoic import commands
from echoic.config.closed_loop import Rule
from echoic.config.load import changed_rule
from echoic.config.settings import MOST_RULES, Settings
from echoic.errors import InputError, OutputError, SettingsError
from echoic.formats.writing import drafted
from echoic.stream.state.folder import set_aside

FILE, FORMAT = "rules.json", 1

Rules = Mapping[str, Rule]
Reread = Callable[[], Settings]

log = logging.getLogger(__name__)


class _Change(msgspec.Struct):
    given: dict[str, Any] | None
    """The rule as the settings had it."""
    now: dict[str, Any] | None


class _Stored(msgspec.Struct):
    format: int
    changes: dict[str, _Change] = {}
    among: list[str] = []
    """The settings' rules. One that a command made belongs to no other experiment on the stream."""


def as_keys(rule: Rule | None) -> dict[str, Any] | None:
    return rule.model_dump(mode="json", exclude_defaults=True) if rule else None


def differing(before: Rules, after: Rules) -> list[str]:
    return [name for name in {**before, **after} if as_keys(before.get(name)) != as_keys(after.get(name))]


class RuleBook:
    def __init__(self, given: Settings, folder: Path, reread: Reread | None) -> None:
        self._given, self._path, self._reread = given, folder / FILE, reread
        self.rules: Rules = given.rules
        if self._path.exists():
            self._resume()
        self._is_ready = bool(self.rules)

    def _resume(self) -> None:
        rules = dict[str, Rule | None](self.rules)
        try:
            stored = msgspec.json.decode(self._path.read_bytes(), type=_Stored)
            if stored.format > FORMAT:
                raise InputError(f"{self._path} is from a later release: upgrade echoic")
            is_same_set = stored.among == sorted(self._given.rules) != []
            for name, change in stored.changes.items():
                if change.given == as_keys(rules.get(name)) and (change.given is not None or is_same_set):
                    rules[name] = None if change.now is None else changed_rule(name, None, change.now)
        except (msgspec.DecodeError, UnicodeError, SettingsError):
            log.warning("changes to the rules cannot be read, and are kept as %s", set_aside(self._path))
            return
        self.rules = {name: rule for name, rule in rules.items() if rule}
        if names := differing(self._given.rules, self.rules):
            log.warning(
                "a command has changed %s: send `reload`, or delete %s, to undo that",
                ", ".join(names),
                self._path,
            )

    def asked_by(self, command: commands.Rule | commands.Reload) -> Rules:
        """All the rules as they would be."""
        if not self._is_ready:
            raise SettingsError(
                "the stream began with no rules, so nothing is ready for one: restart with it"
            )
        if isinstance(command, commands.Reload):
            return self._from_file()
        name, rules = command.rule, dict(self.rules)
        if name not in rules and (command.remove or len(rules) == MOST_RULES):
            raise SettingsError(f"there is no rule {name}: choose from {', '.join(rules)}")
        if command.remove:
            del rules[name]
            return rules
        known = {None, *(one.file for rule in rules.values() for one in rule.stimuli)}
        if name not in rules and not {"label", "after", "on"} & command.set.keys():  # It may be a slip.
            raise SettingsError(
                f"there is no rule {name}: choose from {', '.join(rules)}, or give a new one a label"
            )
        rules[name] = changed_rule(name, rules.get(name), command.set)
        if any(stimulus.file not in known for stimulus in rules[name].stimuli):
            raise SettingsError("a command cannot open a new file: name it in the settings, and reload")
        return rules

    def _from_file(self) -> Rules:
        if self._reread is None:
            raise SettingsError("there is no settings file to reload")
        settings = self._reread()
        if others := [
            key
            for key, value in settings.model_dump(exclude={"rules"}).items()
            if value != self._given.model_dump()[key]
        ]:
            raise SettingsError(f"only rules can be reloaded, and {', '.join(others)} changed too: restart")
        return settings.rules

    def keep(self, rules: Rules, *, is_reloaded: bool) -> None:
        self.rules = rules
        if is_reloaded:
            self._given = self._given.model_copy(update={"rules": rules})
        given = self._given.rules
        changes = {
            name: _Change(as_keys(given.get(name)), as_keys(rules.get(name)))
            for name in differing(given, rules)
        }
        try:
            with drafted(self._path, replace=True) as draft:
                draft.write_bytes(msgspec.json.encode(_Stored(FORMAT, changes, sorted(given))))
        except OutputError as error:
            raise OutputError(f"done, but it will not outlast a restart: {error}") from None
