"""The frames that the learned ear hears: log power in evenly spaced bands, the same at any sample rate."""

import numpy as np

from echoic.compiled import Samples, vector_kernel
from echoic.models.ear.network import WIDTH
from echoic.models.vector_math import log2
from echoic.stream.segment.birdsong.band import Band

HOPS_PER_WINDOW = 4
FAINTEST = 1e-6
"""A soft floor on a band's power, as a share of the mean power in the singer's syllables."""
CENTRE, SCALE = -7.0, 0.15
"""In doublings of power. They bring the network's inputs near a mean of 0 and a deviation of 1."""
LANES = 16


def window_length(window_s: float, rate: float) -> int:
    return 2 * max(2, round(window_s * rate / 2))


def filter_bank(band: Band, window_s: float, rate: float) -> Samples:
    """Hann-windowed cosines and sines about the window's centre: only the later half, padded with zeros."""
    length = window_length(window_s, rate)
    steps = np.arange(length // 2) + 0.5
    hann = np.cos(np.pi * steps / length) ** 2
    angles = 2 * np.pi * np.outer(np.linspace(*band, WIDTH) / rate, steps)
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=1) * hann / hann.sum()
    waves[:, 0] -= waves[:, 0].sum(axis=1, keepdims=True) * hann / hann.sum()  # Deaf to a DC offset.
    return np.pad(waves, ((0, 0), (0, 0), (0, -len(steps) % LANES))).astype(np.float32)


@vector_kernel
def band_powers(window: Samples, bank: Samples, folded: Samples, powers: Samples) -> None:
    """`folded` is room of the shape of one of the bank's bands, and starts as zeros."""
    half = len(window) // 2
    later = window[half:]
    for step in range(half):
        earlier = window[np.uint64(half - 1 - step)]
        folded[0, step], folded[1, step] = later[step] + earlier, later[step] - earlier
    for band in range(0, WIDTH, 2):  # Two at once share their loads.
        real = imaginary = next_real = next_imaginary = np.float32(0)
        for step in range(bank.shape[2]):
            real += bank[band, 0, step] * folded[0, step]
            imaginary += bank[band, 1, step] * folded[1, step]
            next_real += bank[band + 1, 0, step] * folded[0, step]
            next_imaginary += bank[band + 1, 1, step] * folded[1, step]
        powers[band] = real * real + imaginary * imaginary
        powers[band + 1] = next_real * next_real + next_imaginary * next_imaginary


@vector_kernel
def compress(powers: Samples, gains: Samples) -> None:
    """Turns powers into the network's inputs."""
    for band in range(WIDTH):
        powers[band] = SCALE * (log2(np.float64(powers[band]) * gains[band] + FAINTEST) - CENTRE)
