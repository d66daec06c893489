"""All the settings of one stream."""

import re
from datetime import tzinfo
from pathlib import Path
from typing import Literal

from dateutil.tz import gettz
from pydantic import Field, SecretStr, field_validator

from echoic.config.birdsong import BirdsongSettings
from echoic.config.change import ChangeSettings
from echoic.config.closed_loop import ActionSettings, EarlySettings, Rule
from echoic.config.hmm import HMMSettings
from echoic.config.outputs import (
    ClipSettings,
    LogSettings,
    MetricsSettings,
    MqttSettings,
    OutputSettings,
    PageSettings,
    RecorderSettings,
)
from echoic.config.section import Section
from echoic.config.segmenters import MidiSettings, MusicSettings, ToneSettings
from echoic.config.time_pattern import as_expression

LOWEST_RATE, HIGHEST_RATE = 8_000, 384_000
MOST_CHANNELS, MOST_RULES = 256, 100
MOST_LABELS, LONGEST_LABEL = 20_000, 200


Channel = int | Literal["mix"] | None


class InputSettings(Section):
    channel: Channel = None
    """The audio channel to listen to, from 1, or `mix` for their mean. Unset, it is the first."""
    label_column: str | None = Field(default=None, min_length=1, coerce_numbers_to_str=True)
    """The heading of the labels in tables and annotations. Unset, it is found where that is clear."""
    tier: str | None = Field(default=None, min_length=1, coerce_numbers_to_str=True)
    """The name of a TextGrid's tier to read, or its number from 1."""
    time_pattern: str | None = Field(default=None, min_length=1, max_length=200)
    """Where the date and time stand in each file's path, such as `%y%m%d_%H%M`."""
    time_zone: str | None = None
    """The zone of recorders' clocks that state none, such as `Europe/Berlin`. Unset, this computer's."""
    rate: int | None = Field(default=None, ge=LOWEST_RATE, le=HIGHEST_RATE)
    """Samples per second. Raw PCM needs it; a device otherwise runs at its own rate."""
    channels: int = Field(default=1, ge=1, le=MOST_CHANNELS)
    """How many channels raw PCM interleaves."""
    format: Literal["s16le", "s32le", "f32le"] = "s16le"
    """The sample format of raw PCM."""
    command: tuple[SecretStr, ...] = ()
    """For the source `command`: a program and its arguments, which writes raw PCM. No shell is involved."""
    stalled_after: float = Field(default=5.0, gt=0)
    """Seconds without raw PCM after which the input is lost, and a `gap` follows."""
    silent_after: float = Field(default=5.0, gt=0)
    """Seconds of digital silence after which the input counts as dead."""

    @property
    def zone(self) -> tzinfo | None:
        """None stands for this computer's."""
        return gettz(self.time_zone) if self.time_zone else None

    @field_validator("channel", mode="before")
    @classmethod
    def _is_a_channel(cls, channel: object) -> object:
        text = str(channel).strip().lower().removesuffix(".0")
        if (
            channel is not None
            and text != "mix"
            and not (text.isdecimal() and 1 <= int(text) <= MOST_CHANNELS)
        ):
            raise ValueError(f"give a number from 1 to {MOST_CHANNELS}, or mix")
        return channel and (text if text == "mix" else int(text))

    @field_validator("time_pattern")
    @classmethod
    def _is_a_pattern(cls, pattern: str | None) -> str | None:
        return pattern and as_expression(pattern) and pattern

    @field_validator("time_zone")
    @classmethod
    def _is_a_zone(cls, zone: str | None) -> str | None:
        if zone is not None and not (re.fullmatch(r"[A-Za-z][\w/:+-]*", zone) and gettz(zone)):
            raise ValueError("give a name such as Europe/Berlin, UTC or UTC+2")
        return zone


Viewpoint = Literal[
    "pitch", "pitch_class", "interval", "contour", "ioi_ratio", "chord", "duration", "level", "timing"
]


class SequenceSettings(Section):
    bout_gap: float = Field(default=1.0, ge=0)
    """A pause longer than this many seconds ends the context and keeps the memory. 0 turns this off."""
    song_gap: float = Field(default=0.3, gt=0)
    """For birdsong: sounds within this many seconds of each other may be song, and others are calls."""
    trial_silence: float = Field(default=0.0, ge=0)
    """A silence longer than this many seconds starts a new trial, as a trial mark does. 0 turns this off."""
    trial_intervals: float = Field(default=10.0, ge=0)
    """That silence must also be longer than this many of the recent intervals between onsets."""
    trial_resets: bool = False
    """Whether a new trial starts the models and the detector afresh. Otherwise it only ends the bout."""
    viewpoints: tuple[Viewpoint, ...] = ()
    """Further views of each sound, such as `interval` or `level`, each with a surprise of its own."""
    omissions: bool = False
    """Whether to send an `omission` when a sound of a steady rhythm fails to come."""
    predictions: bool = False
    """Whether to send a `prediction` of the next label after each sound."""


class FitSettings(Section):
    effort: float = Field(default=1.0, ge=0.05, le=100)
    """Scales the time that `fit` spends on learning to hear a bird. More helps a little in a hard room."""


class LongTermSettings(Section):
    order_bound: int = Field(default=4, ge=0, le=100)
    """The longest context of a corpus's model, which is classic PPM with escape C."""
    bias: float = Field(default=2.0, ge=0, le=16)
    """Each memory weighs its entropy to the power of minus this. 0 weighs them alike."""


class PPMSettings(Section):
    named: Literal["no-decay", "decay", "decay-noise", "buffer-5", "buffer-10", "buffer-15"] | None = None
    """One of the paper's six models, in place of the preset's. Other keys here then change it."""
    decay: bool = True
    """False is classic PPM, which takes the next four keys and `order_bound`."""
    escape: Literal["a", "b", "c", "d", "ax"] = "c"
    """Classic PPM's escape method."""
    shortest_deterministic: bool = True
    """Classic PPM: predict from the shortest context that has had only one continuation."""
    exclusion: bool = True
    """Classic PPM: leave symbols that a longer context predicts out of a shorter one's total."""
    update_exclusion: bool = True
    """Classic PPM: count an n-gram only if no longer one was known."""
    alphabet_size: int = Field(default=20, ge=1, le=MOST_LABELS)
    """How many labels to expect. The alphabet grows when more appear."""
    order_bound: int = Field(default=4, ge=0)
    """The longest context."""
    buffer_length_time: float = Field(default=0.0, ge=0)
    """Seconds that an n-gram can stay in the buffer."""
    buffer_length_items: int = Field(default=0, ge=0)
    """Symbols that the buffer holds."""
    buffer_weight: float = Field(default=1.0, ge=0)
    """An n-gram's weight while in the buffer."""
    only_learn_from_buffer: bool = False
    """Learn only n-grams that fit in the buffer."""
    only_predict_from_buffer: bool = False
    """Use only contexts that fit in the buffer."""
    stm_weight: float = Field(default=1.0, ge=0)
    """The weight at the start of the short-term phase."""
    stm_duration: float = Field(default=0.0, ge=0)
    """Seconds that the short-term phase lasts."""
    ltm_weight: float = Field(default=1.0, ge=0)
    """The weight at the start of the long-term phase."""
    ltm_half_life: float = Field(default=10.0, gt=0)
    """The half-life of long-term memory in seconds."""
    ltm_asymptote: float = Field(default=0.0, ge=0)
    """The weight that long-term memory decays towards."""
    noise: float = Field(default=0.0, ge=0)
    """The standard deviation of retrieval noise."""
    max_contexts: int = Field(default=100_000, ge=100)
    """Past this many contexts the lightest are evicted and counted."""


class Settings(Section):
    """All the settings of one stream. Get them from `load_settings`, which applies the preset."""

    version: Literal[1] = 1
    """The version of the settings format."""
    preset: str
    """Chooses the segmenter for audio and the defaults of everything else."""
    stream: str = Field(default="main", min_length=1, max_length=64)
    """The stream's name, in every event and topic."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """Seeds the retrieval noise."""
    source: str | None = None
    """What a live run listens to, as `--source` takes it."""
    state: Path | None = None
    """The folder for logs, checkpoints and clips. Unset, it is the user's own state folder."""
    model: Path | None = None
    """A model that `echoic fit` made."""
    input: InputSettings = Field(default_factory=InputSettings)
    tones: ToneSettings = Field(default_factory=ToneSettings)
    music: MusicSettings = Field(default_factory=MusicSettings)
    midi: MidiSettings = Field(default_factory=MidiSettings)
    birdsong: BirdsongSettings = Field(default_factory=BirdsongSettings)
    sequence: SequenceSettings = Field(default_factory=SequenceSettings)
    hmm: HMMSettings = Field(default_factory=HMMSettings)
    ppm: PPMSettings = Field(default_factory=PPMSettings)
    long_term: LongTermSettings = Field(default_factory=LongTermSettings)
    change: ChangeSettings = Field(default_factory=ChangeSettings)
    fit: FitSettings = Field(default_factory=FitSettings)
    early: EarlySettings = Field(default_factory=EarlySettings)
    rules: dict[str, Rule] = Field(default_factory=dict, max_length=MOST_RULES)
    """Trigger rules, each under its own name."""
    actions: ActionSettings = Field(default_factory=ActionSettings)
    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    metrics: MetricsSettings = Field(default_factory=MetricsSettings)
    page: PageSettings = Field(default_factory=PageSettings)
    output: OutputSettings = Field(default_factory=OutputSettings)
    log: LogSettings = Field(default_factory=LogSettings)
    clips: ClipSettings = Field(default_factory=ClipSettings)
    recorder: RecorderSettings = Field(default_factory=RecorderSettings)
