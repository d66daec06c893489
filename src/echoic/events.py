"""The immutable events and their JSON form. Units are seconds, hertz and bits."""

from datetime import datetime
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

NOISE = "-"
"""The label of a sound that was rejected. It stays out of the sequence models."""

Index = Annotated[int, Meta(ge=0, description="The sound's number, from 0, with no holes.")]
Time = Annotated[float, Meta(description="Stream time: seconds since the input began.")]


class Event(Struct, frozen=True, kw_only=True, tag_field="type", tag=str.lower):
    """What every event carries."""

    schema: Literal[1] = 1
    stream: str
    source: Annotated[str, Meta(description="The file or device.")]
    run: Annotated[str, Meta(description="Identifies one start of the program.")]
    seq: Annotated[int, Meta(ge=0, description="Counts a stream's events in a run, with no holes.")]
    decided: Annotated[float, Meta(description="Stream time of the last sample that the event depends on.")]
    utc: Annotated[datetime, Meta(tz=True, description="`decided` in UTC, if that is known.")] | UnsetType = (
        UNSET
    )

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag)


class Onset(Event, frozen=True, kw_only=True):
    """A sound begins. Exactly one `surprise` with the same index follows."""

    index: Index
    onset: Time


class Early(Event, frozen=True, kw_only=True):
    """A syllable's label, while it still sounds. At most one comes for each."""

    index: Index
    onset: Time
    label: str
    confidence: Annotated[
        float, Meta(description="The probability that the sound is this bird's, and of this type.")
    ]


class PPMResult(Struct, frozen=True):
    """How well the sequence model had predicted the label."""

    information_content: float
    information_content_noise_free: float
    entropy: float
    model_order: int
    short_term_information_content: (
        Annotated[float, Meta(description="With a corpus model only.")] | UnsetType
    ) = UNSET
    long_term_information_content: float | UnsetType = UNSET
    entropy_noise_free: Annotated[float, Meta(description="Only with retrieval noise.")] | UnsetType = UNSET

    @property
    def true_entropy(self) -> float:
        """Without retrieval noise, whether the model has any or not."""
        return self.entropy if self.entropy_noise_free is UNSET else self.entropy_noise_free


class ViewpointResult(Struct, frozen=True):
    """The sound as one viewpoint labels it, and how well that was predicted."""

    label: str
    ppm: PPMResult


class HMMResult(Struct, frozen=True):
    """The most probable hidden state, and how well the filter had predicted the sound's features."""

    state: int
    probability: float
    surprise: float
    sequence_surprise: float
    acoustic_surprise: float
    pitch_shift: Annotated[
        float | None, Meta(description="Birdsong: as a fraction of the state's usual pitch.")
    ]


class Surprise(Event, frozen=True, kw_only=True):
    """A tone, note or syllable, as soon as its label is final. A rejected sound has the label `-`."""

    index: Index
    onset: Time
    offset: Annotated[float | None, Meta(description="Null if still sounding, or not known.")]
    label: str
    features: dict[str, float]
    ppm: Annotated[PPMResult | None, Meta(description="Null for a rejected sound.")]
    hmm: Annotated[HMMResult | None, Meta(description="Null for a rejected sound or a table's row.")]
    viewpoints: dict[str, ViewpointResult] | UnsetType = UNSET
    masked: Annotated[bool, Meta(description="Our own playback covered it, so it taught nothing.")] = False


class Offset(Event, frozen=True, kw_only=True):
    """A tone has ended, whose `surprise` went out while it sounded."""

    index: Index
    onset: Time
    offset: Time
    viewpoints: dict[str, ViewpointResult] | UnsetType = UNSET


class Omission(Event, frozen=True, kw_only=True):
    """A sound that was due at `onset` has not come. `index` is that of the last one."""

    index: Index
    onset: Time


class Prediction(Event, frozen=True, kw_only=True):
    """The noise-free probability of each label for the sound after `index`, were it to begin at `onset`."""

    index: Index
    onset: Time
    probabilities: dict[str, float]


class Moved(Struct, frozen=True):
    """A transition's probability, or the signal's mean for one label, on either side of a change."""

    previous: Annotated[str | None, Meta(description="Null at the start of a bout, or if not a transition.")]
    label: str
    before: float
    after: float
    earlier: Annotated[
        tuple[str, ...], Meta(description="The labels before `previous`, if the longer context mattered.")
    ] = ()


Reference = Literal["model", "start", "marked"]
ChangeCause = Literal["stranger", "return", "background", "level", "microphone"]


class Change(Event, frozen=True, kw_only=True):
    """A regime change, detected at sound `index`, that began with sound `change_index`."""

    index: Index
    onset: Time
    change_index: Index
    change_onset: Time
    change_source: Annotated[
        str | None, Meta(description="If the change began in an earlier file, that file.")
    ]
    signal: str
    direction: Literal["up", "down"]
    statistic: float
    threshold: float
    before: Annotated[float, Meta(description="The signal's mean before the change.")]
    after: Annotated[float, Meta(description="The signal's mean since the change.")]
    size: Annotated[float, Meta(description="`after` less `before`.")]
    moved: Annotated[tuple[Moved, ...], Meta(description="The transitions or labels that moved most.")]
    summary: Annotated[str, Meta(description="What happened, in one sentence.")] = ""
    cause: Annotated[ChangeCause | None, Meta(description="Says more of `singer` and `room`.")] = None
    reference: Annotated[Reference | None, Meta(description="For slow drift, what `before` is of.")] = None
    new_labels: tuple[str, ...] = ()
    lost_labels: tuple[str, ...] = ()
    surprise_before: Annotated[
        float | None, Meta(description="The mean of `information_content_noise_free` just before the change.")
    ] = None
    surprise_after: Annotated[float | None, Meta(description="The same since the change.")] = None


class Trigger(Event, frozen=True, kw_only=True):
    """A rule has fired. Whether its actions were carried out is in the log of decisions."""

    index: Index
    onset: Time
    rule: str
    catch: Annotated[bool, Meta(description="A catch trial, which has no action.")]
    label: str | None
    due: Annotated[float, Meta(description="The stream time for the actions: `decided` plus the delay.")]
    reason: str
    feature: str | None = None
    value: Annotated[float | None, Meta(description="The rule's feature, as measured.")] = None
    limit: Annotated[float | None, Meta(description="What that was compared with.")] = None
    stimulus: Annotated[int | None, Meta(description="Which of `play_one_of` was drawn, from 1.")] = None


class Decision(Struct, frozen=True, tag_field="type", tag="decision"):
    """What became of a sound that matched a rule, or of a command. It stands outside `seq`."""

    rule: str | None
    index: int | None
    decided: float
    outcome: str
    reason: str
    action: str | None = None
    run: str = ""
    utc: datetime | None = None
    stream: str | None = None
    source: str | None = None
    onset: float | None = None
    label: str | None = None
    feature: str | None = None
    value: float | None = None
    limit: float | None = None


def decision_on(trigger: Trigger, outcome: str, reason: str, action: str | None = None) -> Decision:
    shared = ("stream", "source", "run", "onset", "label", "feature", "value", "limit")
    facts = {key: getattr(trigger, key) for key in shared}
    return Decision(trigger.rule, trigger.index, trigger.decided, outcome, reason, action, **facts)


BoutCause = Literal["pause", "trial", "gap", "end"]
GapCause = Literal["overflow", "backlog", "device", "silent", "invalid"]


class Bout(Event, frozen=True, kw_only=True):
    """A run of sounds has ended."""

    onset: Time
    offset: Time
    first_index: Index
    last_index: Index
    sounds: Annotated[int, Meta(description="How many sounds it had, not counting rejected ones.")]
    cause: BoutCause
    kind: Annotated[Literal["song", "calls"], Meta(description="Birdsong only.")] | UnsetType = UNSET


class Gap(Event, frozen=True, kw_only=True):
    """Input was lost from `onset` to `offset`."""

    onset: Time
    offset: Time
    cause: GapCause


AnyEvent = Onset | Early | Surprise | Offset | Omission | Prediction | Change | Trigger | Bout | Gap

_encoder = msgspec.json.Encoder()
to_json = _encoder.encode
to_json_lines = _encoder.encode_lines


def from_json(text: bytes | str) -> AnyEvent:
    """The event in one MQTT payload or one line of JSON Lines."""
    event: AnyEvent = msgspec.json.decode(text, type=AnyEvent)
    return event


def json_schema() -> dict[str, Any]:
    """A JSON Schema that every event satisfies."""
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": "echoic event", **msgspec.json.schema(AnyEvent)}
