"""Blocks of spaced tones: oddball, roving and local-global."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import soundfile

from echoic.errors import OutputError, SettingsError
from echoic.formats.cells import write_table
from echoic.formats.writing import drafted
from echoic.offline.experiments.stimuli import random_symbols, render_tones
from echoic.offline.experiments.synth import MOST_HOURS

HABITUATION, FEWEST_BETWEEN, GROUP, GROUP_PAUSE = 10, 2, 5, (1.35, 1.65)
TRAINS, QUIETER_DB, EARLIER = (3, 11), -6.0, 0.2


class Tone(NamedTuple):
    onset: float
    duration: float
    symbol: int
    gain_db: float
    role: str
    """One that is `omitted` is not played."""


class Design(NamedTuple):
    length: int
    duration: float
    interval: float
    share: float
    pool: int


def _deviants(design: Design, rng: np.random.Generator) -> list[bool]:
    """None comes early in the block, or soon after another."""
    wanted = round(design.share * design.length)
    if (room := design.length - HABITUATION - FEWEST_BETWEEN * wanted) < wanted:
        raise SettingsError("that many deviants do not fit: lower --share, or raise --count")
    places = set(
        HABITUATION + np.sort(rng.choice(room, wanted, replace=False)) + FEWEST_BETWEEN * np.arange(wanted)
    )
    return [place in places for place in range(design.length)]


def oddball(design: Design, deviant: str, rng: np.random.Generator) -> list[Tone]:
    tones, onset, standard = [], 0.0, design.pool // 2 - 1
    for is_odd in _deviants(design, rng):
        how = deviant if is_odd else ""
        onset += design.interval * (1 - EARLIER * (how == "timing"))
        role = "omitted" if how == "omission" else "deviant" if is_odd else "standard"
        duration = design.duration / (2 if how == "duration" else 1)
        tones.append(
            Tone(onset, duration, standard + (how == "frequency"), QUIETER_DB * (how == "level"), role)
        )
    return tones


def roving(design: Design, rng: np.random.Generator) -> list[Tone]:
    symbols = np.repeat(
        random_symbols(design.length, rng, design.pool), rng.integers(TRAINS[0], TRAINS[1] + 1, design.length)
    )
    return [
        Tone(
            (place + 1) * design.interval,
            design.duration,
            symbol,
            0.0,
            "deviant" if place and symbol != symbols[place - 1] else "standard",
        )
        for place, symbol in enumerate(symbols[: design.length].tolist())
    ]


def local_global(design: Design, rng: np.random.Generator) -> list[Tone]:
    """Groups of xxxxY, and rare ones of xxxxx, as in Bekinschtein et al. (2009)."""
    tones, start, standard = [], design.interval, design.pool // 2 - 1
    for is_rare in _deviants(design, rng):
        for place in range(GROUP):
            role = "standard" if place < GROUP - 1 else "global deviant" if is_rare else "local deviant"
            tones.append(
                Tone(
                    start + place * design.interval,
                    design.duration,
                    standard + (role == "local deviant"),
                    0.0,
                    role,
                )
            )
        start = tones[-1].onset + design.duration + rng.uniform(*GROUP_PAUSE)
    return tones


def write_block(path: Path, tones: Sequence[Tone], frequencies: Sequence[float], rate: int) -> Path:
    """Returns the path of its table, in which an omitted tone has the label `-`."""
    if path.suffix.lower() not in (".wav", ".flac"):
        raise OutputError(f"cannot write {path}: name it .wav or .flac")
    if max(frequencies[tone.symbol] for tone in tones) >= rate / 2 or tones[-1].onset > MOST_HOURS * 3600:
        raise SettingsError(
            f"that is too high for {rate} samples a second, or longer than {MOST_HOURS} hours"
        )
    rows = []
    with drafted(path) as draft, drafted(table := path.with_suffix(".csv")) as table_draft:
        with soundfile.SoundFile(draft, "w", rate, 1, "PCM_16") as sound:
            for onset, duration, symbol, gain_db, role in tones:
                first, amplitude = round(onset * rate), 0.3 * 10 ** (gain_db / 20) * (role != "omitted")
                sound.write(np.zeros(max(0, first - sound.frames)))
                sound.write(render_tones([frequencies[symbol]], duration, rate, amplitude=amplitude))
                times = (f"{first / rate + part:.6f}" for part in (0, duration))
                rows.append(
                    (
                        1,
                        *times,
                        "-" if role == "omitted" else symbol,
                        f"{frequencies[symbol]:.3f}",
                        gain_db,
                        role,
                    )
                )
            sound.write(np.zeros(2 * rate))
        with table_draft.open("w", newline="") as file:
            write_table(
                file, ("trial", "onset_s", "offset_s", "label", "frequency_hz", "gain_db", "role"), rows
            )
    return table
