"""Inputs that vanish, stall or fall silent."""

import subprocess
import sys

import numpy as np
import pytest

from support.rig import exported, of_type, wait_for
from support.troubles import PIPE, health, jack_restart, stop


def test_listening_resumes_after_jack_is_killed(bench, tmp_path):
    _, gap, away = jack_restart(bench, tmp_path)
    assert gap == pytest.approx(away, abs=0.3)


def test_an_unplugged_midi_instrument_is_noticed_and_reopened(bench, tmp_path):
    bench.jack()
    code = (
        "import mido, time\nport = mido.Backend('mido.backends.rtmidi/UNIX_JACK')"
        ".open_output('keys', virtual=True, client_name='piano')\nprint('open', flush=True)\ntime.sleep(99)"
    )
    piano = bench.start(sys.executable, "-c", code)
    piano.says("open")
    run = bench.listen("--source", "midi:piano", "--preset", "midi", "--state", tmp_path)
    piano.kill()
    run.says("the input is lost")
    bench.start(sys.executable, "-c", code)
    run.says("the input is ok")
    stop(run)
    assert [gap["cause"] for gap in exported(tmp_path)] == ["device"]


def test_an_outage_that_the_run_ends_in_is_a_gap_too(bench, tmp_path):
    run = bench.listen(*PIPE, "--state", tmp_path, "--set", "input.stalled_after=0.5", stdin=subprocess.PIPE)
    run.stdin.write(np.zeros(4800, "<f4").tobytes())
    run.stdin.flush()
    run.says("the input is lost")
    stop(run)
    (gap,) = exported(tmp_path)
    assert (gap["cause"], gap["onset"]) == ("device", 0.1)
    assert gap["offset"] >= 0.6


def test_a_silent_clipping_or_stalled_pipe_does_not_look_like_a_quiet_bird(bench, tmp_path):
    run = bench.listen(*PIPE, "--state", tmp_path, "--set", "input.stalled_after=2", stdin=subprocess.PIPE)
    hiss = np.random.default_rng(0).normal(0, 1e-3, 48000)
    for samples, state in (
        (hiss, "ok"),
        (np.zeros(6 * 48000), "silent"),
        (np.clip(1e4 * hiss, -1, 1), "clipping"),
        (hiss[:0], "lost"),
        (hiss, "clipping"),
    ):
        run.stdin.write(samples.astype("<f4").tobytes())
        run.stdin.flush()
        wait_for(lambda state=state: health(run)[1][0]["input"] == state, state)
    stop(run)
    silent, stalled = of_type(exported(tmp_path), "gap")
    assert (silent["cause"], silent["offset"] - silent["onset"]) == ("silent", pytest.approx(6, abs=0.4))
    assert stalled["cause"] == "device"
