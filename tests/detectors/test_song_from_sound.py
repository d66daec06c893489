"""Who sings, and in what room, from synthesised sound."""

import re
from datetime import UTC, datetime, timedelta
from functools import cache

import msgspec
import numpy as np
import pytest
from scipy.signal import lfilter, resample_poly

import echoic
from echoic.detectors.regime.observations import SPECTRUM_POINTS, SPECTRUM_STEP, Observation
from echoic.detectors.regime.song.exemplars import Exemplars
from echoic.detectors.regime.song.yardsticks import RENDITIONS, PitchYardstick
from echoic.stream.pipeline.summary import summarise, summary_of
from support.synthetic_song import sing

RATE, OWN, OTHER = 16_000, "abcabdabdabc", "xyzxzy"


@cache
def song(motif, syllables, noise=1e-3, **options):
    """In bouts of 36."""
    bout = (motif * 36)[:36]
    return np.concatenate(
        [
            sing(bout, RATE, lead_s=1.1, noise=noise, seed=seed, **options).samples
            for seed in range(syllables // 36)
        ]
    )


def listener(**overrides):
    return echoic.Pipeline(
        echoic.load_settings("birdsong", None, overrides), echoic.Origin("mic", "audio", RATE)
    )


def changes(pipeline, *parts):
    """For each part, those that came in it."""
    return [[event for event in pipeline.push(part) if event.type == "change"] for part in parts]


@pytest.fixture(scope="module")
def known():
    pipeline = listener()
    assert changes(pipeline, song(OWN, 1080)) == [[]]
    return pipeline.state()


def after(known, *parts):
    (pipeline := listener()).restore(known)
    return changes(pipeline, song(OWN, 216), *parts)[1:]


def test_each_swap_of_a_chain_is_found_once_and_the_status_says_when_it_is_blind():
    pipeline, blind = listener(), []
    for place, motif in enumerate([OWN, OTHER, OWN, OTHER]):
        first, rest = changes(pipeline, song(motif, 72))[0], song(motif, 324)
        blind.append(pipeline.status()["warming_up"])
        assert [event.signal for event in first] == ["singer"] * bool(place)
        assert changes(pipeline, rest) == [[]]
        blind.append(pipeline.status()["warming_up"])
    assert blind == [True, False] * 4


def test_a_model_knows_a_stranger_from_the_first_bout_and_its_own_bird_again(bird):
    pipeline = echoic.Pipeline(
        echoic.load_settings("birdsong", None, {"model": bird}), echoic.Origin("mic", "audio", 48000)
    )
    assert not pipeline.status()["warming_up"]
    own, other = (sing(motif * times, 48000, lead_s=1.1).samples for motif, times in ((OWN, 4), (OTHER, 12)))
    quiet, (stranger,) = changes(pipeline, own, other)
    assert quiet == []
    assert stranger.summary.startswith("This is not the bird that the model knows")
    state, pipeline = pipeline.state(), echoic.Pipeline(pipeline.settings, pipeline.origin)
    pipeline.restore(state)
    quiet, (back,) = changes(pipeline, other, own)
    assert (quiet, back.cause) == ([], "return")


def test_new_calls_and_a_faint_neighbour_are_no_change(known):
    calls = song("xxy", 216, gap_s=0.2), song("z", 108)
    faint = 0.25 * song(OTHER, 216, noise=4e-3)
    assert after(known, *calls, song(OWN, 72), faint, song(OWN, 216)) == [[]] * 5


@pytest.mark.parametrize(
    ("alter", "cause", "words"),
    [
        (lambda: song(OWN, 432, noise=6e-3), "background", "The room became noisier"),
        (lambda: 0.2 * song(OWN, 432), "level", "The microphone or its gain changed"),
        (
            lambda: lfilter([0.4], [1, -1.5, 0.62], song(OWN, 432)).astype(np.float32),
            "microphone",
            "sounds duller",
        ),
    ],
)
def test_a_changed_room_or_microphone_is_reported_as_that(known, alter, cause, words):
    ((event,),) = after(known, alter())
    assert (event.signal, event.cause) == ("room", cause)
    assert words in event.summary


def test_a_pitch_shift_is_heard_and_measured(known):
    pipeline = listener(**{"change.tempo": 0, "change.acoustic_surprise": 0})
    pipeline.restore(known)
    ((event,),) = changes(pipeline, resample_poly(song(OWN, 288), 100, 105).astype(np.float32))
    assert (event.signal, event.size) == ("pitch_shift", pytest.approx(0.05, abs=0.01))


def test_a_summary_names_the_new_syllable_and_has_the_figures_of_the_plot(known):
    (pipeline := listener()).restore(known)
    events = pipeline.push(song(OWN, 216)) + pipeline.push(song("abxcabxd", 360))
    (event,) = (event for event in events if event.type == "change")
    sounds = [sound for sound in events if sound.type == "surprise" and sound.ppm]
    bits = [
        np.mean([sound.ppm.information_content_noise_free for sound in side])
        for side in (
            [sound for sound in sounds if sound.index < event.change_index][-200:],
            [sound for sound in sounds if event.change_index <= sound.index <= event.index],
        )
    ]
    assert re.match(
        rf"New syllable \w appeared at {event.change_onset:.1f} s, and the song became less", event.summary
    )
    assert event.summary.endswith(f"(surprise from {bits[0]:.1f} to {bits[1]:.1f} bits a syllable).")
    now = datetime.now(UTC)
    live = summarise(msgspec.structs.replace(event, utc=now), 60, is_song=True)
    assert f"appeared at {(now - timedelta(minutes=1)).astimezone():%H:%M}" in live


@pytest.mark.parametrize(
    "signal",
    ["sequence_surprise", "transitions", "acoustic_surprise", "tempo", "pitch_shift", "rejections", "notes"],
)
def test_a_change_that_an_earlier_release_logged_gets_a_sentence(signal):
    old = {"stream": "a", "source": "b", "run": "c", "seq": 0, "decided": 9, "index": 9, "onset": 9}
    old |= {"change_index": 1, "change_onset": 2.5, "change_source": None, "direction": "up", "moved": ()}
    old |= {"statistic": 4, "threshold": 3, "before": 1, "after": 2, "size": 1}
    assert re.fullmatch(r"[A-Z][^_]* at 2.5 s[^_]*\.", summary_of(echoic.Change(signal=signal, **old)))


def test_the_yardstick_reads_a_slid_spectrum():
    def spectrum(shift):
        steps = np.arange(SPECTRUM_POINTS) - np.log1p(shift) / SPECTRUM_STEP
        return sum(20 * np.exp(-(((steps - peak) / 3) ** 2)) for peak in (30, 65, 85))

    yardstick = PitchYardstick()
    assert [yardstick.shift("a", spectrum(0)) for _ in range(RENDITIONS)] == [None] * RENDITIONS
    shifts = np.linspace(-0.1, 0.1, 9)
    tilt = np.linspace(0, 6, SPECTRUM_POINTS)
    assert [yardstick.shift("a", spectrum(shift) + tilt) for shift in shifts] == pytest.approx(
        shifts, abs=0.002
    )


def test_the_nearest_exemplar_is_that_of_a_naive_search():
    *vectors, probe = np.random.default_rng(0).normal(size=(200, 30))
    exemplars = Exemplars(
        [Observation(str(n), None, 0, {}, vector=vector) for n, vector in enumerate(vectors)]
    )
    apart = np.square(np.array(vectors) - probe).mean(axis=1)
    assert exemplars.nearest(probe) == (pytest.approx(apart.min(), rel=1e-5), str(apart.argmin()))
