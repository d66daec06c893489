"""Slow drift and the amount of song, over days of tables."""

import numpy as np
import pytest

import echoic
from echoic.blocks import Lost, Origin, Row, Tick
from echoic.detectors.regime.detector import DAY
from echoic.offline.calibration import days
from echoic.offline.calibration.days import SLOW_CHANGES, Course, live_through
from echoic.offline.calibration.scenarios import Planter, stretched, unchanged
from support.synthetic_bouts import bouts


def rows(course, seed=0):
    return [
        Row(sound.time, None, sound.label)
        for sound in live_through(bouts(), course, np.random.default_rng(seed))
    ]


def listener():
    return echoic.Pipeline(echoic.load_settings("birdsong"), Origin("table", "table"))


def changes(blocks, pipeline=None):
    pipeline = pipeline or listener()
    return [event for block in blocks for event in pipeline.push(block) if event.type == "change"]


@pytest.fixture(scope="module")
def three_days():
    pipeline = listener()
    assert changes(rows(Course(0, 3)), pipeline) == []
    assert changes([Tick(3 * DAY)], pipeline) == []
    return pipeline.state()


def resumed(state, downtime=0.0):
    (pipeline := listener()).restore(state, downtime)
    return pipeline


def test_drift_is_reported_once_and_again_when_it_has_gone_as_far_again():
    found = changes(rows(Course(1, 5, lambda day: stretched(1.022**day))))
    assert [(event.signal, event.reference, event.direction) for event in found] == 2 * [
        ("tempo", "start", "down")
    ]
    assert [event.size for event in found] == pytest.approx([-0.04, -0.08], abs=0.006)
    assert found[0].summary.startswith(
        "The song has drifted, and is now slower than in the first song heard (by "
    )


def test_the_reference_outlasts_a_restart_and_can_be_marked_anew(three_days):
    slower = [rows(Course(0, 1, lambda _, by=by: stretched(by)), seed=1) for by in (1.025, 1.05)]
    later = [row._replace(onset=row.onset + day * DAY) for day in (1, 2) for row in slower[1]]
    unmarked, marked = resumed(three_days), resumed(three_days)
    assert changes(slower[0], unmarked) == changes(slower[0], marked) == []
    marked.mark_reference()
    assert [event.reference for event in changes(later, unmarked)] == ["start"]
    assert changes(later, marked) == []


def test_a_drifting_branch_is_reported_before_it_has_arrived(monkeypatch):
    monkeypatch.setattr(days, "BRANCH_BOUTS", 500)
    plant = next(plant for name, plant in SLOW_CHANGES.items() if "branch" in name)
    course = plant(Planter(bouts(), np.random.default_rng(0)))
    (event,) = changes(rows(course))
    assert event.signal == "transitions"
    assert 1 < event.decided / DAY < 1 + course.horizon


def test_timing_that_grows_ragged_is_reported(three_days):
    rng = np.random.default_rng(0)
    ragged = [row._replace(onset=row.onset + rng.normal(0, 0.005)) for row in rows(Course(0, 1), seed=2)]
    event = changes(ragged, resumed(three_days))[0]
    assert (event.signal, event.direction) == ("timing_variability", "up")


def test_a_sudden_change_is_not_reported_again_as_drift():
    found = changes(rows(Course(1, 2, lambda day: stretched(1.12) if day else unchanged)))
    assert [(event.signal, event.reference) for event in found] == [("tempo", None)]


def test_a_bird_that_sings_a_fifth_is_reported_that_day_and_once(three_days):
    (event,) = changes(rows(Course(0, 3, amount=0.2), seed=1), resumed(three_days))
    assert (event.signal, event.direction) == ("amount", "down")
    assert event.decided < 0.6 * DAY
    assert event.after < 0.37 * event.before
    assert "has sung much less than usual" in event.summary


def test_calls_are_not_song_and_silence_is_reported_however_time_is_cut(three_days):
    calls = [Row(second + part, None, "call") for second in range(0, 50_000, 20) for part in (0, 0.2, 0.4)]
    found = [
        changes(blocks, resumed(three_days))
        for blocks in (calls, [Tick(1e11)], map(Tick, range(0, 50_000, 100)))
    ]
    assert len({(event.summary, round(event.decided, -1)) for (event,) in found}) == 1
    assert (found[0][0].signal, found[0][0].decided < 0.3 * DAY) == ("amount", True)


def test_time_without_input_does_not_count_against_the_bird(three_days):
    assert changes([Lost(0.7 * DAY, "device"), Tick(DAY)], resumed(three_days)) == []
    assert changes([Tick(0.3 * DAY)], resumed(three_days, downtime=0.7 * DAY)) == []


def test_a_table_may_begin_with_calls():
    calls = [Row(second, None, "call") for second in range(-1000, 0)]
    assert changes([row._replace(onset=row.onset + 1000) for row in calls + rows(Course(0, 1))[:1000]]) == []
