"""Rules as real protocols need them."""

import json
import re
import tomllib
from datetime import UTC, datetime
from itertools import product

import numpy as np
import pytest
from scipy.stats import binomtest

import echoic
from echoic.config.closed_loop import Rule
from echoic.config.describe import as_toml
from echoic.detectors.rules.matching import Pattern
from echoic.errors import SettingsError
from echoic.offline.learning import wilson
from echoic.stream.segment.birdsong.band import Band
from echoic.stream.segment.birdsong.comb import Comb, around
from echoic.stream.segment.birdsong.texture import Texture
from support.inputs import write_audio
from support.rig import analysed, flags, of_type, timeless
from support.synthetic_song import sing

BAND, RATE = Band(500, 7200), 44100
TIMES = np.arange(529) / RATE


def stack(hz, heights, seed=0, noise=0.02):
    rng = np.random.default_rng(seed)
    waves = (
        height * np.sin(2 * np.pi * (k * hz * TIMES + rng.random())) for k, height in enumerate(heights, 1)
    )
    return (sum(waves) + rng.normal(0, noise, len(TIMES))).astype(np.float32)


def matches(song, start=None, bird=None, **rule):
    """Triggers and withheld decisions, in order."""
    settings = echoic.load_settings(
        "birdsong", None, {"rules.r": {"within": "any"} | rule, "model": bird, "input.time_zone": "UTC+1"}
    )
    pipeline = echoic.Pipeline(settings, echoic.Origin("song", "audio", 48000, start))
    events = pipeline.push(sing(song, 48000).samples) + pipeline.finish()
    return sorted(
        [e for e in events if e.type == "trigger"] + pipeline.take_withheld(), key=lambda match: match.index
    )


@pytest.mark.parametrize("shift", [0.9, 1, 1.1])
def test_harmonics_are_never_confused(shift):
    comb = Comb(BAND, RATE)
    for seed in range(60):
        usual, heights = (590, 1200)[seed % 2], np.random.default_rng(seed).random(5) ** 3 + 0.1
        for harmonic in (None, 1 + int(heights.argmax())):
            found = comb.pitch(stack(usual * shift, heights, seed), around(usual), harmonic).value
            assert found == pytest.approx(usual * shift, rel=0.003)


def test_noise_silence_and_a_pitch_outside_the_band_are_doubtful():
    comb = Comb(BAND, RATE)
    sounds = [
        *(stack(1, [0], seed) for seed in range(100)),
        0 * stack(1, [0]),
        stack(2500, [1]),
        stack(1, [1])[:1],
    ]
    assert sum(comb.pitch(sound, around(1800)).value is not None for sound in sounds[:100]) <= 2
    assert all(comb.pitch(sound, around(1800)).doubt for sound in sounds[100:])
    assert comb.pitch(stack(600, [1]), (9000, 9900)).doubt


def test_sound_analysis_pros_features_tell_sweeps_swells_and_stacks():
    of, flat = Texture(BAND, RATE).of, stack(600, [1] * 9)
    sweep = np.sin(2 * np.pi * (2000 * TIMES + 100_000 * TIMES**2))
    assert of(stack(2000, [1]))["frequency_modulation"] < 10 < 45 < of(sweep)["frequency_modulation"]
    swells = [of(flat * np.exp(rate * TIMES))["amplitude_modulation"] for rate in (-100, 0, 100)]
    assert swells[0] < -0.2 < swells[1] < 0.2 < swells[2]
    assert of(flat)["goodness_of_pitch"] > 3 * of(stack(1, [0]))["goodness_of_pitch"]
    for match in matches("ab", feature="frequency_modulation", above=20):
        assert isinstance(match, echoic.Trigger) == (match.label == "b")


@pytest.mark.parametrize("at", [0.02, 0.0413, 0.07])
def test_pitch_is_measured_in_the_window_that_ends_at_its_moment(bird, at):
    song = sing("abcabc", 48000)
    found = matches("abcabc", bird=bird, label="c", feature="frequency_hz", at=at, above=1)
    for match, place in zip(found, (2, 5), strict=True):
        share = (match.onset + at - 0.006 - song.onsets[place]) / (song.offsets[place] - song.onsets[place])
        assert (match.value, match.limit) == (pytest.approx(1200 + 500 * share, abs=2), 1)


def test_the_model_knows_each_pitch_and_a_doubt_withholds(bird):
    model = echoic.FittedModel.load(bird).renamed({"a": "x", "b": "c"})
    assert (model.contours.at("x", 0.03), model.contours.at("c", 0.03)) == (
        pytest.approx(700, rel=0.01),
        None,
    )
    (match,) = matches("abc", bird=bird, label="c", feature="frequency_hz", band_hz=[2000, 2100], above=1)
    assert (match.outcome, match.value, "doubtful" in match.reason) == ("withheld", None, True)


@pytest.mark.parametrize("after", ["ab+", "^ab", "^a+b+", "a+a", "^*+b", "^", "^ a|b+ c"])
def test_repeats_and_anchors_match_as_regular_expressions_do(after):
    pattern, naive = (
        Pattern("r", Rule(after=after), has_early=False),
        after.replace("a|b", "[ab]").replace("*", "."),
    )
    for before in (letters for length in range(6) for letters in product("abc", repeat=length)):
        assert pattern.matches("x", before) == bool(re.search(naive.replace(" ", "") + "$", "".join(before)))


def test_every_condition_must_hold_each_at_its_own_moment(bird):
    rule = {"label": "c", "feature": "frequency_hz", "at": 0.02, "below": 1400}
    later, long = (
        {"feature": "frequency_hz", "at": 0.06, "above": 1400},
        {"feature": "duration", "above": 0.05},
    )
    (first,), (second,) = (matches("abc", bird=bird, **rule, also=also) for also in ([later], [later, long]))
    assert 0.06 <= first.decided - first.onset < 0.063 < 0.085 < second.decided - second.onset
    assert (first.type, second.type, first.limit, second.value) == ("trigger", "trigger", 1400, first.value)
    (failed,) = matches("abc", bird=bird, **rule, also=[later | {"above": 1600}])
    assert (failed.outcome, failed.value, "is not above 1600" in failed.reason) == (
        "withheld",
        first.value,
        True,
    )


@pytest.mark.parametrize(
    ("hours", "fires"), [("7-12", True), ("22:00-07:31", True), (["5-7:30", "8-24"], False)]
)
def test_hours_are_those_of_the_zone(hours, fires):
    (match,) = matches("a", datetime(2027, 1, 1, 6, 30, tzinfo=UTC), hours=hours)
    assert isinstance(match, echoic.Trigger) == fires


def test_draws_are_even_and_follow_from_the_seed():
    first, second = (
        [match.stimulus for match in matches("ab" * 30, play_one_of=[{}] * 3, max_per_minute=999)]
        for _ in range(2)
    )
    assert first == second
    assert all(10 < first.count(number) < 30 for number in (1, 2, 3))


@pytest.mark.parametrize(
    "rule",
    [
        {"after": "a^"},
        {"hours": "7"},
        {"also": [{}]},
        {"play": {}, "play_one_of": [{}]},
        {"feature": "level_db", "above": 1, "harmonic": 2},
        {"feature": "frequency_hz", "above": 1, "band_hz": [500, 700]},
    ],
)
def test_a_rule_that_cannot_work_is_refused(rule):
    with pytest.raises(SettingsError, match=r"rules\.r"):
        matches("a", **rule)


def test_such_rules_are_printed_as_settings_that_load_again():
    rule = {
        "also": [{"feature": "duration", "above": 1}],
        "play_one_of": [{"frequency_hz": 900}],
        "hours": "7-9",
    }
    settings = echoic.load_settings("birdsong", None, {"rules.r": rule})
    assert (
        Rule(**tomllib.loads(as_toml(settings))["rules"]["r"]).model_dump()
        == settings.rules["r"].model_dump()
    )


def test_a_rehearsal_has_every_value_however_it_is_spread(tmp_path, bird, run):
    for day in (1, 2):
        write_audio(tmp_path / f"2027030{day}_120000.wav", sing("abcabdabc" * 10, 48000, seed=day).samples)
    keys = ("label=c", "after=ab", "feature=frequency_hz", "at=0.07", "below_percentile=50")
    options = flags(*(f"rules.r.{key}" for key in keys), preset="birdsong", model=bird)
    events = analysed(tmp_path, *options)
    assert timeless(analysed(tmp_path, *options, "--jobs", 2)) == timeless(events)
    fired, withheld = of_type(events, "trigger"), of_type(events, "decision")
    assert {one["value"] < one["limit"] for one in fired} == {True}
    assert [one["limit"] and one["value"] >= one["limit"] for one in withheld] == [None] * 20 + [True] * (
        20 - len(fired)
    )
    (saved := tmp_path / "events.jsonl").write_text("\n".join(map(json.dumps, events)))
    header, *rows = (
        line.split(",") for line in run("export", saved, "--format", "days", *options[4:]).out.splitlines()
    )
    days = [dict(zip(header, row, strict=True)) for row in rows]
    assert [(day["matches"], day["contexts"], day["branch_taken"]) for day in days] == [
        ("20", "30", "20")
    ] * 2


def test_the_interval_is_wilsons():
    for count in (0, 3, 10):
        assert wilson(count, 10) == pytest.approx(
            binomtest(count, 10).proportion_ci(method="wilson"), abs=1e-6
        )
