"""Lab Streaming Layer outlets, stamped with each sound's onset on LSL's clock."""

import socket
import time
from collections.abc import Sequence

from echoic.errors import DeviceError, missing_extra
from echoic.events import Change, Event, Omission, Surprise
from echoic.stream.clock import StreamClock

CHANNELS = ("information_content", "entropy", "model_order", "hmm_surprise", "index")


class LslOutlets:
    def __init__(self, stream: str, clock: StreamClock) -> None:
        try:
            import pylsl
        except ImportError:
            raise missing_extra("LSL", "lsl") from None
        except RuntimeError as error:  # Only some of pylsl's wheels hold liblsl. It says how to get that.
            raise DeviceError(" ".join(str(error).split())) from None
        self._clock, self._lsl_now = clock, pylsl.local_clock
        source = f"echoic-{socket.gethostname()}-{stream}"  # A recorder reconnects to whatever has this id.
        markers = pylsl.StreamInfo(f"echoic-{stream}-markers", "Markers", 1, 0, "string", f"{source}-markers")
        values = pylsl.StreamInfo(
            f"echoic-{stream}-surprise", "Surprise", len(CHANNELS), 0, "double64", f"{source}-surprise"
        )
        values.set_channel_labels(list(CHANNELS))
        self._markers, self._values = pylsl.StreamOutlet(markers), pylsl.StreamOutlet(values)

    def mark(self, text: str, stream_time: float) -> None:
        self._markers.push_sample([text], self._stamp(stream_time))

    def offer(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Surprise) and (ppm := event.ppm):
                hmm = event.hmm.surprise if event.hmm else float("nan")
                sample = [
                    ppm.information_content_noise_free,
                    ppm.true_entropy,
                    ppm.model_order,
                    hmm,
                    event.index,
                ]
                self._values.push_sample(sample, self._stamp(event.onset))
                self.mark(f"sound/{event.label}", event.onset)
            elif isinstance(event, Omission):
                self.mark("omission", event.onset)
            elif isinstance(event, Change):
                self.mark(f"change/{event.signal}/{event.direction}", event.onset)

    def _stamp(self, stream_time: float) -> float:
        # Both clocks are read in the shortest of a few tries, as another thread may run in between.
        before, lsl, after = min(
            ((time.perf_counter(), self._lsl_now(), time.perf_counter()) for _ in range(3)),
            key=lambda read: read[2] - read[0],
        )
        return float(self._clock.moment(stream_time) + lsl - (before + after) / 2)
