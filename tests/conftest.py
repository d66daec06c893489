import pytest

from tests import rig


@pytest.fixture(autouse=True)
def private_home(tmp_path, monkeypatch):
    """No test may touch the user's own state or sound server."""
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state-home"))
    for name, value in rig.JACK_ENVIRONMENT.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def bench(tmp_path):
    with rig.Bench(tmp_path) as bench:
        yield bench
