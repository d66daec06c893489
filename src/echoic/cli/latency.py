"""Times a rig by loopback: echoic plays a tone, hears it, and answers with the next."""

import asyncio
import json
import time

from echoic.cli.running import announce_and_run, watched
from echoic.config.closed_loop import Rule, Stimulus
from echoic.config.settings import Settings
from echoic.errors import DeviceError
from echoic.events import Surprise, from_json
from echoic.offline.scoring.rehearsal import percentiles
from echoic.stream.actions.stimuli import render
from echoic.stream.sources.microphone import Microphone

CALL_HZ, ANSWER_HZ = 1000.0, 2000.0
INTERVAL, PATIENCE = 0.25, 40


async def measure_latency(settings: Settings, count: int) -> None:
    call, answer = (Stimulus(frequency_hz=hertz, duration=0.02, ramp=0.003) for hertz in (CALL_HZ, ANSWER_HZ))
    settings = settings.model_copy(
        update={
            "stream": "latency",
            "page": settings.page.model_copy(update={"enabled": False}),
            "source": settings.source or "mic",
            "rules": {"answer": Rule(label=("0",), play=answer)},
            "tones": settings.tones.model_copy(update={"frequencies": (CALL_HZ, ANSWER_HZ)}),
            "actions": settings.actions.model_copy(update={"hears_playback": False, "late": INTERVAL}),
        }
    )
    figures: dict[str, list[float]] = {
        name: []
        for name in ("sound_in_to_sound_out_ms", "decided_to_sound_out_ms", "sound_in_to_subscriber_ms")
    }
    async with watched(settings) as (listener, subscriber):
        stream = listener.streams[settings.stream]
        card = stream.source
        assert isinstance(card, Microphone)
        probe = card.load(render(call, card.origin.rate, 0), settings.actions.output_channel)

        async def collect() -> None:
            heard: Surprise | None = None
            async for message in subscriber.messages:
                arrival = time.perf_counter()
                if not message.topic.value.endswith("/surprise") or not isinstance(
                    tone := from_json(message.payload), Surprise
                ):
                    continue
                if tone.label == "0":
                    heard = tone
                    figures["sound_in_to_subscriber_ms"].append(
                        1000 * (arrival - card.clock.moment(tone.onset))
                    )
                elif tone.label == "1" and heard:
                    figures["sound_in_to_sound_out_ms"].append(1000 * (tone.onset - heard.onset))
                    figures["decided_to_sound_out_ms"].append(1000 * (tone.onset - heard.decided))
                    heard = None

        tasks = [asyncio.create_task(announce_and_run(listener)), asyncio.create_task(collect())]
        calls = 0
        while (
            not tasks[0].done()
            and (answered := len(figures["sound_in_to_sound_out_ms"])) < count
            and calls - answered < PATIENCE + count // 10
        ):
            await asyncio.sleep(INTERVAL)
            # An odd delay lets the tones fall all over the card's period.
            due = stream.time + 0.05 + calls * 0.00137 % 0.03
            card.play(probe, due, due + INTERVAL, lambda outcome, start: None)
            calls += 1
        listener.stop()
        await tasks[0]
        tasks[1].cancel()
    if not figures["sound_in_to_sound_out_ms"]:
        raise DeviceError(
            "no tone came back: wire the output to the input, or put the speaker by the microphone"
        )
    print(
        json.dumps(
            {"tones": len(figures["sound_in_to_sound_out_ms"])}
            | {name: percentiles(values) for name, values in figures.items()},
            indent=2,
        )
    )
