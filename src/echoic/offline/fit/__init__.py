"""Learns a bird from its recordings."""

from echoic.offline.fit.bird import fit

__all__ = ["fit"]
