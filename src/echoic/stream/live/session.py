"""A live stream's work while it has a source: blocks go in, and events go to the fan-out."""

import time

import numpy as np

from echoic.blocks import Block, Lost
from echoic.formats.channels import ChannelPicker
from echoic.stream.live.fan_out import FanOut
from echoic.stream.live.health import InputMeter
from echoic.stream.live.silence import SilenceWatch
from echoic.stream.live.status import InputState
from echoic.stream.sources.base import Source


class Session:
    def __init__(self, source: Source, fan_out: FanOut, *, is_ambient: bool, is_shared: bool) -> None:
        """Digital silence is a fault only in ambient sound. Between tones on a line input it is not."""
        self.source, self.fan_out, self.pipeline = source, fan_out, fan_out.pipeline
        self._input = self.pipeline.settings.input
        channel = self._input.channel or (1 if is_shared else None)  # The others are then other cages.
        self._picker, self._next_remark = ChannelPicker(source.origin.name, channel), self._input.silent_after
        self.meter: InputMeter | None = None
        self.silence: SilenceWatch | None = None
        if source.origin.kind == "audio":
            self.meter = InputMeter(source.origin.rate)
            self.meter.hear(np.zeros(0, np.float32))
            self.silence = SilenceWatch(self.meter, self._input.silent_after) if is_ambient else None

    @property
    def input_state(self) -> InputState:
        if self.source.is_lost:
            return "lost"
        return self.meter.state(self._input.silent_after) if self.meter else "ok"

    def feed(self, block: Block) -> None:
        pipeline, out = self.pipeline, self.fan_out
        if self.meter and isinstance(block, np.ndarray):
            frames, block = block, self._picker.pick(block) if block.ndim == 2 else block
            if pipeline.time > self._next_remark:
                self._next_remark += self._input.silent_after
                self._picker.remark()
            self.meter.hear(block)
            out.recent.hear(block, pipeline)
            for keeper in out.keepers:
                keeper.hear(round(pipeline.time * pipeline.origin.rate), block, frames)
        if self.silence:
            since = self.silence.ended(pipeline.time, is_lost=isinstance(block, Lost))
            if since is not None:
                out.send(pipeline.report_silence(since))
        out.send(pipeline.push(block))

    def finish(self) -> None:
        pipeline, send = self.pipeline, self.fan_out.send
        self._picker.remark()
        if self.silence and self.silence.since is not None:
            send(pipeline.report_silence(self.silence.since))
        if self.source.owes_gap:
            missing = time.perf_counter() - self.source.clock.moment(pipeline.time)
            send(pipeline.push(Lost(max(0.0, missing), "device")))
        send(pipeline.finish())
