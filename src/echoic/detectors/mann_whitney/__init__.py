"""The sequential Mann-Whitney test for a change in level."""

from echoic.detectors.mann_whitney.detector import Change, MannWhitney

__all__ = ["Change", "MannWhitney"]
