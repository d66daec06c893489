"""Settings of change detection."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from echoic.config.section import Section

TEXTURES = ("frequency_modulation", "amplitude_modulation", "goodness_of_pitch")
"""Birdsong has these only where a rule or a test asks for one."""
FEATURES = ("duration", "frequency_hz", "level_db", "notes", "pitch", "velocity", "wiener_entropy", *TEXTURES)


class DriftSettings(Section):
    pitch_shift: float = Field(default=0.017, ge=0, le=1)
    """The smallest drift of a bird's pitch from the reference, as a fraction. 0 turns each of these off."""
    tempo: float = Field(default=0.04, ge=0, le=10)
    """The same for its tempo."""
    variability: float = Field(default=0.5, ge=0, le=10)
    """The same for how much pitch, timing or sound differ between renditions within a bout."""
    transitions: float = Field(default=0.25, ge=0, le=1)
    """The smallest drift in the probability that one label follows another."""


class ChangeSettings(Section):
    method: Literal["pooled", "tones", "plain"] = "pooled"
    """`pooled` watches the signals below. `tones` and `plain` are the paper's test on information content."""
    budget: float = Field(default=100_000, ge=100, le=1e12)
    """Sounds between false alarms, for all signals together."""
    budget_days: float | None = Field(default=None, gt=0, le=1e5)
    """If set, it replaces `budget`: days between false alarms, at the stream's own rate of sounds."""
    warm_up: int = Field(default=400, ge=250, le=1_000_000)
    """Sounds that `pooled` hears, at the start and after a change, before it can report."""
    shortest: int = Field(default=0, ge=0, le=1000)
    """Sounds that a change must last. For music it is more than a tune, as each differs from the last."""
    sequence_surprise: float = Field(default=0.05, ge=0)
    """The smallest rise worth reporting, in bits a sound. Here and below, 0 turns the signal off."""
    transitions: float = Field(default=0.15, ge=0, le=1)
    """The smallest change in the probability that one label follows another."""
    acoustic_surprise: float = Field(default=5.0, ge=0)
    """The smallest rise, in bits a sound."""
    tempo: float = Field(default=0.06, ge=0, le=10)
    """The smallest change, as a fraction."""
    pitch_shift: float = Field(default=0.03, ge=0, le=1)
    """The smallest sudden change in a bird's pitch, as a fraction."""
    rejections: float = Field(default=0.2, ge=0, le=1)
    """The smallest rise in the share of sounds within song that are none of the bird's syllables."""
    singer: bool = True
    """Whether to report that another bird is singing."""
    room_db: float = Field(default=6.0, ge=0)
    """The smallest change in the background of a bird's song. Its own level must move 1.5 times that."""
    amount: float = Field(default=0.37, ge=0, le=0.6)
    """A bird that sings less than this share of what is usual for the time of day is reported."""
    drift: DriftSettings = Field(default_factory=DriftSettings)
    features: dict[str, Annotated[float, Field(ge=0)]] = Field(default_factory=dict)
    """Further features to watch, each with its smallest change in its own unit: `{frequency_hz = 50}`."""
    startup: int = Field(default=20, ge=10, le=250)
    """Values that `tones` and `plain` need before they can report."""
    window: int = Field(default=500, ge=30, le=10_000)
    """How many of the latest values `tones` and `plain` look at."""

    @field_validator("features")
    @classmethod
    def _are_features(cls, features: dict[str, float]) -> dict[str, float]:
        for name in features.keys() - set(FEATURES):
            raise ValueError(f"no event has the feature {name}: choose from {', '.join(FEATURES)}")
        return features
