"""Tones from a simulated card that runs 100 ppm fast, through a listener, to a real LSL inlet.

Its argument is the length in seconds. Run it in a network namespace: LSL listens on every interface.
"""

import asyncio
import json
import os
import socket
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

import echoic
from echoic.blocks import Origin
from echoic.stream.sources.base import Source
from support.inputs import tone_audio

RATE, BLOCK, FAST = 48000, 480, 1 + 100e-6
LSL_SETTINGS = (
    "[ports]\nIPv6=disable\n[multicast]\nResolveScope=machine\nMachineAddresses={127.0.0.1}\n"
    "[lab]\nKnownPeers={127.0.0.1}\n[log]\nlevel=-3\n"
)


class FastCard(Source):
    """One tone a second. Blocks come at full speed, each with the late arrival that a real one would have."""

    def __init__(self, seconds):
        super().__init__(Origin("card", "audio", RATE))
        self.seconds, self.start, self.go = seconds, time.perf_counter(), threading.Event()

    def blocks(self):
        self.go.wait()
        rng, second = np.random.default_rng(0), np.pad(tone_audio([7]), (RATE // 2, RATE // 2 - 2400))
        for count in range(1, self.seconds * RATE // BLOCK + 1):
            now = count * BLOCK / RATE
            self.clock.observe(now, self.start + now / FAST + 5e-5 + rng.exponential(0.002))
            yield second[(count - 1) * BLOCK % RATE :][:BLOCK]


async def main(seconds, folder):
    import pylsl

    card = FastCard(seconds)
    offset = min(pylsl.local_clock() - time.perf_counter() for _ in range(100))
    settings = {"output.lsl": True, "state": folder, "mqtt.embedded_port": 0, "metrics.enabled": False}
    async with echoic.Listener(echoic.load_settings("tones", None, settings), source=card) as listener:
        inlets = [
            pylsl.StreamInlet(pylsl.resolve_byprop("type", kind, timeout=20)[0], 1000)
            for kind in ("Surprise", "Markers")
        ]
        for inlet in inlets:
            inlet.open_stream(20)
        card.go.set()
        await listener.run()
        stamps, markers = (inlet.pull_chunk(5, seconds)[1] for inlet in inlets)
        source_ids = [inlet.info(5).source_id() for inlet in inlets]
    errors = np.array(stamps) - (offset + card.start + (np.arange(len(stamps)) + 0.5) / FAST)
    print(
        json.dumps(
            {
                "ids_naming_the_host": sum(socket.gethostname() in name for name in set(source_ids)),
                "played": seconds,
                "received": len(stamps),
                "markers": len(markers),
                "worst_error_ms": 1000 * np.abs(errors).max(),
            }
        )
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LSLAPICFG"] = str(Path(scratch, "lsl.cfg"))
        Path(scratch, "lsl.cfg").write_text(LSL_SETTINGS)
        asyncio.run(main(int(sys.argv[1]), scratch))
