"""Loads or compiles every kernel that a stream will need, so that none does while it listens."""

import numpy as np

from echoic.blocks import Block, Lost, Midi, Origin, Row
from echoic.config.settings import Settings
from echoic.detectors.mann_whitney import MannWhitney
from echoic.stream.pipeline.core import Pipeline
from echoic.stream.segment.midi import NOTE_ON

_warm: set[object] = set()


def warm_up(settings: Settings, origin: Origin) -> None:
    """Run a throwaway pipeline over a few made-up sounds, unless one like it has been run."""
    kind = (settings.preset, origin.kind, bool(settings.model), settings.early.enabled, settings.ppm.decay)
    if kind in _warm:
        return
    pipeline = Pipeline(settings, origin)
    for block in _rehearsal(pipeline.settings, origin):
        pipeline.push(block)
    pipeline.finish()
    # A fitted model may call all of that noise, and the pooled detector waits for more than it heard.
    pipeline.expectation.labels.model.update(0, pipeline.model_time)
    test = MannWhitney()
    test.scan([0.0])
    test.update(0.0)
    pipeline.expectation.labels.model.grow(pipeline.expectation.labels.model.alphabet_size + 1)
    pipeline.expectation.restore(pipeline.expectation.state(), 0.0)
    pipeline.switch(origin, remember=False)
    _warm.add(kind)


def _rehearsal(settings: Settings, origin: Origin) -> list[Block]:
    if origin.kind == "table":
        return [Row(step / 10, step / 10 + 0.05, str(step)) for step in range(4)]
    if origin.kind == "midi":
        return [Midi(step, NOTE_ON, 60 + step, 64) for step in range(4)]
    times = np.arange(origin.rate // 2) / origin.rate
    floor = np.random.default_rng(0).normal(0, 1e-4, len(times))
    pitch = 1.5 * settings.birdsong.low_hz if settings.preset == "birdsong" else 440.0
    sounds = [
        0.3 * np.sin(2 * np.pi * pitch * ratio * times) * (abs(times - 0.3) < 0.08) for ratio in (1, 1.2)
    ]
    return [*((floor + sound).astype(np.float32) for sound in sounds), Lost(0.1, "overflow")]
