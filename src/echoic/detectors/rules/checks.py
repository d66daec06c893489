"""Refuses rules that could never fire, as their owner would otherwise find out from an empty log."""

import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from echoic.config.change import ChangeSettings
from echoic.config.closed_loop import ANCHOR, Rule
from echoic.config.settings import SequenceSettings, Settings
from echoic.detectors.regime import observations as signals
from echoic.detectors.rules.matching import choices_of
from echoic.errors import SettingsError

OF_ANY_STREAM = (signals.SEQUENCE, signals.TRANSITIONS, signals.ACOUSTIC, signals.TEMPO, signals.REJECTIONS)
OF_SONG = (
    *(signals.PITCH_SHIFT, signals.SINGER, signals.ROOM, signals.AMOUNT),
    *(signals.PITCH_VARIABILITY, signals.TIMING_VARIABILITY, signals.SOUND_VARIABILITY),
)


class Vocabulary(NamedTuple):
    """What the sounds of a source can have."""

    features: Collection[str]
    label_pattern: str = "(?s).*"
    labels_in_words: str = ""


def labels_named(rule: Rule, known: Collection[str] = ()) -> Iterator[str]:
    steps = (choice for step in rule.after if step not in (ANCHOR, *known) for choice in choices_of(step))
    return (label for label in (*rule.label, *steps) if label != "*")


def check_vocabulary(settings: Settings, vocabulary: Vocabulary) -> None:
    features = ", ".join(sorted(vocabulary.features))
    for feature in settings.change.features.keys() - set(vocabulary.features):
        raise SettingsError(f"change.features names {feature}, but these sounds have only {features}")
    for name, rule in settings.rules.items():
        for feature in {str(one.feature) for one in rule.conditions} - {"surprise", *vocabulary.features}:
            raise SettingsError(f"rules.{name} tests {feature}, but can test only {features}, surprise")
        for label in labels_named(rule):
            if not re.fullmatch(vocabulary.label_pattern, label):
                raise SettingsError(
                    f"rules.{name} names {label!r}, but the labels are {vocabulary.labels_in_words}"
                )


def check_signals(rules: Mapping[str, Rule], change: ChangeSettings, *, is_song: bool) -> None:
    pooled = (*OF_ANY_STREAM, *(OF_SONG if is_song else ()), *change.features)
    choices = pooled if change.method == "pooled" else (signals.INFORMATION,)
    for name, rule in rules.items():
        if rule.signal not in (None, *choices):
            raise SettingsError(
                f"rules.{name} waits for the signal {rule.signal}: choose from {', '.join(choices)}"
            )


def check_omissions(rules: Mapping[str, Rule], sequence: SequenceSettings) -> None:
    for name, rule in rules.items():
        if rule.on == "omission" and not sequence.omissions:
            raise SettingsError(f"rules.{name} waits for omissions: set sequence.omissions = true")


def check_labels(rules: Mapping[str, Rule], known: Collection[str]) -> None:
    for name, rule in rules.items():
        for label in set(labels_named(rule, known)) - set(known):
            raise SettingsError(
                f"rules.{name} names {label!r}, but the model's labels are {', '.join(known)}"
            )


def check_moments(rules: Mapping[str, Rule], longest: Mapping[str, float]) -> None:
    """`longest` is each label's longest rendition, in seconds."""
    for name, rule in rules.items():
        latest = max(
            (one.at for one in rule.conditions if one.is_known_early and rule.on != "surprise"), default=0
        )
        ends = [longest[label] for label in rule.label or longest if label in longest]
        if ends and latest > max(ends):
            raise SettingsError(
                f"rules.{name}.at is {latest:g} s, but the syllable lasts at most {max(ends):.3f} s"
            )
