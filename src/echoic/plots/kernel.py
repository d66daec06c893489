"""How a memory fades."""

import numpy as np
from matplotlib.axes import Axes

from echoic.errors import SettingsError
from echoic.models.ppm_decay import PPMDecay
from echoic.plots.colours import BLUE

POINTS = 1000


def decay_kernel(axes: Axes, model: PPMDecay, seconds: float = 20.0, interval: float = 0.05) -> None:
    """The weight of one symbol heard at time 0, while others follow it every `interval` seconds."""
    if not (seconds > 0 and interval > 0):
        raise SettingsError("seconds and interval must be above 0")
    parameters = model.parameters
    probe = PPMDecay(2, **parameters._replace(order_bound=0)._asdict())
    probe.learn(0, 0.0)
    times, weights, followers = np.linspace(0, seconds, POINTS), [], 0
    for time in times:
        # Once they have pushed it out of the buffer, more of them change nothing.
        while followers <= parameters.buffer_length_items and (followers + 1) * interval <= time:
            followers += 1
            probe.learn(1, followers * interval)
        weights.append(probe.weight([0], time))
    axes.plot(times, weights, color=BLUE)
    axes.set(xlabel="Time since it was heard (s)", ylabel="Weight", xlim=(0, seconds), ylim=(0, None))
