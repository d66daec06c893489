"""Damaged files of every kind are read or refused."""

import numpy as np
import pytest
import soundfile

from echoic.blocks import Row
from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.formats.annotations import FORMATS, write_annotation
from echoic.formats.files import open_file, recordings
from support.inputs import write_midi

ROWS = [Row(0.25, 0.5, "a"), Row(0.75, 1.0, "b")]
TRAILERS = (
    b"guan\x20\0\0\0Timestamp: 2021-03-01T19:45:00Z\nbext\x5a\1\0\0"
    + bytes(320)
    + b"2021-03-0119:45:00"
    + bytes(8)
)
TEXTS = {
    "all.csv": "label,onset_s,offset_s,notated_path\na,0.5,0.7,x/1.wav\nb,1,2,y/1.wav\n",
    "a.rec": "File created: Fri, Mar 23, 2012, 08:08:15\nrec end = 12305 ms\nADFREQ = 3.2e+04\nChans = 2\n",
}
INSERTS = [
    b"\0",
    b"\xff" * 4,
    b'"',
    b"\t",
    b",",
    b"\n",
    b"9" * 30,
    b"e99",
    b"-",
    b"/",
    b"MTrk",
    b"data",
    b"LIST",
]


def sample(folder, kind):
    if kind in FORMATS:
        return write_annotation(folder / "a.wav", ROWS, 32000, kind, folder)
    if kind in TEXTS:
        (folder / "a.cbin").write_bytes(bytes(400))
        (folder / kind).write_text(TEXTS[kind])
    elif kind == "a.mid":
        write_midi(folder / kind, range(60, 66))
    else:
        soundfile.write(folder / kind, np.random.default_rng(0).uniform(-1, 1, (100, 2)), 32000)
        (folder / kind).write_bytes((folder / kind).read_bytes() + TRAILERS * (kind == "a.wav"))
    return folder / kind


@pytest.mark.parametrize(
    "kind", [*sorted(FORMATS.keys() - {"notmat"}), *TEXTS, "a.mid", "a.wav", "a.rf64", "a.flac", "a.mp3"]
)
def test_no_damage_ends_in_a_traceback(tmp_path, kind, rounds=300):
    rng, whole = np.random.default_rng(0), (path := sample(tmp_path, kind)).read_bytes()
    settings, refused = InputSettings(), 0
    for _ in range(rounds):
        data = bytearray(whole)
        for place in (rng.random(rng.integers(1, 4)) ** 2 * len(data)).astype(int):
            new = rng.bytes(1) if rng.random() < 0.5 else INSERTS[rng.integers(len(INSERTS))]
            data[place : place + rng.choice([0, len(new), len(new), 9999])] = new
        path.write_bytes(data)
        try:
            for part in recordings(tmp_path / "a.cbin" if kind == "a.rec" else path, settings):
                with open_file(part, settings) as file:
                    assert sum(1 for _ in file.blocks()) < 100
        except InputError:
            refused += 1
    assert 0 < refused < rounds
