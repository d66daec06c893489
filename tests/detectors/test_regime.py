import json
import math

import numpy as np
import pytest
from scipy.stats import binom, mannwhitneyu, norm

from echoic.blocks import Origin, Row
from echoic.config.change import ChangeSettings
from echoic.detectors.mann_whitney import MannWhitney
from echoic.detectors.regime.detector import RegimeDetector
from echoic.detectors.regime.level import SHORTEST_BLOCK, evidence
from echoic.detectors.regime.observations import Observation
from echoic.detectors.regime.runs import MOST_COLUMNS, Runs, rank_statistic
from echoic.detectors.regime.shares import best_splits, run_evidence
from echoic.offline.calibration.scenarios import CHANGES, Planter, draw
from echoic.offline.experiments.stimuli import random_symbols, regular_symbols
from support.inputs import events_of, write_table
from support.rig import echoic, of_type
from support.synthetic_bouts import bouts


def changes(stream, **settings):
    detector = RegimeDetector(ChangeSettings(**{"budget": 5e6} | settings))
    return [(number, change) for number, sound in enumerate(stream) if (change := detector.update(sound))]


def regimes(edits, seed=0, length=4000):
    rng, stream, starts = np.random.default_rng(seed), [], []
    for edit in edits:
        starts.append(len(stream))
        stream += draw(bouts(), length, rng, edit, stream[-1].time if stream else 0)
    return [sound._replace(sound_index=number) for number, sound in enumerate(stream)], starts


def test_unchanging_song_raises_no_alarm_through_nights_and_slow_drift():
    stream = list(draw(bouts(), 60_000, np.random.default_rng(0)))
    days = [
        sound._replace(time=sound.time * 1.03 ** (n // 20_000) + 4e4 * (n // 20_000))
        for n, sound in enumerate(stream)
    ]
    assert changes(days) == []


@pytest.mark.parametrize("name", CHANGES)
def test_one_change_gives_one_event_and_its_return_another(name):
    before, after = CHANGES[name](Planter(bouts(), np.random.default_rng(1)))
    slow = "branch" in name
    stream, (_, start, end) = regimes([before, after, before], length=9000 if slow else 3000)
    (detected, change), *later = changes(stream)
    assert 0 < detected - start < (1500 if slow else 400 if "before last" in name else 200)
    assert abs(change.first.sound_index - start) < (600 if slow or "before last" in name else 100)
    assert [number > end for number, _ in later] == [True]


def test_a_change_explains_itself():
    def without_b(take):
        return [sound for sound in take if sound.label != "b"]

    ((_, change),) = changes(regimes([list, without_b])[0])
    assert (change.signal, change.finding.direction) == ("sequence_surprise", "up")
    assert change.after > change.before
    assert {(move.previous, move.label, round(move.after)) for move in change.moved[:2]} == {
        ("a", "b", 0),
        ("a", "c", 1),
    }


def test_a_feature_is_watched_on_request_and_only_above_its_smallest_change():
    def louder(take):
        return [
            sound._replace(values={"level_db": sound.values["level_db"] + 8 * (sound.label == "c")})
            for sound in take
        ]

    stream, _ = regimes([list, louder])
    assert changes(stream) == changes(stream, features={"level_db": 6}) == []
    ((_, change),) = changes(stream, features={"level_db": 1.5})
    assert (change.signal, change.moved[0].label) == ("level_db", "c")


def test_the_budget_converts_between_events_and_days():
    for settings in ({"budget": 200_000}, {"budget_days": 10}):
        detector = RegimeDetector(ChangeSettings(**settings))
        assert detector.warming_up
        for number in range(5000):
            detector.update(Observation("a", "a", number * 86_400 / 20_000, {}))
        assert not detector.warming_up
        assert detector.budget(21_600) == (200_000, pytest.approx(10, rel=0.01))


@pytest.mark.parametrize("seed", range(5))
def test_evidence_never_overstates_what_resampling_shows(seed):
    rng = np.random.default_rng(seed)
    baseline, recent = rng.exponential(size=240), np.full(3 * SHORTEST_BLOCK, 2.2)
    starts = rng.integers(len(baseline) - SHORTEST_BLOCK, size=(200_000, 3, 1))
    chance = np.mean(baseline[starts + np.arange(SHORTEST_BLOCK)].sum(axis=(1, 2)) >= recent.sum())
    assert 1 < evidence(baseline, recent) < -math.log(chance + 1e-6)


def test_the_rank_statistic_is_scipys():
    rng = np.random.default_rng(0)
    earlier, later = rng.integers(5, size=80), rng.integers(1, 6, size=15)
    test = mannwhitneyu(later, earlier, use_continuity=False, alternative="greater", method="asymptotic")
    assert rank_statistic(earlier, later) == pytest.approx(norm.isf(test.pvalue))


@pytest.mark.parametrize("seed", range(5))
def test_the_best_split_is_that_of_a_naive_search(seed):
    rng = np.random.default_rng(seed)
    tries = rng.integers(1, 6, 70)
    hits = rng.binomial(tries, np.where(np.arange(70) < 50, 0.3, 0.8))

    def fit(rows):
        return binom.logpmf(hits[rows], tries[rows], hits[rows].sum() / tries[rows].sum()).sum()

    gains = {n: fit(slice(-n)) + fit(slice(-n, None)) - fit(slice(None)) for n in range(3, 59)}
    table = np.column_stack([tries, hits]).astype(np.float32)
    nats, lengths = best_splits(table, np.array([0, 0]), np.arange(2), np.zeros(70), 3, 0.0)
    assert (lengths[1], nats[1]) == pytest.approx(max(gains.items(), key=lambda item: item[1]))


def test_odd_bouts_in_a_row_count_for_no_more_than_their_rarity():
    scores = np.concatenate([np.random.default_rng(0).random(170) < 0.1, np.ones(4)])
    assert run_evidence(scores, 4) < 1.05 * -4 * math.log(scores[:-4].mean())


def test_runs_make_room_for_new_keys_by_dropping_those_no_longer_heard():
    runs = Runs(4)
    for number in range(2 * MOST_COLUMNS):
        runs.add((str(number),), "next", 3.0)
        runs.close()
    assert runs.table.shape[1] < 1.2 * MOST_COLUMNS
    assert [column[-1] for column in runs.of(((str(number),), "next"))] == [3, 1]


def test_a_wholly_new_order_is_found_as_soon_as_the_warm_up_is_over_and_again_after_each_change():
    def upper(take):
        return [sound._replace(label=sound.label.upper()) for sound in take]

    stream, starts = regimes([list, upper, list, upper], length=450)
    delays = [number - start for (number, _), start in zip(changes(stream), starts[1:], strict=True)]
    assert 0 < min(delays) <= max(delays) < 40


def test_tunes_that_each_have_their_own_turns_are_no_change():
    rng = np.random.default_rng(0)
    phrases = 60 + rng.integers(-6, 7, (40, 1)) + rng.integers(-3, 4, (40, 24)).cumsum(axis=1) % 12
    tunes = [
        [
            Observation(str(note), "-" if place else None, place / 4, {})
            for place, note in enumerate(np.tile(phrase, 6))
        ]
        for phrase in phrases
    ]
    assert changes(draw(tunes, 25_000, rng), shortest=600, budget=1e5, sequence_surprise=0) == []


def test_probing_gives_the_statistic_of_any_split_and_keeps_the_values():
    values = np.random.default_rng(0).normal(size=700) + 3 * (np.arange(700) > 650)
    test = MannWhitney(window=100)
    assert [test.probe(value) for value in values][-1]
    held = values[-100:]
    assert np.array_equal(test.values, held)
    assert test.statistic_at(30) == pytest.approx(
        np.sign(held[30:, None] - held[:30]).sum() / math.sqrt(30 * 70 * 101 / 3)
    )
    assert test.best_split().change_point == pytest.approx(651, abs=2)


def test_tones_give_the_papers_first_detection_and_then_only_news():
    counts = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        symbols = np.concatenate(
            [random_symbols(100, rng), regular_symbols(600, 10, rng), random_symbols(200, rng)]
        )
        rows = [Row(0.05 * place, None, str(symbol)) for place, symbol in enumerate(symbols)]
        ours, plain = (
            of_type(
                events_of(rows, "tones", Origin("t", "table"), seed=seed, change__method=method), "change"
            )
            for method in ("tones", "plain")
        )
        assert ours[0] == plain[0]
        assert len(plain) > 3
        counts.append([change["direction"] for change in ours] == ["down", "up"])
    assert sum(counts) >= 18


def test_calibrate_reports_false_alarms_and_delays(tmp_path):
    stream = draw(bouts(), 1500, np.random.default_rng(0))
    table = write_table(tmp_path / "baseline.csv", [(sound.time, "", sound.label) for sound in stream])
    result = json.loads(echoic("calibrate", table, "--sounds", 20_000, "--runs", 2).stdout)
    assert result["false_alarms"]["alarms"] == 0
    assert result["false_alarms"]["per_10000_sounds_at_most"] == pytest.approx(1.5, abs=0.01)
    assert result["delays_in_sounds"]["two labels swap roles"]["median"] < 100
    assert result["delays_in_sounds"]["a label stops depending on the one before last"]["found"] == 1
    assert [days["found"] for days in result["delays_in_days"].values()] == [1, 1, 1]
