"""A header's length is a hint: all the sound is read, nothing else is, and only a real doubt is told."""

import re
import struct

import numpy as np
import pytest
import soundfile

from echoic.config.settings import InputSettings
from echoic.errors import InputError
from echoic.formats.files import open_file

RATE, FRAMES = 32000, 100_001
SOUND = np.random.default_rng(0).uniform(-0.3, 0.3, FRAMES) * np.where(np.arange(FRAMES) < 9000, 1, 0.002)
COMMENT = b"LIST" + struct.pack("<I", 412) + b"INFOICMT" + struct.pack("<I", 400) + b"note" * 100
ID3_V1, ID3_V2 = b"TAG" + b"t" * 125, b"ID3\3\0\0\0\0\1\0" + bytes(128)
APE = b"\xff" * 3000 + b"APETAGEX" + struct.pack("<IIII8x", 2000, 3032, 1, 0)


def heard(path):
    with open_file(path, InputSettings()) as file:
        return np.concatenate(list(file.blocks()))


def written(path, **options):
    soundfile.write(path, SOUND, RATE, **options)
    return bytearray(path.read_bytes()), heard(path)


@pytest.mark.parametrize("subtype", ["PCM_16", "PCM_24", "FLOAT", "ULAW"])
@pytest.mark.parametrize("tail", [b"", COMMENT, b"\0" + COMMENT + b"guan\3\0\0\0abc", ID3_V1, ID3_V2])
@pytest.mark.parametrize("stated", ["right", "whole file", 0, 2400, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav(tmp_path, caplog, subtype, tail, stated):
    data, expected = written(path := tmp_path / "a.wav", subtype=subtype)
    start = data.index(b"data") + 8
    (size,) = struct.unpack_from("<I", data, start - 4)
    data = data[: start + size] + tail.removeprefix(b"" if size % 2 else b"\0")
    data[start - 4 : start] = struct.pack("<I", {"right": size, "whole file": len(data)}.get(stated, stated))
    path.write_bytes(data)
    found = heard(path)
    assert np.array_equal(found[:FRAMES], expected)
    assert len(found) <= FRAMES + (
        subtype == "ULAW" and stated != "right"
    )  # Its padding passes for a sample.
    assert not caplog.text


def test_an_rf64_that_was_never_finished(tmp_path):
    data, expected = written(path := tmp_path / "a.wav", format="RF64")
    path.write_bytes(data[:20] + bytes(24) + data[44:])
    assert np.array_equal(heard(path), expected)


@pytest.mark.parametrize("stated", [0, 5000, FRAMES, 2 * FRAMES])
@pytest.mark.parametrize(("head", "tail"), [(b"", b""), (ID3_V2, ID3_V1)])
def test_a_flac(tmp_path, caplog, stated, head, tail):
    data, expected = written(path := tmp_path / "a.flac")
    path.write_bytes(head + data[:22] + stated.to_bytes(4) + data[26:] + tail)
    assert np.array_equal(heard(path), expected)
    assert not caplog.text


@pytest.mark.parametrize(("head", "tail"), [(b"", b""), (ID3_V2, APE + ID3_V1), (bytes(300), bytes(5000))])
def test_an_mp3_with_no_count_of_its_frames(tmp_path, caplog, head, tail):
    data, expected = written(path := tmp_path / "a.mp3", bitrate_mode="VARIABLE", compression_level=0.2)
    second_frame = re.compile(b"\xff\xfb").search(data, 100).start()
    path.write_bytes(head + data[second_frame:] + tail)
    found = heard(path)
    assert found[1105 : 1105 + FRAMES] == pytest.approx(expected, abs=1e-5)
    assert len(found) < FRAMES + 3 * 1152
    assert found[:500].std() > 0.1
    assert not caplog.text


def test_mp3s_that_were_joined(tmp_path):
    data, _ = written(path := tmp_path / "a.mp3")
    path.write_bytes(data + ID3_V2 + data)
    assert len(heard(path)) == pytest.approx(2 * FRAMES, abs=4 * 1152)


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "aiff", "ogg"])
def test_a_recording_that_is_cut_off_gives_what_it_has_and_says_so(tmp_path, caplog, suffix):
    data, expected = written(path := tmp_path / f"a.{suffix}")
    path.write_bytes(data[: int(0.8 * len(data))])
    found = heard(path)
    assert 0.4 * FRAMES < len(found) < FRAMES
    assert found == pytest.approx(expected[: len(found)], abs=1e-5)
    assert caplog.text.count("may be cut off") == 1


def test_damage_within_a_recording_is_an_error(tmp_path):
    data, _ = written(path := tmp_path / "a.flac")
    path.write_bytes(data[:30000] + bytes(400) + data[30400:])
    with pytest.raises(InputError, match="damaged after"):
        heard(path)


@pytest.mark.parametrize("suffix", ["mp3", "ogg"])
def test_a_second_stream_that_cannot_be_read_is_told_of(tmp_path, caplog, suffix):
    data, _ = written(path := tmp_path / f"a.{suffix}")
    soundfile.write(path, np.tile(SOUND, 3), 44100)
    path.write_bytes(data + path.read_bytes())
    heard(path)
    assert "there should be more" in caplog.text
