"""Eight simulated cards, two of them identical, are replugged at random while eight cages listen."""

import asyncio
import os
import re
import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np

import echoic
from echoic.stream.sources.live import open_source
from scripts.benchmarks.common import show
from support import rig
from support.simulated_cards import Cards, decibels

NAMES = ("Twin", "Twin", "USB Mic", "USB Mic Pro", "Other USB Mic", "Mic A", "Mic B", "Mic C")
LEVELS = [150 * 2**cage for cage in range(len(NAMES))]
ROUNDS, PATIENCE = 25, 30


async def replug(folder):
    cards, rng, places = Cards(folder), np.random.default_rng(0), list(range(len(NAMES)))
    for cage, name in enumerate(NAMES):
        cards.plug(cage, name, LEVELS[cage])
    os.environ.update(cards.variables)
    sources = [line.partition("\t")[0] for line in rig.echoic("devices").stdout.splitlines()][: len(NAMES)]
    common = {"state": folder, "mqtt.embedded_port": 0, "metrics.enabled": False}
    streams = [
        echoic.load_settings("birdsong", None, common | {"stream": f"cage-{cage}", "source": source})
        for cage, source in enumerate(sources)
    ]
    counts = Counter(replugged=0, readings=0, of_another_card=0, not_back=0)
    async with echoic.Listener(streams) as listener:
        running = asyncio.create_task(listener.run())

        def listening():
            heard = [s["level_db"] if s["input"] == "ok" else None for s in listener.statuses()]
            for cage, level in enumerate(heard):
                counts["readings"] += level is not None
                counts["of_another_card"] += level is not None and abs(level - decibels(LEVELS[cage])) > 3
            return [level is not None for level in heard]

        await asyncio.sleep(3)
        for _ in range(ROUNDS):  # Two at a time, so that they can come back in each other's places.
            pair = rng.choice(len(NAMES), 2, replace=False).tolist()
            for cage in pair:
                await asyncio.to_thread(cards.unplug, places[cage])
            for cage, place in zip(
                pair, rng.permutation([places[cage] for cage in pair]).tolist(), strict=True
            ):
                cards.plug(place, NAMES[cage], LEVELS[cage])
                places[cage] = place
            for _ in range(2 * PATIENCE):
                await asyncio.sleep(0.5)
                if is_back := all(listening()[2:]):
                    break
            await asyncio.sleep(1.1)  # A level is of the last second.
            listening()
            counts.update(replugged=2, not_back=not is_back)
        show("eight cards", **counts, twins_listening=sum(listening()[:2]))
        listener.stop()
        await running


def stamps(folder):
    """How far the stream's clock is from the moment at which the card started."""
    (folder := Path(folder, "stamps")).mkdir()
    cards = Cards(folder)
    os.environ.update(cards.variables, CARDLOG=str(log := folder / "log"))
    cards.plug(0, "Mic", 1000)
    for name, rules in (("deep", {}), ("shallow", {"rules.r.label": "*"})):
        log.write_text("")
        settings, heard = echoic.load_settings("birdsong", None, {"source": "mic:Mic"} | rules), 0
        with closing(open_source([settings])) as source:
            for block in source.blocks():
                if (
                    heard := heard + (len(block) / 48000 if isinstance(block, np.ndarray) else block.seconds)
                ) > 5:
                    break
            began = float(re.findall(r"(\S+) hw:0 cap start", log.read_text())[0])
            show(f"stamps with a {name} buffer", ms_late=1000 * (source.clock.moment(heard) - heard - began))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        stamps(folder)
        asyncio.run(replug(folder))
