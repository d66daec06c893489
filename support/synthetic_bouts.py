"""Bouts of made-up song, as a detector is given them."""

import numpy as np

from echoic.detectors.regime.observations import Observation


def bouts(seed=0, count=60):
    """A bird with introductory notes, a repeat, a branch, and a tempo that varies from bout to bout."""
    rng, takes = np.random.default_rng(seed), []
    for _ in range(count):
        motifs = (
            "ab" + "c" * rng.integers(2, 5) + rng.choice(["de", "f"]) + "g" for _ in range(rng.integers(2, 9))
        )
        song = "i" * rng.integers(2, 8) + "".join(motifs)
        times = np.cumsum(0.1 * rng.normal(1, 0.015) * rng.normal(1, 0.03, len(song)))
        takes.append(
            [
                Observation(label, song[place - 1] if place else None, time, {"level_db": rng.normal(-30, 2)})
                for place, (label, time) in enumerate(zip(song, times, strict=True))
            ]
        )
    return takes
