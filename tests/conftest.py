import logging
import sys

import pytest

import echoic
from echoic.cli import main
from support import rig
from support.inputs import write_audio
from support.synthetic_song import sing


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test may touch the user's own state or sound server."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state-home"))
    for name, value in rig.JACK_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def run(monkeypatch, capfd):
    """A command in this process, which is quicker to start."""

    def outputs(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["echoic", *map(str, arguments)])
        monkeypatch.setattr(logging.getLogger("echoic"), "handlers", [])
        with pytest.raises(SystemExit) as ended:
            main()
        result = capfd.readouterr()
        assert ended.value.code == status, result.err
        return result

    return outputs


@pytest.fixture
def bench(tmp_path):
    with rig.Bench(tmp_path) as bench:
        yield bench


@pytest.fixture(scope="session")
def bird(tmp_path_factory):
    """The model of a bird that sings `ab` and then `c` or `d`."""
    folder = tmp_path_factory.mktemp("bird")
    for seed in range(6):
        write_audio(folder / f"{seed}.wav", sing("abcabdabdabc" * 4, 48000, seed=seed).samples)
    echoic.fit(folder, echoic.load_settings("birdsong")).save(folder / "bird.npz")
    return folder / "bird.npz"
