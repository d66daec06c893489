"""The designs of a hearing lab."""

import numpy as np
import pytest

from echoic.blocks import Origin, Row
from support.inputs import events_of
from support.rig import of_type


@pytest.mark.parametrize(("first_pause", "trials"), [(1.4, 0), (1.6, 39)])
def test_pauses_that_jitter_around_the_limit_are_judged_alike(first_pause, trials):
    pauses = [first_pause, *np.random.default_rng(0).uniform(1.35, 1.65, 38)]
    starts = np.cumsum([0, *pauses]) + 0.65 * np.arange(40)
    rows = [
        Row(start + 0.15 * place, start + 0.15 * place + 0.05, "a") for start in starts for place in range(5)
    ]
    bouts = of_type(events_of(rows, "tones", Origin("table", "table")), "bout")
    assert sum(bout["cause"] == "trial" for bout in bouts) == trials
