"""Settings of the birdsong segmenter."""

from typing import Self

from pydantic import Field, model_validator

from echoic.config.section import Section

FEATURE_SETTINGS = ("low_hz", "high_hz", "window_s")
"""A syllable's vector means another thing if one of these changes."""


class BirdsongSettings(Section):
    """How song is cut into syllables and described. The defaults suit Bengalese and zebra finches."""

    low_hz: float = Field(default=500.0, ge=10.0, le=190_000.0)
    """The bottom of the band that is listened to."""
    high_hz: float | None = Field(default=None, ge=20.0, le=192_000.0)
    """The top of the band. Unset, it is 7.2 kHz or as much of that as the sample rate carries."""
    smoothing_s: float = Field(default=0.004, ge=0.0005, le=0.1)
    """The level is the mean power over this long."""
    margin_deviations: float = Field(default=4.0, ge=1.0, le=50.0)
    """A sound stands this many of the noise's own standard deviations above the noise floor."""
    depth_db: float = Field(default=40.0, ge=6.0, le=120.0)
    """A sound also ends when it falls this far below its own peak, so echoes do not join syllables."""
    shortest_gap_s: float = Field(default=0.006, ge=0.0, le=1.0)
    """A syllable ends after this much quiet. Shorter dips belong to it."""
    lead_in_gap_s: float = Field(default=0.006, ge=0.0, le=1.0)
    """The same, while the sound is still too short to be a syllable: it decides what leads one in."""
    longest_click_s: float = Field(default=0.0, ge=0.0, le=1.0)
    """A sound this short never leads a syllable in."""
    shortest_syllable_s: float = Field(default=0.02, ge=0.0, le=1.0)
    """A shorter sound is rejected as noise, unless it is loud and tonal."""
    shortest_whistle_s: float = Field(default=0.008, ge=0.0, le=1.0)
    """A loud, tonal sound need only be this long, as in a canary's trills."""
    echo_depth_db: float = Field(default=9.0, ge=0.0, le=60.0)
    """In a place that rings, what stays this far under the fading peak is its echo. 0 turns this off."""
    trim_edges: bool = True
    """Whether to part a faint lead-in from its syllable, and keep a syllable that the input starts in."""
    longest_syllable_s: float = Field(default=1.0, ge=0.01, le=10.0)
    """A sound that lasts this long is closed, rejected as noise, and becomes the new noise floor."""
    onset_shift_s: float = Field(default=0.0, ge=-0.05, le=0.05)
    """Added to every onset, to match where an annotation puts them. It never passes `decided`."""
    window_s: float = Field(default=0.008, ge=0.0005, le=0.1)
    """The length of the windows whose spectra describe a syllable."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.high_hz is not None and self.high_hz <= self.low_hz:
            raise ValueError("high_hz must be above low_hz")
        if self.longest_syllable_s <= self.shortest_syllable_s:
            raise ValueError("longest_syllable_s must be above shortest_syllable_s")
        return self
