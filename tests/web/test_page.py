"""The live page in Chromium, against real runs."""

import json
from urllib.parse import quote

import numpy as np
import pytest
from playwright.sync_api import expect

from echoic.config.load import load_settings
from echoic.display.spectrogram import Spectrogram
from echoic.stream.ring import SampleRing
from support import rig
from support.inputs import tone_audio, transition, write_audio, write_table

HOSTILE = "<script>window.hit=1<!--<b>"
expect.set_options(timeout=60_000)


@pytest.fixture
def tab():
    with rig.browser() as browser:
        tab, errors = browser.new_page(), []
        tab.on("pageerror", lambda error: errors.append(error))
        yield tab
        assert not errors


def test_labels_a_change_and_its_clip_appear_and_the_page_outlives_a_restart(bench, tab):
    sound = write_audio(bench.folder / "tones.wav", tone_audio(transition(0, 60, 1500), 0.03))
    options = ["--source", sound, "--preset", "tones", "--set", f"page.port={rig.free_port()}"]
    run = bench.listen(*options, "--set", 'clips.of=["change"]')
    tab.goto(run.page_url)
    expect(tab.locator("#changes")).to_contain_text("more predictable")
    expect(tab.locator(".textpoint").nth(5)).to_be_attached()
    expect(tab.locator(".hm image")).to_be_attached()
    expect(tab.locator("#health")).to_contain_text("broker connected")
    seconds = "a => new Promise(done => { a.onloadedmetadata = () => done(a.duration); a.play(); })"
    assert tab.locator("audio").first.evaluate(seconds) > 2

    run.kill()
    expect(tab.locator("#offline")).to_be_visible()
    bench.listen(*options)
    expect(tab.locator("#offline")).to_be_hidden()
    expect(tab.locator("audio")).to_have_count(0)
    expect(tab.locator("#changes")).to_contain_text("more predictable")
    expect(tab.locator(".textpoint").first).to_be_attached()


def test_names_stay_text_and_trouble_comes_first(bench, tab):
    rows = [(place / 4, place / 4 + 0.1, HOSTILE) for place in range(400)]
    write_table(bench.folder / "song.csv", rows)
    (bench.folder / "aviary.toml").write_text(
        f'preset = "birdsong"\n[streams."{HOSTILE}"]\nsource = "song.csv"\n'
        '[streams.unplugged]\nsource = "mic:absent"\n'
    )
    tab.goto(bench.listen("--config", bench.folder / "aviary.toml", cwd=bench.folder).page_url)
    expect(tab.locator(".card h2")).to_have_text(["unplugged", f"✓ {HOSTILE}"])
    expect(tab.locator(".troubled")).to_have_count(1)
    tab.locator(".card").last.click()
    expect(tab.locator("#name")).to_contain_text(HOSTILE)
    expect(tab.locator(".textpoint").first).to_have_text(HOSTILE)
    assert tab.evaluate("window.hit") is None


def test_other_sites_and_writes_are_refused(bench):
    sound = write_audio(bench.folder / "tones.wav", tone_audio(transition(0, 600, 0)))
    url = bench.listen("--source", sound, "--preset", "tones").page_url
    assert url.startswith("http://127.0.0.1:")
    assert json.loads(rig.page(f"{url}/streams", Origin=url)[1])[0]["stream"] == "main"
    assert rig.page(url, Host="localhost:1")[0] == 200
    for headers in ({"Origin": "http://example.org"}, {"Origin": "null"}, {"Host": "example.org"}):
        assert [rig.page(url + path, **headers)[0] for path in ("/", "/streams")] == [403, 403]
    for path in ("/" + quote("../server.py", safe=""), "/stream?name=other", "/clip?name=main&seq=0"):
        assert rig.page(url + path)[0] == 404
    assert rig.page(f"{url}/clip?name=main&seq=x")[0] == 400
    assert rig.page(f"{url}/streams", b"{}")[0] == 405


def test_the_ring_holds_the_latest_samples():
    rng, ring, heard = np.random.default_rng(0), SampleRing(100), np.zeros(100, np.float32)
    ring.skip(100)
    for count in rng.integers(0, 250, 200).tolist():
        samples = rng.random(count, np.float32) * (count % 3 > 0)
        ring.hear(samples) if count % 3 else ring.skip(count)
        heard = np.concatenate([heard, samples])
        assert ring.read(len(heard) - 100, len(heard) + 5).tolist() == heard[-100:].tolist()
        assert (ring.holds(len(heard) - 100), ring.holds(len(heard) - 101)) == (True, False)


@pytest.mark.parametrize("rate", [8000, 44_100, 250_000])
def test_a_sine_is_drawn_at_its_frequency_and_level(rate):
    view = Spectrogram(load_settings("birdsong"), rate, 0.01)
    levels = view.decibels(0.1 * np.sin(2 * np.pi * 40 * view.row_hz * np.arange(rate) / rate))
    assert set(levels.argmax(axis=1)) == {40}
    assert levels.max() == pytest.approx(-20, abs=0.2)
