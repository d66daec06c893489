import numpy as np
import pytest

from echoic.config.segmenters import PAPER_FREQUENCIES
from echoic.offline.experiments.stimuli import render_tones
from echoic.stream.segment.tones.sinusoid import refine_frequency, samples_since_break
from support.inputs import heard, labels, paper_trials, tone_audio, transition
from support.rig import of_type
from support.shared_data import needs_shared


def assert_found(symbols, duration, rate, snr_db):
    tones = of_type(heard(tone_audio(symbols, duration, rate, snr_db), "tones", rate), "surprise")
    assert labels(tones) == list(map(str, symbols))
    errors = [tone["onset"] - place * duration for place, tone in enumerate(tones)]
    assert np.abs(errors).max() < 0.002


@pytest.mark.parametrize("rate", [16000, 44100, 48000, 96000])
@pytest.mark.parametrize("snr_db", [None, 20])
def test_back_to_back_tones_are_all_found(rate, snr_db):
    assert_found([*transition(rate, 60, 0), 3, 3, 0, 0, 19, 19], 0.025, rate, snr_db)


@needs_shared
def test_the_papers_stimuli_are_all_found():
    for trial in paper_trials()[::400]:
        assert_found(trial["symbols"], trial["tone_ms"] / 1000, 44100, 20)


def test_a_tone_outside_the_pool_gets_its_own_label_and_keeps_it():
    audio = render_tones([222, 235, 110, 8000, 235.5, 2000], 0.15, 48000)
    assert labels(heard(audio, "tones")) == ["0", "235Hz", "110Hz", "8000Hz", "235Hz", "19"]


def test_a_tone_outside_the_pool_widens_the_alphabet():
    first = of_type(heard(render_tones([235], 0.1, 48000), "tones", ppm__noise=0), "surprise")[0]
    assert first["ppm"]["information_content"] == pytest.approx(np.log2(21))


def test_tones_without_ramps_are_told_apart_by_pitch():
    audio = render_tones([500, 1000, 700, 300], 0.05, 48000, ramp=1e-9)
    assert labels(heard(audio, "tones", tones__frequencies=[300, 500, 700, 1000])) == ["1", "3", "2", "0"]


def test_a_long_quiet_tone_is_one_tone():
    audio = np.concatenate([np.zeros(4800, np.float32), tone_audio([4], 5.0, snr_db=20) / 100])
    assert labels(heard(audio, "tones")) == ["4"]


def test_hiss_and_hum_are_not_tones_and_a_burst_is_rejected():
    rng = np.random.default_rng(0)
    audio = rng.normal(0, 1e-4, 96000) + 0.002 * np.sin(2 * np.pi * 50 * np.arange(96000) / 48000)
    assert heard(audio, "tones") == []
    audio[48000:53000] += rng.normal(0, 0.1, 5000)
    (burst,) = of_type(heard(audio, "tones"), "surprise")
    assert (burst["label"], burst["ppm"], burst["hmm"]) == ("-", None, None)


@pytest.mark.parametrize("seed", range(20))
def test_refined_frequency_matches_a_least_squares_search(seed):
    rng = np.random.default_rng(seed)
    truth, steps = rng.uniform(0.006, 0.05), np.arange(512)
    samples = (np.sin(2 * np.pi * truth * steps + seed) + rng.normal(0, 0.03, 512)).astype(np.float32)

    def misfit(frequency):
        basis = np.column_stack(
            [np.sin(2 * np.pi * frequency * steps), np.cos(2 * np.pi * frequency * steps)]
        )
        return np.linalg.lstsq(basis, samples)[1][0]

    best = min(truth * np.linspace(0.99, 1.01, 81), key=misfit)
    assert refine_frequency(samples, truth * 1.015) == pytest.approx(best, rel=0.004)


@pytest.mark.parametrize("since", [0, 150, 250])
def test_a_break_is_placed_where_the_period_ends(since):
    samples = np.sin(2 * np.pi * np.arange(500) / 50).astype(np.float32)
    samples[500 - since :] = np.random.default_rng(0).normal(0, 1, since)
    assert samples_since_break(samples, 200.0) == pytest.approx(since, abs=5)


@pytest.mark.parametrize("rate", [8000, 22_050, 48_000, 192_000])
def test_renewing_aubios_detector_loses_no_tone(rate, monkeypatch):
    symbols = transition(random=40, regular=0)
    audio = np.concatenate([np.pad(tone_audio([s], rate=rate), (rate // 10, 0)) for s in symbols])
    undisturbed = heard(audio, "tones", rate)
    monkeypatch.setattr("echoic.stream.segment.tones.segmenter.RENEWAL_SAMPLES", rate // 29)
    assert labels(undisturbed) == list(map(str, symbols))
    assert heard(audio, "tones", rate) == undisturbed


@pytest.mark.parametrize("rate", [44100, 48000])
@pytest.mark.parametrize(("first", "last"), [(1, 2), (1, 3), (1, 6), (1, 10), (2, 5)])
def test_harmonic_tones_get_their_fundamental(rate, first, last):
    pool = np.array([200, *PAPER_FREQUENCIES])
    audio = sum(render_tones(k * pool, 0.05, rate, amplitude=0.08) for k in range(first, last + 1))
    assert labels(heard(audio, "tones", rate, tones__frequencies=pool.tolist())) == list(map(str, range(21)))
