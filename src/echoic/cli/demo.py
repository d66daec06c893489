"""The demo: synthesised tones go through the audio path and a broker, and a subscriber draws them."""

import asyncio

import aiomqtt
import numpy as np
from rich.console import Console, Group
from rich.live import Live
from rich.panel import Panel
from rich.text import Text

from echoic.cli.running import announce_and_run, watched
from echoic.config.segmenters import PAPER_FREQUENCIES
from echoic.config.settings import Settings
from echoic.events import Bout, Change, Surprise, from_json
from echoic.formats.audio import AudioArray
from echoic.offline.experiments.stimuli import render_tones, trial_symbols
from echoic.stream.sources.replay import Replay

RATE, TONE_SECONDS = 48_000, 0.05
RANDOM_TONES, REPEATING_TONES, CYCLE = 100, 60, 10
PAUSE_SECONDS = 2
BARS = " ▁▂▃▄▅▆▇█"
PLOT_BITS = 8


async def watch_demo(settings: Settings, trials: int) -> None:
    rng = np.random.default_rng(settings.seed)
    parts = []
    for _ in range(trials):
        symbols = trial_symbols("transition", RANDOM_TONES, REPEATING_TONES, CYCLE, rng)
        tones = render_tones(np.take(PAPER_FREQUENCIES, symbols), TONE_SECONDS, RATE)
        parts += [np.zeros(PAUSE_SECONDS * RATE, tones.dtype), tones]
    audio = np.concatenate(parts[1:])
    async with watched(settings, Replay(AudioArray(audio, RATE, "synthesised tones"))) as (
        listener,
        subscriber,
    ):
        drawing = asyncio.create_task(DemoView(Console()).follow(subscriber), name="view")
        await announce_and_run(listener)
        await asyncio.wait([drawing], timeout=2)
        drawing.cancel()


class DemoView:
    def __init__(self, console: Console) -> None:
        self._console = console
        self._tones: list[Surprise] = []
        self._changes: list[Change] = []

    async def follow(self, subscriber: aiomqtt.Client) -> None:
        with Live(self, console=self._console, refresh_per_second=20):
            async for message in subscriber.messages:
                if message.topic.value.endswith("/status"):
                    continue
                event = from_json(message.payload)
                if isinstance(event, Surprise):
                    self._tones.append(event)
                elif isinstance(event, Change):
                    self._changes.append(event)
                elif isinstance(event, Bout) and event.cause == "end":
                    return

    def __rich__(self) -> Panel:
        tones = self._tones[-max(10, self._console.width - 12) :]
        story = Text(
            f"{RANDOM_TONES} random tones, then a cycle of {CYCLE} that starts to repeat at tone "
            f"{RANDOM_TONES + CYCLE}.\n"
        )
        if tones:
            story.append(f"Tone {tones[-1].index}: {tones[-1].features.get('frequency_hz', 0):.0f} Hz\n")
        news = Text(
            "\n".join(f"▲ {change.summary}" for change in self._changes) or "No change yet.", "bold yellow"
        )
        return Panel(Group(story, self._plot(tones), news), title="echoic: surprise at each tone")

    def _plot(self, tones: list[Surprise]) -> Text:
        marked = {change.index for change in self._changes}
        plot = Text(no_wrap=True)
        for floor in reversed(range(PLOT_BITS)):
            plot.append(f"{floor + 1} bits │" if floor % 2 else "       │", "dim")
            for tone in tones:
                eighths = round(8 * ((tone.ppm.information_content_noise_free if tone.ppm else 0) - floor))
                plot.append(BARS[min(max(eighths, 0), 8)], "yellow" if tone.index in marked else "cyan")
            plot.append("\n")
        plot.append(" " * 8 + "".join("▲" if tone.index in marked else " " for tone in tones), "yellow")
        return plot
