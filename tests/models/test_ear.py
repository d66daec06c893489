import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax

from echoic.models.ear import gradient as batch
from echoic.models.ear import network as shape
from echoic.models.ear.descent import Descent
from echoic.models.ear.network import AGE, NAMES, WIDTH, Network, new_activity, step_network
from echoic.offline.fit.track import Scale
from echoic.stream.segment.birdsong.band import Band


def example(seed, frames=160, pieces=2, types=3):
    rng = np.random.default_rng(seed)
    network = Network(
        *(part + rng.normal(0, 0.05, part.shape).astype("f4") for part in Network.random(types, rng))
    )
    targets = np.zeros((frames, pieces), batch.TARGET)
    targets["part"], targets["name"] = (
        rng.integers(4, size=targets.shape),
        rng.integers(-1, types + 1, targets.shape),
    )
    targets["age"], targets["doubt"] = (
        rng.uniform(0, 40, targets.shape),
        rng.choice([0, 0.3, 1], targets.shape),
    )
    return network, rng.normal(size=(frames, pieces, WIDTH)).astype("f4"), targets


def naive_outputs(network, bands):
    """For one piece, in double precision."""

    def layer(number, values):
        padded = np.pad(values, ((shape.LAGS[number], 0), (0, 0)))
        return np.hstack([values, padded[: len(values)]]) @ network.weights[number].T + network.biases[number]

    def residual(numbers, values):
        for number in numbers:
            values = values + layer(number, np.maximum(values, 0))
        return values

    fast = residual(range(1, shape.FIRST_SLOW), layer(0, bands.astype(float)))
    slow = residual(range(shape.FIRST_SLOW, shape.AFTER_SLOW), fast[3::4])
    fast = fast + [slow[(frame - 3) // 4] if frame >= 3 else np.zeros(WIDTH) for frame in range(len(fast))]
    return (
        np.maximum(residual(range(shape.AFTER_SLOW, shape.LAYERS), fast), 0) @ network.head.T
        + network.head_biases
    )


def naive_loss(network, bands, targets):
    def missed(logits, right, doubt):
        return -np.log((np.exp(log_softmax(logits)[right]) + doubt) / (1 + doubt))

    loss = 0.0
    for piece in range(bands.shape[1]):
        for outputs, (part, name, age, doubt) in zip(
            naive_outputs(network, bands[:, piece]), targets[:, piece].tolist(), strict=True
        ):
            if doubt < 1:
                loss += missed(outputs[:AGE], part, doubt)
            if doubt < 1 and part and age < shape.OLDEST:
                loss += batch.AGE_WEIGHT * (np.hypot(outputs[AGE] - age / shape.AGE_UNIT, 0.25) - 0.25)
            if doubt < 1 and part and name >= 0:
                loss += (batch.YOUNG_WEIGHT if age < batch.YOUNG else 1) * missed(
                    outputs[NAMES:], name, doubt
                )
    return loss / targets.size


@pytest.mark.parametrize("seed", range(3))
def test_listening_and_teaching_give_the_naive_outputs(seed):
    network, bands, _ = example(seed, frames=600)
    expected = naive_outputs(network, bands[:, 1])
    assert_allclose(batch.forward(network, bands).outputs[:, 1], expected, atol=2e-4)
    activity, found = new_activity(), np.empty(expected.shape, "f4")
    for frame in range(len(bands)):
        step_network(network, activity, frame, bands[frame, 1], found[frame])
    assert_allclose(found, expected, atol=2e-4)


@pytest.mark.parametrize("seed", range(2))
def test_the_gradient_is_the_slope_of_the_naive_loss(seed):
    network, bands, targets = example(seed)
    slope, loss = batch.gradient(network, bands, targets)
    assert loss == pytest.approx(naive_loss(network, bands, targets), rel=1e-4)
    rng, step = np.random.default_rng(seed), 1e-7
    places = [(0, layer) for layer in range(shape.LAYERS)] + [(part, slice(None)) for part in (1, 2, 3)]
    for part, where in places:
        direction = rng.normal(size=network[part][where].shape)
        losses = []
        for sign in (1, -1):
            moved = Network(*(array.astype(float) for array in network))
            moved[part][where] += sign * step * direction
            losses.append(naive_loss(moved, bands, targets))
        assert np.sum(slope[part][where] * direction) == pytest.approx(
            (losses[0] - losses[1]) / (2 * step), rel=0.01, abs=1e-3
        )


def test_descent_lowers_the_loss():
    network, bands, targets = example(0)
    descent, first = Descent(network), batch.gradient(network, bands, targets)[1]
    for _ in range(60):
        descent.step(batch.gradient(network, bands, targets)[0], 0.5)
    assert batch.gradient(network, bands, targets)[1] < first / 5


@pytest.mark.parametrize("rate", [16_000, 20_000, 44_100])
def test_band_powers_are_those_of_a_windowed_fourier_sum_at_any_rate(rate):
    scale, samples = (
        Scale(Band(500, 7200), 0.008, rate),
        np.random.default_rng(0).normal(3, 1, 2000).astype("f4"),
    )
    steps = np.arange(scale.window) + 0.5
    hann = np.sin(np.pi * steps / scale.window) ** 2
    window = samples[: scale.window] - np.average(samples[: scale.window], weights=hann)
    waves = np.exp(2j * np.pi * np.outer(np.linspace(500, 7200, WIDTH) / rate, steps))
    assert_allclose(
        scale.powers(samples)[0], np.abs(2 * waves @ (hann * window) / hann.sum()) ** 2, rtol=0.01, atol=1e-6
    )
