import struct

import mido
import numpy as np
import pytest

from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.formats.files import open_file
from support.inputs import write_audio, write_midi
from support.shared_data import SHARED, needs_shared


def blocks(path, **settings):
    return list(open_file(path, InputSettings(**settings)).blocks())


def notes(path):
    return [(block.time, block.key) for block in blocks(path) if block.status >> 4 == 9 and block.value]


def test_a_wav_past_four_gigabytes_is_read_to_its_end(tmp_path):
    path = write_audio(tmp_path / "long.wav", np.zeros(1000), 48000, "DOUBLE")
    with path.open("r+b") as file:
        file.seek(2**32, 2)
        file.write(np.float64(0.5).tobytes())
    sizes = [(len(block), block[-1]) for block in open_file(path, InputSettings()).blocks()]
    path.unlink()
    assert (sum(size for size, _ in sizes), sizes[-1][1]) == (2**29 + 1001, 0.5)


def test_midi_times_follow_the_tempo_map_as_in_mido(tmp_path):
    rng = np.random.default_rng(0)
    tempos = [mido.MetaMessage("set_tempo", tempo=int(t), time=300) for t in rng.integers(1e5, 1e6, 20)]
    melody = [mido.Message("note_on", note=int(n), time=int(t)) for n, t in rng.integers(1, 128, (100, 2))]
    file = mido.MidiFile(tracks=[mido.MidiTrack(tempos), mido.MidiTrack(melody)])
    file.save(tmp_path / "tempo.mid")
    times = np.cumsum([message.time for message in file])
    expected = [(time, m.note) for time, m in zip(times, file, strict=True) if m.type == "note_on"]
    assert np.allclose(notes(tmp_path / "tempo.mid"), expected)


TUNE = [60, 62, 64, 65, 67]
BODY, CLOSING = b"".join(bytes([0, 0x90, key, 80, 96, 0x80, key, 0]) for key in TUNE), b"\0\xff\x2f\0"


def smf(*tracks, count=None, off_by=0):
    head = b"MThd" + struct.pack(">IHHH", 6, 1, len(tracks) if count is None else count, 96)
    return head + b"".join(
        b"MTrk" + struct.pack(">I", max(0, len(track) + off_by)) + track for track in tracks
    )


@pytest.mark.parametrize(
    "data",
    [
        *(smf(CLOSING, BODY + CLOSING, off_by=error) for error in (-99, -8, -4, -1, 1, 3, 99999)),
        b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + smf(BODY + CLOSING) + b"LIST\4\0\0\0INFO",
        bytes(128) + smf(BODY + CLOSING) + b"\x1a" * 50,
        smf(BODY + CLOSING, b"\x81\x40\x97\xfd\x4b\x30\x97\xfd\0" + CLOSING),
        smf(CLOSING, BODY + CLOSING, count=1),
        smf(BODY[:16], b"\x81\x40" + BODY[17:]),
        smf(BODY) + b"XFIH\0\0\0\4\0\x90\1\1",
        smf(b"\0\xf8\0\xf2\1\2\0\xff\x51\3\0\0\0" + BODY.replace(b"\x50", b"\xc8") + CLOSING + bytes(7)),
    ],
)
def test_midi_files_that_players_accept_give_their_notes(tmp_path, caplog, data):
    (path := tmp_path / "tune.mid").write_bytes(data)
    assert notes(path) == [(pytest.approx(place / 2), key) for place, key in enumerate(TUNE)]
    assert not caplog.text


@pytest.mark.parametrize("data", [smf(BODY + CLOSING)[:-7], smf(BODY + CLOSING, count=2)])
def test_a_midi_file_that_lacks_its_end_gives_the_rest_and_says_so(tmp_path, caplog, data):
    (path := tmp_path / "tune.mid").write_bytes(data)
    assert [key for _, key in notes(path)] == TUNE
    assert "may be cut off" in caplog.text


def test_damaged_midi_files_are_read_or_refused(tmp_path):
    rng, refused = np.random.default_rng(0), 0
    path = write_midi(tmp_path / "fuzz.mid", range(60, 70))
    whole = np.frombuffer(path.read_bytes(), np.uint8)
    for _ in range(500):
        damaged = whole[: rng.integers(4, 2 * len(whole))].copy()
        damaged[rng.integers(len(damaged), size=2)] = rng.integers(256, size=2)
        path.write_bytes(damaged.tobytes())
        try:
            assert np.all(np.diff([block.time for block in blocks(path)]) >= 0)
        except InputError:
            refused += 1
    assert 0 < refused < 500


@needs_shared
def test_every_midi_file_that_players_accept_gives_its_notes():
    folder = SHARED / "data/formats/midi"
    for name in ("c-major-scale", "non-midi-track", "running-status-sysex", "vlq-4-byte", "smpte-offset"):
        assert [key for _, key in notes(folder / f"{name}.mid")] == [60, 62, 64, 65, 67, 69, 71, 72]
    for path in folder.iterdir():
        if path.name == "not-a-midi-file.mid":
            with pytest.raises(InputError, match="not a MIDI file"):
                notes(path)
        else:
            assert notes(path) or path.name == "empty.mid"
    assert len(notes(SHARED / "data/music/piano-bwv846.mid")) == 548
