"""Long streams of sound made from a few recordings, as folders whose files are heard in order."""

import runpy
import tempfile
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
import soundfile
from scipy.signal import resample_poly

from echoic.formats.annotations import read_annotation
from support.altered_song import stretched
from support.inputs import write_table
from support.shared_data import SHARED

SPEED_DEVIATION, TEMPI = 0.008, (0.98, 1.0, 1.02)
"""From one rendition to the next: of pitch and tempo together, and of tempo alone."""
BATCH, INTERLUDE_SECONDS = 40, 120
"""So many recordings are followed by so long a time of calls and noise."""


@cache
def scenes():
    return runpy.run_path(str(SHARED / "scenes.py"))


@cache
def _recording(path, tempo=1.0):
    samples, rate = soundfile.read(path)
    samples -= samples.mean()
    samples = samples if tempo == 1 else stretched(samples, rate, 1 / tempo)
    return samples.astype(np.float32), rate, read_annotation(path.with_suffix(".csv"))


def rendition(path, rng, pitch=1.0):
    """Samples, their rate and their rows. `pitch` leaves the tempo within half a percent."""
    tempo = round(rng.choice(TEMPI) / pitch, 2)
    samples, rate, rows = _recording(path, tempo)
    steps = round(1000 * pitch * rng.normal(1, SPEED_DEVIATION))
    speed = tempo * steps / 1000
    rows = [(row.onset / speed, row.end / speed, row.label) for row in rows]
    return resample_poly(samples, 1000, steps), rate, rows


def interlude(path, rng, seconds=INTERLUDE_SECONDS):
    """The recording's background, with cage noise and with calls of a kind that was never heard before."""
    song, rate, _ = _recording(path)
    quiet = scenes()["quiet_like"](rng, song, rate)[rate // 10 : -rate // 10]
    samples, level = np.resize(quiet, seconds * rate), scenes()["song_level"]([path])
    time = np.arange(round(rng.uniform(0.05, 0.2) * rate)) / rate
    hertz, glide, start = rng.uniform(600, 2500), rng.uniform(-1, 2), 1.0
    while start < seconds - 1:
        phase = 2 * np.pi * hertz * rng.normal(1, 0.03) * time * (1 + glide * time)
        call = sum(np.sin(k * phase) / k for k in range(1, 5)) * np.hanning(len(time)) ** 0.3
        samples[round(start * rate) :][: len(time)] += level * rng.uniform(0.5, 1.2) * call
        start += time[-1] + (rng.uniform(0.12, 0.6) if rng.random() < 0.6 else rng.exponential(5))
    noise, own_rate = soundfile.read(SHARED / "data/song/cage-noise.flac")
    noise = resample_poly(noise, rate, own_rate)[: len(samples) // 2]
    samples[rng.integers(len(samples) // 2) :][: len(noise)] += noise * 3 * level / np.abs(noise).max()
    return samples, rate, []


def write_stream(folder, paths, syllables, rng, *, scene=None, others=(), pitch=lambda sung: 1.0, calls=True):
    """Adds recordings drawn from `paths` to the folder. Returns how many syllables they have."""
    folder.mkdir(parents=True, exist_ok=True)
    numbers, sung = count(len(list(folder.glob("*.flac")))), 0
    while sung < syllables:
        with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
            dry, heard = Path(scratch), Path(scratch) / ("heard" if scene else "")
            for place in range(BATCH):
                if sung < syllables:
                    take = rendition(paths[rng.integers(len(paths))], rng, pitch(sung))
                    sung += sum(row[2] != "-" for row in take[2])
                    _write(dry / f"{place:03}", *take)
            if calls:
                _write(dry / "calls", *interlude(paths[rng.integers(len(paths))], rng))
            if scene:
                scenes()["render"](scenes()["SCENES"][scene], dry, heard, others, int(rng.integers(2**31)))
            for file in sorted(heard.glob("*.flac")):
                target = file.rename(folder / f"{next(numbers):06}.flac")
                file.with_suffix(".csv").rename(target.with_suffix(".csv"))
    return sung


def _write(stem, samples, rate, rows):
    soundfile.write(stem.with_suffix(".flac"), np.clip(samples, -1, 1), rate, "PCM_16")
    write_table(stem.with_suffix(".csv"), rows)
