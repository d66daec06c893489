"""Makes a rule's sound, ready to play."""

import numpy as np

from echoic.compiled import Floats, Samples
from echoic.config.closed_loop import Stimulus
from echoic.config.settings import InputSettings
from echoic.errors import InputError, SettingsError
from echoic.formats.files import open_file

LONGEST_FILE = 60.0


def render(stimulus: Stimulus, rate: int, seed: int) -> Samples:
    """With its ramps, and its peak at `level_db`."""
    times = np.arange(max(2, round(stimulus.duration * rate))) / rate
    if stimulus.file:
        wave = _from_file(stimulus, rate)
    elif stimulus.frequency_hz:
        if stimulus.frequency_hz >= rate / 2:
            raise SettingsError(
                f"a tone of {stimulus.frequency_hz:g} Hz cannot be played at {rate} samples a second"
            )
        wave = np.sin(2 * np.pi * stimulus.frequency_hz * times)
    else:
        wave = np.random.default_rng(seed).uniform(-1, 1, len(times))
    edge = np.minimum(np.arange(len(wave)), np.arange(len(wave))[::-1]) + 0.5
    wave = wave * np.sin(np.pi / 2 * np.minimum(1, edge / max(stimulus.ramp * rate, 0.5))) ** 2
    return np.asarray(wave * 10 ** (stimulus.level_db / 20) / np.abs(wave).max(), np.float32)


def _from_file(stimulus: Stimulus, rate: int) -> Floats:
    from scipy.signal import resample_poly

    assert stimulus.file
    with open_file(stimulus.file, InputSettings()) as source:
        if source.origin.kind != "audio":
            raise InputError(f"{stimulus.file} is not a recording, so it cannot be played")
        blocks, room = [], LONGEST_FILE * source.origin.rate
        for block in source.blocks():
            blocks.append(np.asarray(block, np.float64))
            if (room := room - len(block)) < 0:
                raise InputError(f"{stimulus.file} is too long to play: the limit is {LONGEST_FILE:.0f} s")
    wave = np.concatenate(blocks)
    if not (np.isfinite(wave).all() and wave.any()):
        raise InputError(f"{stimulus.file} is silent or holds invalid samples")
    return np.asarray(resample_poly(wave, rate, source.origin.rate))
