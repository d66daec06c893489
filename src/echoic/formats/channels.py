"""Which of several channels is heard. They may be other cages or trigger lines, so none is guessed at."""

from collections.abc import Iterable

import numpy as np

from echoic.compiled import Samples
from echoic.config.settings import Channel
from echoic.errors import InputError
from echoic.formats.notices import notify

DEAD_SPAN = 4 / 2**15
"""From the lowest sample to the highest: no more than dither."""
FAINT_RATIO, EVERY_NTH, LOOK_EVERY = 50, 7, 1024


def check_channel(name: str, channel: Channel, channels: int) -> None:
    if isinstance(channel, int) and channel > channels:
        raise InputError(
            f"channel {channel} is asked for, but {name} has only {channels}: choose a lower one"
        )


class ChannelPicker:
    """With no channel chosen it takes the first, and keeps an eye on the others."""

    def __init__(self, name: str, channel: Channel) -> None:
        self._name, self._channel, self._unseen = name, channel, 0
        self._spans: Samples | None = None

    def pick(self, frames: Samples) -> Samples:
        if self._channel == "mix":
            return np.asarray(frames.mean(axis=1), np.float32)
        if self._channel is None and frames.shape[1] > 1 and len(frames):
            self._unseen += len(frames)
            if self._spans is None:
                notify("hearing channel 1 alone: input.channel chooses another")
                self._spans = _spans(frames[::EVERY_NTH])
            elif self._unseen >= LOOK_EVERY:  # A look at every small block would cost more than listening.
                self._spans, self._unseen = np.fmax(self._spans, _spans(frames[::EVERY_NTH])), 0
        return frames[:, (self._channel or 1) - 1].copy()

    def remark(self) -> None:
        """Say if the first has had nothing like the others' sound so far."""
        if self._spans is not None and self._spans.max() > max(FAINT_RATIO * self._spans[0], DEAD_SPAN):
            other = self._spans.argmax() + 1
            notify(
                f"channel 1 of {self._name}, which is heard, is far quieter than channel {other}: "
                f"if the microphone is there, set input.channel={other}"
            )


def _spans(frames: Samples) -> Samples:
    return np.asarray(np.nan_to_num(np.ptp(np.ascontiguousarray(frames.T), axis=1)))


def check_first_is_alive(name: str, blocks: Iterable[Samples]) -> None:
    """It reads only as far as the first channel's first sign of life."""
    other = 0
    for frames in blocks:
        if (spans := _spans(frames))[0] > DEAD_SPAN:
            return
        other = other or (int(spans.argmax()) if spans.max() > FAINT_RATIO * DEAD_SPAN else 0)
    if other:
        raise InputError(
            f"channel 1 of {name} is dead, and channel {other + 1} is not: "
            f"if the microphone is there, set input.channel={other + 1}"
        )
