import numpy as np
import pytest
import soundfile
from scipy import signal

from echoic.config.birdsong import BirdsongSettings
from echoic.config.hmm import HMMSettings
from echoic.errors import SettingsError
from echoic.events import NOISE
from echoic.formats.annotations import read_annotation
from echoic.models.hmm.online import OnlineHMM
from echoic.stream.segment.birdsong.segmenter import BirdsongSegmenter
from echoic.stream.segment.birdsong.spectra import ShortTimeSpectra
from echoic.stream.segment.birdsong.syllable import SyllableDescriber
from echoic.stream.segment.sounds import Sound, Start
from support.shared_data import SHARED, needs_shared
from support.synthetic_song import sing, syllable

RATE = 32_000
DEFAULTS = BirdsongSettings()


def listen(samples, rate=RATE, block=10**9):
    segmenter = BirdsongSegmenter(DEFAULTS, rate)
    reports = [r for at in range(0, len(samples), block) for r in segmenter.push(samples[at : at + block])]
    return reports + segmenter.interrupt(0)


def accepted(reports):
    return [r for r in reports if isinstance(r, Sound) and r.label is None]


def onsets(samples, rate=RATE):
    return [sound.onset for sound in accepted(listen(samples, rate))]


def exact(reports):
    return [[v.tobytes() if isinstance(v, np.ndarray) else v for v in report] for report in reports]


@pytest.mark.parametrize("rate", [8000, 16_000, 22_050, 44_100, 384_000])
@pytest.mark.parametrize(("noise", "bias"), [(1e-3, 0), (0, 0), (1e-3, 0.4)])
def test_finds_every_syllable(rate, noise, bias):
    song = sing("abcabc", rate, noise=noise)
    sounds = accepted(listen(song.samples + bias, rate))
    assert [s.onset for s in sounds] == pytest.approx(song.onsets, abs=0.005)
    assert [s.offset for s in sounds] == pytest.approx(song.offsets, abs=0.006)


@pytest.mark.parametrize("block", [1, 7, 64, 1000])
def test_block_size_changes_nothing(block):
    samples = sing("abc").samples
    assert exact(listen(samples, block=block)) == exact(listen(samples))


def test_a_report_needs_nothing_after_it_was_decided():
    samples = sing("abc").samples
    reports = listen(samples)
    assert [type(r) for r in reports] == [Start, Sound] * (len(reports) // 2)
    for count, report in enumerate(reports, 1):
        cut = samples[: round(report.decided * RATE)]
        assert exact(BirdsongSegmenter(DEFAULTS, RATE).push(cut)) == exact(reports[:count])


def test_starts_in_mid_song():
    song = sing("abcabc", lead_s=0)
    assert onsets(song.samples)[-5:] == pytest.approx(song.onsets[1:], abs=0.005)


def test_a_click_is_rejected():
    samples = sing("", noise=0).samples
    samples[5000] = 0.5
    start, sound = listen(samples)
    assert (sound.onset, sound.label, sound.vector) == (start.onset, NOISE, None)


def test_lasting_noise_becomes_the_floor():
    song = sing("abc", noise=3e-3, lead_s=2)
    samples = np.concatenate([sing("", noise=1e-4).samples, song.samples])
    assert onsets(samples) == pytest.approx(np.add(song.onsets, 0.3), abs=0.005)


def test_the_floor_is_the_level_of_a_naive_filter():
    samples = sing("", lead_s=2).samples
    segmenter = BirdsongSegmenter(DEFAULTS, RATE)
    list(segmenter.push(samples))
    high = signal.lfilter(*signal.butter(4, 500, "high", fs=RATE), samples)
    band = signal.lfilter(*signal.butter(2, 7200, fs=RATE), high)
    assert segmenter.noise_floor_db == pytest.approx(10 * np.log10(np.mean(band**2)), abs=0.3)


def test_an_interruption_closes_the_sound_and_advances_the_clock():
    samples = sing("c").samples
    segmenter = BirdsongSegmenter(DEFAULTS, RATE)
    list(segmenter.push(samples[: round(0.35 * RATE)]))
    assert [s.offset for s in segmenter.interrupt(RATE)] == pytest.approx([0.35], abs=DEFAULTS.smoothing_s)
    assert [s.onset for s in accepted(segmenter.push(samples))] == pytest.approx(
        [1.65], abs=DEFAULTS.smoothing_s
    )


@pytest.mark.parametrize("band", [{"high_hz": 10_000}, {"low_hz": 9000}])
def test_a_band_beyond_the_rate_is_refused(band):
    with pytest.raises(SettingsError, match="16000 Hz"):
        BirdsongSegmenter(BirdsongSettings(**band), 16_000)


def test_features_match_their_definitions():
    samples = sing("", lead_s=0.032).samples + syllable("a", RATE)[:1024].astype(np.float32)
    padded = np.pad(samples - samples.mean(dtype=float), 64)
    frames = np.array([padded[at : at + 256] for at in range(0, 1024, 128)])
    spectrogram = ShortTimeSpectra(0.008, RATE)
    powers = np.abs(np.fft.rfft(frames * spectrogram.window, 384)) ** 2
    np.testing.assert_allclose(spectrogram.powers(samples, 8), powers, atol=1e-12)
    band = powers[:, 6:87]
    features = SyllableDescriber(DEFAULTS, RATE).describe(samples).features
    assert features["wiener_entropy"] == pytest.approx(np.mean(np.log(band / band.mean(1, keepdims=True))))
    assert features["level_db"] == pytest.approx(10 * np.log10(np.var(samples)), abs=0.7)
    assert features["frequency_hz"] == pytest.approx(700, rel=0.01)


@pytest.mark.parametrize(("rate", "gain"), [(RATE, 0.25), (16_000, 1), (44_100, 1), (250_000, 1)])
@pytest.mark.parametrize("name", "abc")
def test_vectors_ignore_gain_and_rate(name, rate, gain):
    describer = SyllableDescriber(DEFAULTS, RATE)
    usual = describer.describe(syllable(name, RATE).astype(np.float32))
    other = SyllableDescriber(DEFAULTS, rate).describe(gain * syllable(name, rate).astype(np.float32))
    assert np.all(np.abs(other.vector - usual.vector) < describer.spread / 2)


@pytest.mark.parametrize("length", [0, 1, 160])
def test_silent_fragments_have_finite_descriptions(length):
    features, vector, _ = SyllableDescriber(DEFAULTS, RATE).describe(np.zeros(length, np.float32))
    assert np.isfinite([*features.values(), *vector]).all()


def test_the_hmm_names_the_syllables():
    hmm = OnlineHMM(HMMSettings(), BirdsongSegmenter(DEFAULTS, RATE).spread)
    labels = "abcabbcacb" * 3
    assert "".join(hmm.update(s.vector).label for s in accepted(listen(sing(labels).samples))) == labels


def test_a_brief_whistle_is_a_syllable_and_a_click_of_its_length_is_not():
    samples, length = sing("", lead_s=0.6).samples, round(0.01 * RATE)
    samples[8000 : 8000 + length] += (
        0.1 * np.hanning(length) * np.sin(2 * np.pi * 3000 * np.arange(length) / RATE)
    )
    samples[16000 : 16000 + length] += np.random.default_rng(0).normal(0, 0.05, length)
    assert onsets(samples) == pytest.approx([0.25], abs=0.005)


def test_a_rustle_that_leads_a_syllable_in_is_parted_from_it():
    song = sing("c", lead_s=0.5)
    song.samples[round(0.475 * RATE) : round(0.5 * RATE)] *= 5
    assert onsets(song.samples) == pytest.approx([0.5], abs=0.005)


def test_a_syllable_that_the_input_starts_in_is_kept():
    song = sing("cab", lead_s=0, noise=3e-4)
    assert onsets(song.samples[300:]) == pytest.approx(
        [0, *np.subtract(song.onsets[1:], 300 / RATE)], abs=0.005
    )


def test_an_echo_does_not_join_syllables_wholesale():
    song, rng = sing("abcd" * 10, noise=0), np.random.default_rng(0)
    response = rng.normal(size=12800) * 10 ** (-3 * np.linspace(0, 1, 12800))
    response *= 0.4 / np.linalg.norm(response)
    response[0] = 1
    ringing = signal.fftconvolve(song.samples, response) + rng.normal(0, 1e-4, len(song.samples) + 12799)
    found = np.array(onsets(ringing.astype(np.float32)))
    assert np.mean(np.abs(found - np.array(song.onsets)[:, None]).min(axis=1) < 0.01) > 0.7


@needs_shared
def test_a_background_that_rises_is_not_taken_for_an_echo():
    recording = sorted((SHARED / "data/song/gy6or6/train").glob("*.flac"))[0]
    samples, rate = soundfile.read(recording, frames=6 * RATE, dtype="float32")
    truth = np.array([row.onset for row in read_annotation(recording.with_suffix(".csv")) if row.offset < 6])
    found = np.array(onsets(np.pad(samples, rate), rate)) - 1
    assert np.abs(found - truth[:, None]).min(axis=1).max() < 0.01
