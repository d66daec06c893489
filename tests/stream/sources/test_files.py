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


def test_audio_is_streamed_and_mixed_unless_a_channel_is_chosen(tmp_path):
    frames = np.random.default_rng(0).uniform(-1, 1, (100_000, 3)).astype(np.float32)
    path = write_audio(tmp_path / "three.wav", frames)
    assert len(blocks(path)) > 1
    assert np.concatenate(blocks(path)) == pytest.approx(frames.mean(axis=1), abs=1e-6)
    assert np.array_equal(np.concatenate(blocks(path, channel=2)), frames[:, 1])
    with pytest.raises(InputError, match="has only 3"):
        blocks(path, channel=4)


@pytest.mark.parametrize("stated", [0, 2000, 0xFFFFFFFF])
def test_a_wav_whose_header_was_never_finished_is_read_whole(tmp_path, stated):
    path = write_audio(
        tmp_path / "open.wav", np.random.default_rng(0).uniform(-1, 1, 50_000), 48000, "PCM_16"
    )
    expected, data = np.concatenate(blocks(path)), path.read_bytes()
    path.write_bytes(data + b"LIST\x04\0\0\0INFO")
    assert np.array_equal(np.concatenate(blocks(path)), expected)
    path.write_bytes(data[:40] + stated.to_bytes(4, "little") + data[44:])
    assert np.array_equal(np.concatenate(blocks(path)), expected)


def test_a_wav_past_four_gigabytes_is_read_to_its_end(tmp_path):
    path = write_audio(tmp_path / "long.wav", np.zeros(1000), 48000, "DOUBLE")
    with path.open("r+b") as file:
        file.seek(2**32, 2)
        file.write(np.float64(0.5).tobytes())
    sizes = [(len(block), block[-1]) for block in open_file(path, InputSettings()).blocks()]
    path.unlink()
    assert (sum(size for size, _ in sizes), sizes[-1][1]) == (2**29 + 1001, 0.5)


@pytest.mark.parametrize("name", ["cut.flac", "cut.wav"])
def test_a_cut_off_recording_is_named(tmp_path, name):
    path = write_audio(tmp_path / name, np.random.default_rng(0).uniform(-1, 1, 200_000))
    path.write_bytes(path.read_bytes()[:200_000])
    with pytest.raises(InputError, match="cut off"):
        blocks(path)


def test_midi_times_follow_the_tempo_map_as_in_mido(tmp_path):
    rng = np.random.default_rng(0)
    tempos = [mido.MetaMessage("set_tempo", tempo=int(t), time=300) for t in rng.integers(1e5, 1e6, 20)]
    melody = [mido.Message("note_on", note=int(n), time=int(t)) for n, t in rng.integers(1, 128, (100, 2))]
    file = mido.MidiFile(tracks=[mido.MidiTrack(tempos), mido.MidiTrack(melody)])
    file.save(tmp_path / "tempo.mid")
    times = np.cumsum([message.time for message in file])
    expected = [(time, m.note) for time, m in zip(times, file, strict=True) if m.type == "note_on"]
    assert np.allclose(notes(tmp_path / "tempo.mid"), expected)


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
