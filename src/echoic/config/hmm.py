"""Settings of the online HMM filter."""

from pydantic import Field

from echoic.config.section import Section


class HMMSettings(Section):
    """How the HMM learns as it listens. Memory is counted in sounds, not in seconds."""

    max_states: int = Field(default=128, ge=1, le=1024)
    """The cap on states. At the cap, a new sound replaces the state heard least of late."""
    birth_weight: float = Field(default=1.0, gt=0.0, le=1000.0)
    """How readily a new state is expected, as a count beside those of the known states."""
    novelty: float = Field(default=1.8, ge=1.1, le=100.0)
    """The width of the density of unheard sounds, in within-state standard deviations. Lower splits more."""
    emission_memory: float = Field(default=300.0, ge=10.0, le=1e9)
    """A state's mean and covariance rest on about this many of its latest sounds, so it follows drift."""
    transition_memory: float = Field(default=10_000.0, ge=10.0, le=1e9)
    """Counts of transitions and of each state's use fade over about this many sounds."""
