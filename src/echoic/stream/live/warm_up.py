"""Loads or compiles every kernel that a stream will need, so that none does while it listens."""

from echoic.blocks import Block, Lost, Midi, Origin, Row
from echoic.config.settings import Settings
from echoic.detectors.regime.kernels import load_kernels
from echoic.stream.clock import StreamClock
from echoic.stream.pipeline.core import Pipeline
from echoic.stream.pipeline.expectation import Expectation
from echoic.stream.pipeline.fitted import FittedModel
from echoic.stream.segment.midi.segmenter import NOTE_ON
from echoic.stream.segment.registry import kind_of

_warm: set[object] = set()


def warm_up(settings: Settings, origin: Origin) -> None:
    """Run a throwaway pipeline over a few made-up sounds, unless one like it has been run."""
    kind = (settings.preset, origin.kind, settings.model, settings.early.enabled, settings.ppm.decay)
    if kind in _warm:
        return
    pipeline = Pipeline(settings, origin, clock=StreamClock())
    if isinstance(pipeline.model, FittedModel):  # Its ear may find nothing in the made-up sounds.
        warm_up(pipeline.settings.model_copy(update={"model": None, "rules": {}}), origin)
    for block in _rehearsal(pipeline.settings, origin):
        pipeline.push(block)
    pipeline.finish()
    # The pooled detector waits for more than it heard.
    Expectation(settings, None).warm_up()
    load_kernels()
    pipeline.predict()
    pipeline.restore(pipeline.state())
    pipeline.switch(origin, remember=False)
    _warm.add(kind)


def _rehearsal(settings: Settings, origin: Origin) -> list[Block]:
    if origin.kind == "table":
        return [Row(step / 10, step / 10 + 0.05, str(step)) for step in range(4)]
    if origin.kind == "midi":
        return [Midi(step, NOTE_ON, 60 + step, 64) for step in range(4)]
    return [kind_of(settings).warm_up_sound(settings, origin.rate), Lost(0.1, "overflow")]
