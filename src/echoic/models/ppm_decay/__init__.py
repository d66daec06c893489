"""PPM-Decay: prediction by partial matching with a memory that fades."""

from echoic.models.ppm_decay.model import PPMDecay
from echoic.models.results import Prediction, Predictions

__all__ = ["PPMDecay", "Prediction", "Predictions"]
