"""Settings of early decisions, trigger rules and their actions."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PositiveFloat, field_validator, model_validator

from echoic.config.change import FEATURES
from echoic.config.section import Section


class EarlySettings(Section):
    enabled: bool = True
    """Whether a fitted model labels syllables while they sound."""
    confidence: float = Field(default=0.98, gt=0, le=1)
    """A label goes out as soon as it is this probable."""
    deadline: float = Field(default=0.045, gt=0, le=1)
    """Seconds after the onset from which, within the bird's own song, a likely label will do."""


class Stimulus(Section):
    """A file, a tone, or if neither is given white noise."""

    file: Path | None = None
    """A recording of up to 60 s. Its first channel is played, and it is resampled on loading."""
    frequency_hz: float | None = Field(default=None, gt=0)
    """The tone's frequency."""
    duration: float = Field(default=0.04, gt=0, le=60)
    """Seconds of noise or tone."""
    level_db: float = Field(default=-30.0, le=0)
    """The peak, in dB of full scale."""
    ramp: float = Field(default=0.002, ge=0, le=1)
    """Seconds of raised-cosine ramp at each end."""

    @model_validator(mode="after")
    def _is_one_sound(self) -> Self:
        if self.file and self.frequency_hz:
            raise ValueError("give a file, or a frequency_hz for a tone, or neither for noise")
        return self


KNOWN_LATE = ("surprise", "duration")
ANCHOR = "^"


class Condition(Section):
    feature: str | None = None
    """A feature to compare, such as `frequency_hz`; or `surprise`, the noise-free information content."""
    at: float = Field(default=0.02, gt=0, le=0.5)
    """On `early`, the feature is measured over the 12 ms before this many seconds into the syllable."""
    above: float | None = None
    """The feature must exceed this."""
    below: float | None = None
    """The feature must be under this."""
    above_percentile: float | None = Field(default=None, ge=0, le=100)
    """The feature must exceed this percentile of this rule's last 200 values. The first 20 only learn."""
    below_percentile: float | None = Field(default=None, ge=0, le=100)
    """The feature must be under this percentile of them."""
    band_hz: tuple[PositiveFloat, PositiveFloat] | None = None
    """Where to seek the fundamental at `at`. Unset, it is within a fifth of the model's for that syllable."""
    harmonic: int | None = Field(default=None, ge=1, le=32)
    """Measure this harmonic alone, and divide by its number. Unset, all count."""

    @model_validator(mode="after")
    def _can_hold(self) -> Self:
        limits = (self.above, self.below, self.above_percentile, self.below_percentile)
        if (self.feature is None) != all(limit is None for limit in limits):
            raise ValueError("a feature needs above, below or a percentile, and those need a feature")
        if self.feature not in (None, "surprise", *FEATURES):
            raise ValueError(
                f"no event has the feature {self.feature}: choose surprise, {', '.join(FEATURES)}"
            )
        for least, most in ((self.above, self.below), (self.above_percentile, self.below_percentile)):
            if least is not None and most is not None and least >= most:
                raise ValueError(
                    f"nothing is above {least:g} and below {most:g}: swap them, or write two rules"
                )
        if (self.band_hz or self.harmonic) and self.feature != "frequency_hz":
            raise ValueError("band_hz and harmonic are for the feature frequency_hz")
        if self.band_hz and self.band_hz[0] * 1.02 > self.band_hz[1]:
            raise ValueError("band_hz is its lower edge and then its upper, at least 2% apart")
        return self

    @property
    def is_known_early(self) -> bool:
        return self.feature not in KNOWN_LATE


def span_of_hours(text: str) -> tuple[int, int]:
    """In minutes since midnight. It may run over midnight."""
    clock = r"\s*([01]?\d|2[0-4])(?::([0-5]\d))?\s*"
    if match := re.fullmatch(f"{clock}[-\N{EN DASH}]{clock}", text):
        start, end = (60 * int(match[group]) + int(match[group + 1] or 0) for group in (1, 3))
        if start != end and max(start, end) <= 24 * 60:
            return start, end
    raise ValueError('write them as "07:00-12:30"')


class Rule(Condition):
    on: Literal["early", "surprise", "change", "omission"] | None = None
    """The event to judge. Unset, it is `early` where such events exist and suffice, else `surprise`."""
    label: tuple[str, ...] = ()
    """The sound's label, or a list of labels that will do. Unset or `*`, any but `-`."""
    after: tuple[str, ...] = Field(default=(), max_length=64)
    """The labels just before it in the bout: `"ab"` or `["a", "b"]`. `*` is any one, `a|b` either, `b+` one
    or more, and a first `^` the bout's start."""
    within: Literal["song", "any"] = "song"
    """For birdsong audio: `any` lets the rule fire on calls and on a bout's first sound too."""
    also: tuple[Condition, ...] = Field(default=(), max_length=16)
    """More conditions that must hold too, such as `[{ feature = "level_db", above = -40 }]`."""
    hours: tuple[str, ...] = ()
    """When it may fire, such as `"07:00-12:30"` or a list of those, in `input.time_zone`. Unset, always."""
    signal: str | None = None
    """On `change`, the signal that must have changed."""
    delay: float = Field(default=0.0, ge=0, le=60)
    """Seconds from the decision to the actions."""
    refractory: float = Field(default=0.0, ge=0)
    """Seconds after firing in which the rule does not fire again."""
    max_per_minute: int = Field(default=300, ge=1, le=100_000)
    """The rule fires at most this often in any minute."""
    catch: float = Field(default=0.0, ge=0, le=1)
    """The share of firings that are catch trials, with no action. They follow from `seed`."""
    play: Stimulus | None = None
    """Action: a sound on the duplex stream."""
    play_one_of: tuple[Stimulus, ...] = Field(default=(), max_length=100)
    """Action: one of these sounds, each written as `play` is. The draws follow from `seed`."""
    mqtt_topic: Annotated[str, Field(pattern=r"^[^#+$\x00-\x1f][^#+\x00-\x1f]{0,999}$")] | None = None
    """Action: publish on this topic."""
    mqtt_payload: str | None = Field(default=None, max_length=65_536)
    """What to publish there. Unset, it is the trigger event."""
    lsl_marker: str | None = Field(default=None, min_length=1)
    """Action: send this on the LSL marker stream."""
    serial_byte: int | None = Field(default=None, ge=0, le=255)
    """Action: write this to `actions.serial_port`."""
    midi_note: int | None = Field(default=None, ge=0, le=127)
    """Action: play this note on `actions.midi_port`."""

    @field_validator("label", mode="before")
    @classmethod
    def _as_choices(cls, label: object) -> object:
        choices = label if isinstance(label, list | tuple) else str(label).split("|")
        return [] if "*" in choices else [str(choice) for choice in choices]

    @field_validator("after", mode="before")
    @classmethod
    def _as_labels(cls, after: object) -> object:
        if not isinstance(after, str):
            return [str(label) for label in after] if isinstance(after, list | tuple) else [str(after)]
        if after.isdecimal() and len(after) > 1:
            raise ValueError(f'"{after}" could be one label or several: write a list, such as ["{after}"]')
        return after.split() if " " in after or "|" in after else re.findall(r"(?s).\+?", after)

    @field_validator("hours", mode="before")
    @classmethod
    def _as_spans(cls, hours: object) -> object:
        spans = [str(span) for span in hours] if isinstance(hours, list | tuple) else str(hours).split(",")
        return [span for span in spans if span_of_hours(span)]

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return (self, *self.also) if self.feature else self.also

    @property
    def first_feature(self) -> str | None:
        return self.conditions[0].feature if self.conditions else None

    @property
    def stimuli(self) -> tuple[Stimulus, ...]:
        return (self.play,) if self.play else self.play_one_of

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for condition in self.conditions:
            if not condition.feature:
                raise ValueError("each condition in also needs a feature")
            if self.on == "early" and not condition.is_known_early:
                raise ValueError(f"{condition.feature} is not known early: use on = surprise")
        if ANCHOR in self.after[1:] or f"{ANCHOR}+" in self.after:
            raise ValueError(f"{ANCHOR} is the bout's start, so in after it stands first, and alone")
        if self.play and self.play_one_of:
            raise ValueError("give play or play_one_of, not both")
        if self.on == "change" and (self.label or self.after or self.conditions):
            raise ValueError("a rule on change takes only a signal")
        if self.on == "omission" and (self.label or self.conditions):
            raise ValueError("a rule on omission takes only after")
        if self.signal and self.on != "change":
            raise ValueError("signal needs on = change")
        return self


class ActionSettings(Section):
    late: float = Field(default=0.05, gt=0)
    """An action that would come this many seconds after it is due is dropped and logged."""
    loudest_db: float = Field(default=-12.0, le=0)
    """The level cap: a stimulus with a higher peak is refused."""
    output: str | None = None
    """The sound output. Unset, it is the input's device if that has outputs, or else the default."""
    output_channel: int = Field(default=1, ge=1, le=256)
    """The channel to play on, from 1."""
    echo: float = Field(default=0.05, ge=0, le=10)
    """Seconds after a stimulus, beyond the card's own latency, in which the microphone may still hear it."""
    hears_playback: bool = True
    """Whether the input can hear the output, so that sounds during playback must be masked."""
    serial_port: str | None = None
    """The trigger box, such as `/dev/ttyUSB0` or `COM3`."""
    serial_baud: int = Field(default=115_200, ge=50, le=10_000_000)
    """Its speed."""
    serial_pulse: float = Field(default=0.0, ge=0, le=10)
    """If not 0, a zero byte follows after this many seconds, for boxes that hold their lines."""
    midi_port: str | None = None
    """Part of a MIDI output's name, or `virtual`."""
    midi_duration: float = Field(default=0.1, gt=0, le=60)
    """Seconds that a MIDI note lasts."""
