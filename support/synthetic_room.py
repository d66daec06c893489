"""A room for synthesised song: an echo, a neighbour and a fan."""

import numpy as np
from scipy.signal import fftconvolve

from support.synthetic_song import sing


def stranger(rate, seconds, seed=0):
    """Another bird, whose syllables are none of `abcd`."""
    rng = np.random.default_rng(seed)
    motifs = (
        sing("xyzzy", rate, noise=0, lead_s=rng.uniform(0.05, 0.3), seed=seed + place).samples
        for place in range(round(2 * seconds) + 1)
    )
    return np.concatenate(list(motifs))[: round(seconds * rate)]


def in_a_room(samples, rate, seed=0):
    """With the neighbour 15 dB down, and a reverberation time of 0.4 s."""
    rng = np.random.default_rng(seed)

    def heard(sound, echo_db):
        response = rng.normal(size=round(0.4 * rate)) * 10 ** (-3 * np.linspace(0, 1, round(0.4 * rate)))
        response *= 10 ** (echo_db / 20) / np.linalg.norm(response)
        response[0] = 1
        return fftconvolve(sound, response / np.linalg.norm(response))[: len(samples)]

    neighbour = heard(stranger(rate, len(samples) / rate + 0.1, seed), 0)
    return (heard(samples, -8) + 0.18 * neighbour + rng.normal(0, 2e-3, len(samples))).astype(np.float32)
