import numpy as np
import pytest

from echoic.stream.clock import StreamClock


@pytest.mark.parametrize("drift", [0, 100e-6, -100e-6])
def test_an_hour_of_late_arrivals_from_a_drifting_card(drift):
    rng, clock, errors = np.random.default_rng(0), StreamClock(), []
    times = np.arange(1, 72_000) * 0.05
    truth = 500 + times * (1 + drift)
    delays = rng.exponential(0.001, len(times)) + 0.2 * (rng.random(len(times)) < 0.01)
    for time, moment, delay in zip(times, truth, delays, strict=True):
        clock.observe(time, moment + delay)
        errors.append(clock.moment(time) - moment)
    assert np.abs(errors[20:]).max() < 0.001


def test_a_lasting_delay_becomes_the_new_offset():
    clock = StreamClock()
    for time in np.arange(0, 30, 0.01):
        clock.observe(time, time + (3 if time > 20 else 0))
    assert clock.moment(30) == pytest.approx(33, abs=0.001)
