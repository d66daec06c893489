"""Runs the detectors' kernels, which a stream reaches only after hundreds of sounds."""

import numpy as np

from echoic.detectors.mann_whitney import MannWhitney
from echoic.detectors.regime.observations import SPECTRUM_POINTS, Demand, Observation
from echoic.detectors.regime.runs import LONGEST_RUN
from echoic.detectors.regime.song.exemplars import Exemplars
from echoic.detectors.regime.song.yardsticks import RENDITIONS, PitchYardstick
from echoic.detectors.regime.transitions import TransitionWatch


def load_kernels() -> None:
    test = MannWhitney()
    test.scan([0.0])
    test.update(0.0)
    sound = Observation("a", "a", 0.0, {}, vector=np.zeros(2))
    Exemplars([sound]).own_distances()
    pitch, transitions = PitchYardstick(), TransitionWatch(0.5)
    for _ in range(RENDITIONS + 1):
        pitch.shift("a", np.zeros(SPECTRUM_POINTS))
    for number in range(LONGEST_RUN):
        transitions.update(number, sound, Demand(1e6, 0))
