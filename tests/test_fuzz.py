"""Damaged files are read or refused in one line, and never crash."""

from contextlib import suppress

import numpy as np
import pytest

import echoic
from echoic.blocks import Row
from echoic.config.settings import InputSettings
from echoic.formats.annotations import FORMATS, write_annotation
from echoic.formats.files import open_file
from support.inputs import write_audio

SETTINGS = b'preset = "tones"\n[streams.a]\nppm.noise = 0.5\n[rules.r]\nafter = "ab"\nplay = {duration = 1}\n'
TOKENS = [b"\0", b"\n", b",", b'"', b"\t", b"-", b"1e999", b"nan", b"[", b".", b"=", b"\xff", b"0"]


def refusals(path, read, rounds=300):
    rng, whole, count = np.random.default_rng(0), path.read_bytes(), rounds
    for _ in range(rounds):
        at = rng.integers(min(len(whole), 400))
        path.write_bytes(
            (whole[:at] + TOKENS[rng.integers(len(TOKENS))] + whole[at + rng.integers(4) :])[
                : rng.integers(3 * len(whole))
            ]
        )
        with suppress(echoic.EchoicError):
            read()
            count -= 1
    return count


def blocks(path):
    return list(open_file(path, InputSettings()).blocks())


@pytest.mark.parametrize("kind", sorted(FORMATS.keys() - {"notmat"}))
def test_annotations(tmp_path, kind):
    path = write_annotation(
        tmp_path / "x.wav", [Row(0.5, 1.0, "a"), Row(2.0, 2.5, "b")], 32000, kind, tmp_path
    )
    assert 0 < refusals(path, lambda: blocks(path)) < 300


def test_wav_headers(tmp_path):
    path = write_audio(tmp_path / "x.wav", np.zeros(50), 8000, "PCM_16")
    assert 0 < refusals(path, lambda: blocks(path)) < 300


def test_evtaf_headers(tmp_path):
    (tmp_path / "x.cbin").write_bytes(bytes(400))
    (tmp_path / "x.rec").write_text("ADFREQ = 3.2e+04\nChans = 2\nSamples = 100\n")
    assert 0 < refusals(tmp_path / "x.rec", lambda: blocks(tmp_path / "x.cbin")) < 300


def test_settings(tmp_path):
    (path := tmp_path / "x.toml").write_bytes(SETTINGS)
    assert 0 < refusals(path, lambda: echoic.load_streams(None, path), 1000) < 1000
