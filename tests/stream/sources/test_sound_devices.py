"""Windows's sound systems, as PortAudio's source describes them. The lookup is sounddevice's own."""

import numpy as np
import pytest

from echoic.errors import DeviceError
from echoic.stream.sources.microphone import Lag
from echoic.stream.sources.sound_devices import channels_to_open, find_device, portaudio, system_of
from support.rig import missing

SYSTEMS = ("MME", "Windows DirectSound", "Windows WASAPI")
CARDS = (("Microphone (Realtek)", 2, 0), ("IN 1-8 (UMC1820)", 8, 0), ("Speakers (Realtek)", 0, 2))


@pytest.fixture
def windows(monkeypatch):
    try:
        sounddevice = portaudio()
    except DeviceError:
        missing("PortAudio")
    listed = [
        {"name": name, "hostapi": system, "max_input_channels": inputs, "max_output_channels": outputs}
        for system in range(len(SYSTEMS))
        for name, inputs, outputs in CARDS
    ]
    systems = [
        {"name": name, "default_input_device": 3 * place, "default_output_device": 3 * place + 2}
        for place, name in enumerate(SYSTEMS)
    ]

    def query_devices(query=None, kind=None):
        if kind is None:
            return [dict(device) for device in listed]
        return listed[sounddevice._get_device_id(query, kind, raise_on_error=True)]

    monkeypatch.setattr(sounddevice, "query_devices", query_devices)
    monkeypatch.setattr(sounddevice, "query_hostapis", lambda at=None: systems if at is None else systems[at])


@pytest.mark.parametrize(
    ("name", "card", "system"),
    [(None, 0, 2), ("umc1820", 1, 2), ("IN 1-8 (UMC1820), MME", 1, 0), ("4", 1, 1)],
)
def test_wasapi_is_taken_unless_another_system_is_named(windows, name, card, system):
    device = find_device(name, "input")
    assert (device["name"], system_of(device)) == (CARDS[card][0], SYSTEMS[system])
    assert channels_to_open(device, "input", 1) == CARDS[card][1]
    assert system_of(find_device(None, "output", system_of(device))) == SYSTEMS[system]


def test_a_name_that_fits_two_cards_is_refused(windows):
    with pytest.raises(DeviceError, match=r"choose from .*UMC1820\), Windows WASAPI"):
        find_device("(", "input")


@pytest.mark.parametrize("seed", range(5))
def test_a_lasting_lag_is_a_loss_and_a_passing_one_is_not(seed):
    rng, lag = np.random.default_rng(seed), Lag(48_000)
    jitter = rng.integers(0, 300, 200)
    stall = np.maximum(0, 9600 - 480 * np.arange(200))
    assert not any(lag.samples_lost(late, 480) for late in (jitter + stall).tolist())
    lost = next(filter(None, (lag.samples_lost(late, 480) for late in (jitter + stall + 2400).tolist())))
    assert lost == pytest.approx(2400, abs=48)
