"""Settings of the tone, music and MIDI segmenters."""

from typing import Annotated, Literal

from pydantic import Field

from echoic.config.section import Section

PAPER_FREQUENCIES = tuple(222 * (2000 / 222) ** (step / 19) for step in range(20))
"""The tone pool of Harrison, Bianco, Chait and Pearce (2020)."""


class ToneSettings(Section):
    frequencies: tuple[Annotated[float, Field(gt=0)], ...] = Field(default=PAPER_FREQUENCIES, max_length=1000)
    """The pool in hertz; by default 20 steps from 222 to 2000. A tone's label is its place here, from 0."""
    tolerance_cents: float = Field(default=25.0, gt=0, le=600)
    """A tone further than this from every known frequency gets a new label, such as `1234Hz`."""
    silence_db: float = Field(default=-80.0, le=0)
    """Nothing quieter than this, in dB of full scale, is a tone."""


class MusicSettings(Section):
    tuning_hz: float = Field(default=440.0, ge=300, le=600)
    """The frequency of the A above middle C. A note's label is the nearest MIDI note number."""
    lowest_hz: float = Field(default=55.0, ge=25, le=1000)
    """The lowest note to expect. The pitch window is two of its periods, so a higher value is quicker."""
    shortest_note: float = Field(default=0.06, ge=0.02, le=1)
    """Seconds that a pitch must hold to be a note."""
    settle: float = Field(default=0.3, ge=0.02, le=5)
    """A note is named when it ends, or after this many seconds."""
    silence_db: float = Field(default=-70.0, le=0)
    """Nothing quieter than this, in dB of full scale, is a note."""


class MidiSettings(Section):
    chord_window: float = Field(default=0.03, ge=0, le=1)
    """Notes that start within this many seconds of the first are one sound. With 0, each note is one."""
    polyphony: Literal["top", "chords"] = "top"
    """A sound's label: the `top` note of those that start together, or the chord of all that then sound."""
    channel: int | None = Field(default=None, ge=1, le=16)
    """The only channel to listen to, from 1. Unset, all are."""
    percussion: bool = False
    """Whether to listen to channel 10, which General MIDI gives to the drums."""
