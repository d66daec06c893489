"""Writes trials of tones as audio or MIDI, with a table of the truth."""

import csv
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from echoic.compiled import Integers
from echoic.errors import OutputError, SettingsError
from echoic.formats.midi import write_midi
from echoic.formats.names import MIDI_SUFFIXES
from echoic.formats.writing import drafted
from echoic.offline.experiments.stimuli import render_tones
from echoic.stream.segment.pitch import hertz, semitones

MOST_HOURS = 6


def write_trials(
    path: Path,
    trials: Sequence[tuple[Integers, int]],
    frequencies: Sequence[float],
    duration: float,
    rate: int,
) -> Path:
    """Each trial is its symbols and the place at which its second part begins. Returns the table's path."""
    table, is_midi = path.with_suffix(".csv"), path.suffix.lower() in MIDI_SUFFIXES
    if not is_midi and path.suffix.lower() not in (".wav", ".flac"):
        raise OutputError(f"cannot write {path}: name it .wav, .flac or .mid")
    if not is_midi and max(frequencies) >= rate / 2:
        raise SettingsError(f"a tone of {max(frequencies):g} Hz cannot be written at {rate} samples a second")
    pause = max(2.0, 20 * duration)  # Long enough to count as a new trial.
    # On whole samples, so that the table is exact.
    lengths = [round((len(symbols) * duration + pause) * rate) / rate for symbols, _ in trials]
    starts = np.cumsum([0.0, *lengths[:-1]])
    if sum(lengths) > MOST_HOURS * 3600:
        raise SettingsError(f"that would last more than {MOST_HOURS} hours: write fewer trials")
    notes = [min(max(round(semitones(frequency)), 0), 127) for frequency in frequencies]
    with drafted(path) as draft, drafted(table) as table_draft:
        with table_draft.open("w", newline="") as file:
            writer = csv.writer(file)
            writer.writerow(("trial", "onset_s", "offset_s", "label", "frequency_hz", "part"))
            for trial, (start, (symbols, second)) in enumerate(zip(starts, trials, strict=True), 1):
                for place, symbol in enumerate(symbols.tolist()):
                    label, pitch = (
                        (notes[symbol], hertz(notes[symbol])) if is_midi else (symbol, frequencies[symbol])
                    )
                    times = (f"{start + step * duration:.6f}" for step in (place, place + 1))
                    writer.writerow((trial, *times, label, f"{pitch:.3f}", 1 + (place >= second)))
        if is_midi:
            write_midi(
                draft,
                [[notes[symbol] for symbol in symbols] for symbols, _ in trials],
                starts.tolist(),
                duration,
            )
            return table
        with soundfile.SoundFile(draft, "w", rate, 1, "PCM_16") as sound:
            for (symbols, _), length in zip(trials, lengths, strict=True):
                tones = render_tones(np.take(frequencies, symbols), duration, rate)
                sound.write(np.pad(tones, (0, round(length * rate) - len(tones))))
        return table
