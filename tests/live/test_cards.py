"""No cage ever hears another's card."""

import re
from contextlib import closing
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

import echoic
from echoic.blocks import Lost
from echoic.errors import DeviceError
from echoic.stream.sources import midi_port
from echoic.stream.sources.alsa_cards import Card, identity, meant
from echoic.stream.sources.live import open_source
from echoic.stream.sources.microphone import Microphone
from support import rig
from support.shared_data import needs_shared
from support.simulated_cards import Cards


@pytest.fixture
def cards(tmp_path, monkeypatch):
    cards = Cards(tmp_path)
    for name, value in cards.variables.items():
        monkeypatch.setenv(name, value)
    return cards


@pytest.fixture
def opened():
    microphones = []

    def open_one(name, *arguments, **options):
        microphones.append(Microphone(name, 1, None, *arguments, **options))
        return microphones[-1].blocks()

    yield open_one
    for microphone in microphones:
        microphone.close()


def peak(blocks):
    """Of the next sound, to the nearest thousand."""
    block = next(block for block in blocks if isinstance(block, np.ndarray) and block.any())
    return round(32.768 * np.abs(block).max()) * 1000


@needs_shared
def test_each_number_and_name_that_is_printed_means_its_own_card_while_others_are_busy(cards, opened):
    for number, name in enumerate(("USB Mic", "USB Mic Pro", "Other USB Mic")):
        cards.plug(number, name, 1000 * (number + 1))
    lines = [line for line in rig.echoic("devices").stdout.splitlines() if "USB" in line]
    assert [line.rpartition(" ")[2] for line in lines] == ["mic:0", "mic:1", "mic:2"]
    names = ["0", "1", lines[2].partition("\t")[0].removeprefix("mic:")]
    assert [peak(opened(name)) for name in names] == [1000, 2000, 3000]
    with pytest.raises(DeviceError, match="holds it"):
        opened("0")


@needs_shared
def test_a_card_returns_under_another_number_and_its_place_is_not_taken(cards, opened):
    cards.plug(1, "USB Mic", 1000)
    blocks = opened("USB Mic (hw:1,0)")
    assert peak(blocks) == 1000
    cards.unplug(1)
    cards.plug(1, "USB Mic Pro", 2000)
    cards.plug(2, "USB Mic", 3000)
    assert next(level for level in iter(lambda: peak(blocks), None) if level != 1000) == 3000


@needs_shared
def test_twins_are_never_guessed_at(cards, opened):
    for number in (1, 2):
        cards.plug(number, "Twin", 1000 * number)
    assert peak(opened("Twin (hw:2,0)")) == 2000
    with pytest.raises(DeviceError, match="several cards"):
        opened("Twin")


@needs_shared
def test_an_output_at_another_rate_names_the_cause(cards, opened):
    cards.plug(0, "Mic", 1000)
    cards.plug(1, "Speaker", 0, rate=44100, captures=False, plays=True)
    with pytest.raises(DeviceError, match="44100 Hz"):
        opened("Mic", "Speaker", 1)


def test_twins_are_known_by_their_sockets():
    before = [Card(1, 0, "Twin", "1-2"), Card(2, 0, "Twin", "1-3")]
    after = [Card(1, 0, "Twin", "1-3"), Card(4, 0, "Twin", "1-2")]
    name = identity("Twin: USB Audio (hw:1,0)", before)
    assert (name, meant(name, after), meant(name, after[:1])) == ("Twin: USB Audio@1-2", after[1:], [])


@needs_shared
def test_the_buffer_is_deep_unless_something_must_act_and_stamps_are_true(cards, monkeypatch, tmp_path):
    monkeypatch.setenv("CARDLOG", str(log := tmp_path / "log"))
    cards.plug(0, "Mic", 1000)
    buffers = []
    for rules in ({}, {"rules.r.label": "*"}):
        log.write_text("")
        with closing(
            open_source([echoic.load_settings("birdsong", None, {"source": "mic:Mic"} | rules)])
        ) as source:
            heard = 0
            for block in source.blocks():
                heard += len(block) / 48000 if isinstance(block, np.ndarray) else block.seconds
                if heard > 1.5:
                    break
            began, buffer = re.findall(r"(\S+) hw:0 cap start buffer=(\d+)", log.read_text())[0]
            assert (
                source.clock.moment(0) - float(began) > -0.001
            )  # Load can make a stamp late, but not early.
        buffers.append(int(buffer) / 48000)
    assert buffers[0] >= 0.1 > 4 * buffers[1]


@needs_shared
def test_an_underrun_of_the_output_that_costs_input_is_a_gap(cards, opened, monkeypatch):
    monkeypatch.setenv("PPM", "200000")
    cards.plug(0, "Duplex", 1000, plays=True)
    assert any(isinstance(block, Lost) for block in islice(opened("Duplex", None, 1), 3000))


@pytest.mark.parametrize(("platform", "port"), [("linux", "Keys 2 24:0"), ("win32", "Keys 2 1")])
def test_a_midi_port_is_sought_again_without_its_changing_number(monkeypatch, platform, port):
    monkeypatch.setattr(midi_port, "sys", SimpleNamespace(platform=platform))
    assert midi_port.lasting_name(port) == "Keys 2"
