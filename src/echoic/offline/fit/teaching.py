"""Teaches an ear, and tries it on the song that was held out."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from echoic.blocks import Row
from echoic.compiled import Samples
from echoic.config.settings import Settings
from echoic.events import NOISE
from echoic.models.ear.descent import Descent
from echoic.models.ear.gradient import gradient
from echoic.models.ear.network import NAMES, Network
from echoic.offline.fit.lesson import Lesson
from echoic.offline.fit.mixing import Mixer
from echoic.offline.fit.practice import Practice
from echoic.offline.fit.track import DOUBTFUL_BACKGROUND
from echoic.offline.scoring.measures import Tally
from echoic.stream.pipeline.fitted import Quality
from echoic.stream.segment.birdsong.ear import Ear
from echoic.stream.segment.birdsong.ear_finder import EarFinder
from echoic.stream.segment.birdsong.finder import CLOSED, Span

SHARDS, PIECES = 2, 6
"""A step's pieces are worked on in so many threads on any machine, so that a seed gives one result."""
FEWEST_STEPS, MOST_STEPS, STEPS_A_SYLLABLE = 400, 3000, 3
WARMING_STEPS, COOLING_SHARE, UNSEEN_SHARE = 30, 0.7, 0.85
"""The rate falls to nothing over the last part of the steps. What was held out joins in near the end."""
LEAST_SURE, MOST_SURE, UNSURE_PERCENT = 1.0, 6.0, 10
"""An ear's `sure` is this percentile of the log odds of its own song, within these bounds."""
SHORTEST_SHARE = 0.5
"""Of the shortest syllables that were taught."""


def steps_for(lesson: Lesson, effort: float) -> int:
    syllables = int(np.sum(lesson.song.marks["name"] >= 0))
    return round(effort * min(max(STEPS_A_SYLLABLE * syllables, FEWEST_STEPS), MOST_STEPS))


def descend(
    network: Network, mixer: Mixer, steps: int, rng: np.random.Generator, progress: Callable[[float], None]
) -> Iterator[int]:
    """Changes the network in place, and gives the number of each step before it takes it."""
    descent, shards = Descent(network), rng.spawn(SHARDS)
    with ThreadPoolExecutor(SHARDS) as pool:
        for step in range(steps):
            yield step
            slopes = list(pool.map(lambda shard: gradient(network, *mixer.batch(PIECES, shard))[0], shards))
            pace = min((step + 1) / WARMING_STEPS, 1.0, (1 - step / steps) / COOLING_SHARE)
            descent.step(Network(*(np.add.reduce(parts) for parts in zip(*slopes, strict=True))), pace)
            progress((step + 1) / steps)


def teach(
    lesson: Lesson,
    steps: int,
    settings: Settings,
    progress: Callable[[float], None],
    start: Network | None = None,
) -> tuple[Ear, Quality]:
    """From nothing, or from the layers of a network that has other types."""
    rng = np.random.default_rng(settings.seed)
    practice, network = Practice(lesson, steps, rng), Network.random(len(lesson.names), rng)
    if start:
        network.head[:NAMES], network.head_biases[:NAMES] = start.head[:NAMES], start.head_biases[:NAMES]
        network = network._replace(weights=start.weights.copy(), biases=start.biases.copy())
    own = lesson.song.marks[lesson.song.marks["name"] >= 0]
    shortest_s = SHORTEST_SHARE * float(np.percentile(own["last"] - own["first"], 1)) / lesson.scale.rate
    ear = Ear(network, lesson.names, 1.0, shortest_s, LEAST_SURE)
    for step in descend(network, practice, steps, rng, progress):
        if step == int(UNSEEN_SHARE * steps):
            held_out, _ = _tried(ear, lesson, lesson.held_from, settings)
            practice.release()
    whole, log_odds = _tried(ear, lesson, 0, settings)
    sure = min(max(float(np.percentile(log_odds or [0.0], UNSURE_PERCENT)), LEAST_SURE), MOST_SURE)
    quality = Quality(held_out.labelled, held_out.errors, whole.types_not_found())
    return ear._replace(power=lesson.power, sure=sure), quality


def _tried(ear: Ear, lesson: Lesson, start: int, settings: Settings) -> tuple[Tally, list[float]]:
    """On the song from this sample on. Also gives each syllable's log odds of being the singer's."""
    song, rate, tally = lesson.song, lesson.scale.rate, Tally()
    truth = [
        Row((first - start) / rate, (last - start) / rate, lesson.names[name] if name >= 0 else NOISE)
        for first, last, name, doubt in song.marks[song.marks["first"] >= start].tolist()
        if name != DOUBTFUL_BACKGROUND or doubt == 1
    ]
    spans = spans_in(song.samples[start:], ear, settings, rate)
    tally.add(truth, rows_of(spans, rate))
    return tally, [span.confidence for span in spans if span.label]


def spans_in(samples: Samples, ear: Ear, settings: Settings, rate: int, *, eager: bool = False) -> list[Span]:
    finder = EarFinder(ear, settings.birdsong, settings.early, rate, eager=eager)
    return [span for span in (*finder.push(samples), *finder.interrupt(0)) if span.outcome == CLOSED]


def rows_of(spans: Sequence[Span], rate: int) -> list[Row]:
    return [Row(max(0, span.first) / rate, span.last / rate, span.label or NOISE) for span in spans]
