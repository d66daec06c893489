"""A second process plays into JACK, Mosquitto delivers the events, and Prometheus scrapes the metrics."""

import difflib
import json
import signal
from urllib.parse import quote

import numpy as np
import pytest
import soundfile
from scipy.signal import resample_poly

from echoic.formats.annotations import read_annotation
from support.inputs import labels, tone_audio, transition, write_audio, write_midi
from support.rig import answers, echoic, free_port, of_type, page, program, wait_for
from support.shared_data import SHARED, needs_shared


@pytest.fixture
def studio(bench):
    """Plays a file into a live run and gives the run, still listening, and its subscriber."""
    bench.jack()
    broker = bench.mosquitto()
    subscriber = bench.subscribe(broker.port)

    def perform(file, source, preset):
        run = bench.listen("--source", source, "--preset", preset, "--mqtt", broker.url)
        player = bench.play(file)
        assert player.wait(60) == 0, player.messages
        return run, subscriber

    return perform


def stop(run, subscriber):
    run.send_signal(signal.SIGINT)
    assert run.wait(30) == 0, run.messages
    subscriber.wait_for_state("stopped")
    return subscriber.events()


def prometheus(bench, target):
    port, settings = free_port(), bench.folder / "prometheus.json"
    job = {"job_name": "echoic", "scrape_interval": "200ms", "static_configs": [{"targets": [target]}]}
    settings.write_text(json.dumps({"scrape_configs": [job]}))
    flags = [f"--config.file={settings}", f"--storage.tsdb.path={bench.folder}/tsdb"]
    bench.start(program("prometheus"), *flags, f"--web.listen-address=127.0.0.1:{port}")
    wait_for(lambda: answers(port), "Prometheus")

    def query(expression):
        code, text = page(f"http://127.0.0.1:{port}/api/v1/query?query={quote(expression)}")
        return (
            [float(series["value"][1]) for series in json.loads(text)["data"]["result"]]
            if code == 200
            else []
        )

    return query


def test_tones_from_a_sound_card(bench, studio, tmp_path):
    symbols = transition()
    run, subscriber = studio(write_audio(tmp_path / "tones.wav", tone_audio(symbols)), "mic:system", "tones")
    query = prometheus(bench, run.says(r"http://(\S+)/metrics")[1])
    scraped = wait_for(lambda: query('echoic_events_total{type="surprise"}'), "a scrape")
    for metric in ("input_level_dbfs", "surprise_bits_sum", "latency_seconds_count", "dropped_events_total"):
        assert query(f"echoic_{metric}")
    events = stop(run, subscriber)
    assert scraped == [len(labels(events))]
    # A busy machine can make JACK skip. That may cost a tone, but only with a gap to say so.
    gaps = len(of_type(events, "gap"))
    matches = difflib.SequenceMatcher(
        None, labels(events), list(map(str, symbols)), False
    ).get_matching_blocks()
    assert sum(match.size for match in matches) >= len(symbols) - 2 * gaps
    assert gaps or of_type(events, "change")[0]["direction"] == "down"


@needs_shared
def test_real_song_from_a_sound_card(studio, tmp_path):
    recording = sorted((SHARED / "data/song/gy6or6/train").glob("*.flac"))[0]
    truth = np.array([row.onset for row in read_annotation(recording.with_suffix(".csv")) if row.offset < 6])
    samples, rate = soundfile.read(recording, frames=6 * 32000)
    song = write_audio(tmp_path / "song.wav", resample_poly(samples, 48000, rate))
    events = stop(*studio(song, "mic:system", "birdsong"))
    onsets = np.array([event["onset"] for event in of_type(events, "surprise") if event["hmm"]])
    found = max(
        (np.abs(onsets - start - truth[:, None]).min(axis=1) < 0.01).sum() for start in onsets - truth[5]
    )
    assert found >= 0.9 * len(truth) / (1 + len(of_type(events, "gap")))


def test_midi_from_a_virtual_port(studio, tmp_path):
    notes = transition(random=10, regular=10) + 60
    run, subscriber = studio(write_midi(tmp_path / "notes.mid", notes, 120), "midi:virtual", "midi")
    assert labels(stop(run, subscriber)) == list(map(str, notes))


def test_devices_are_listed_as_sources(bench):
    bench.jack()
    assert "mic:system\t2 channels at 48000 Hz" in echoic("devices").stdout
    refusal = echoic("run", "--source", "mic:system", "--preset", "tones", "--set", "input.channel=9")
    assert "it has 2 inputs" in refusal.stderr
