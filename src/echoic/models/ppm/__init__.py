"""Classic PPM, which never forgets."""

from echoic.models.ppm.model import PPM

__all__ = ["PPM"]
