"""Alarms from sound, through `echoic analyse` with default settings.

Name the parts to run, or none for all. The streams take an hour and 20 GB to render: `--keep FOLDER` keeps
them, and the models.
"""

import argparse
import subprocess
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from pathlib import Path

import msgspec
import numpy as np
import soundfile
from scipy.signal import lfilter

from echoic.formats.annotations import read_annotation
from scripts.benchmarks.common import FINCHES, SONG, command, show
from support.altered_song import altered, changed
from support.long_streams import scenes, write_stream
from support.rig import ECHOIC

ADULTS = (*FINCHES, "zebra-g402", "zebra-r402")
CLEAN = dict.fromkeys(ADULTS, 100_000)
IN_AVIARY = {"gy6or6": 210_000, "bl26lb16": 125_000, "bird0": 125_000, "zebra-g402-types": 40_000}
A_DAY, STAY = 5000, 400


def recordings(bird, part="*"):
    return sorted((SONG / bird).glob(f"{part}/*.flac"))


def others(bird):
    return [SONG / other / "train" for other in FINCHES if other != bird]


def syllables(file):
    return [row for row in read_annotation(Path(file).with_suffix(".csv")) if row.label != "-"]


def changes(folders, *options):
    """Each change, with the folder in which it came and the annotated syllables of that until then."""
    arguments = [*ECHOIC, "analyse", *folders, "--preset", "birdsong", "--continuous", *options]
    with subprocess.Popen(list(map(str, arguments)), stdout=subprocess.PIPE) as process:
        events = [msgspec.json.decode(line) for line in process.stdout if b'"type":"change"' in line]
    assert process.returncode == 0
    for event in events:
        source = Path(event["source"])
        earlier = sum(len(syllables(file)) for file in source.parent.glob("*.flac") if file < source)
        event["folder"] = folders.index(source.parent)
        event["delay"] = earlier + sum(row.onset <= event["decided"] for row in syllables(source))
    return events


def show_swaps(name, trials):
    """A trial is its events and the number of swaps, each of which begins a folder."""
    delays, extra = [], 0
    for events, swaps in trials:
        found = [[event["delay"] for event in events if event["folder"] == swap + 1] for swap in range(swaps)]
        delays += [delay[0] for delay in found if delay]
        extra += len(events) - sum(map(bool, found))
    events = [event for events, _ in trials for event in events]
    show(
        name,
        swaps=sum(swaps for _, swaps in trials),
        found=len(delays),
        other_events=extra,
        median=np.median(delays),
        longest=max(delays),
        as_singer=sum(event["signal"] == "singer" for event in events),
        as_not_the_bird=sum(event["cause"] == "stranger" for event in events),
    )


class Trials:
    def __init__(self, scratch, pool):
        self.scratch, self.pool = scratch, pool

    def stream(self, name, bird, count, **options):
        """Drawn from all of the bird's recordings, with the name for a seed."""
        if not (folder := self.scratch / name / bird).exists():
            rng, draft = (
                np.random.default_rng(zlib.crc32(f"{name} {bird}".encode())),
                folder.with_suffix(".new"),
            )
            write_stream(draft, recordings(bird), count, rng, others=others(bird), **options)
            draft.rename(folder)
        return folder

    def model(self, scene, bird):
        if not (path := self.scratch / f"{scene}-{bird}.npz").exists():
            folder = SONG / bird / "train"
            if scene != "clean":
                source, folder = folder, self.scratch / "train" / scene / bird
                scenes()["render"](scenes()["SCENES"][scene], source, folder, others(bird))
            labels = ["--labels"] * (bird in IN_AVIARY)
            command("fit", folder, *labels, "--preset", "birdsong", "--out", path)
        return "--model", path

    def stay(self, bird, visit=0):
        return self.stream(f"stay-{visit}", bird, STAY, calls=False)

    def pairs(self):
        pairs = list(permutations(ADULTS, 2))
        bouts = {bird: self.stream("bout", bird, 1, calls=False) for bird in ADULTS}
        stays = {bird: self.stay(bird) for bird in ADULTS}
        models = {bird: self.model("clean", bird) for bird in ADULTS}
        for name, firsts, options in (
            ("no model", stays, dict.fromkeys(ADULTS, ())),
            ("with a model", stays, models),
            ("with a model, after one bout", bouts, models),
        ):
            jobs = [self.pool.submit(changes, [firsts[a], stays[b]], *options[a]) for a, b in pairs]
            show_swaps(f"pairs, {name}", [(job.result(), 1) for job in jobs])

    def chains(self):
        rng, plain, fitted = np.random.default_rng(0), [], []
        for first in range(len(ADULTS)):
            birds = np.cumsum([first, *rng.integers(1, len(ADULTS), 10)]) % len(ADULTS)
            folders = [self.stay(ADULTS[bird], visit) for visit, bird in enumerate(birds)]
            plain.append(self.pool.submit(changes, folders))
            fitted.append(self.pool.submit(changes, folders, *self.model("clean", ADULTS[first])))
        for name, jobs in (("no model", plain), ("with the first bird's model", fitted)):
            show_swaps(f"chains of ten, {name}", [(job.result(), 10) for job in jobs])

    def steady_streams(self, scene):
        counts, rendered = (CLEAN, None) if scene == "clean" else (IN_AVIARY, scene)
        return {bird: self.stream(scene, bird, count, scene=rendered) for bird, count in counts.items()}

    def steady(self):
        for scene, with_model in (("clean", False), ("clean", True), ("aviary", True)):
            streams = self.steady_streams(scene)
            options = [self.model(scene, bird) if with_model else () for bird in streams]
            found = self.pool.map(lambda folder, more: changes([folder], *more), streams.values(), options)
            files = [file for folder in streams.values() for file in folder.glob("*.flac")]
            show(
                f"steady, {scene}, {'with models' if with_model else 'no model'}",
                syllables=sum(len(syllables(file)) for file in files),
                hours=sum(soundfile.info(file).duration for file in files) / 3600,
                alarms=[
                    (bird, e["delay"], e["summary"])
                    for bird, of in zip(streams, found, strict=True)
                    for e in of
                ],
            )

    def rooms(self):
        """The room or the microphone changes after 2,000 syllables."""

        def duller(samples, rate, rows):
            kept = np.exp(-2 * np.pi * 1500 / rate)
            return lfilter([1 - kept], [1, -kept], samples) * 2, rows

        for bird in FINCHES:
            before = self.stream("before", bird, 2000)
            dry = self.stream("after", bird, 800, calls=False)
            afters = {
                scene: self.stream(scene, bird, 800, scene=scene) for scene in ("fan", "room", "neighbour")
            }
            for name, change in (("gain", changed(decibels=-15)), ("filter", duller)):
                afters[name] = self.scratch / name / bird
                afters[name].exists() or altered(dry, afters[name], change)
            for name, options in (("no model", ()), ("with a model", self.model("clean", bird))):
                jobs = {
                    kind: self.pool.submit(changes, [before, to], *options) for kind, to in afters.items()
                }
                found = {kind: [e["signal"] for e in job.result()] for kind, job in jobs.items()}
                show(f"rooms, {bird}, {name}", **found)

    def drifting(self, bird):
        """A steady day, and then six of drift, up or down."""
        daily = 0.005 * (-1) ** ADULTS.index(bird)
        return self.stream("pitch", bird, 7 * A_DAY, pitch=lambda sung: 1 + daily * max(0, sung / A_DAY - 1))

    def pitch(self):
        jobs = {"no model": [], "with a model": []}
        for bird in ADULTS:
            folder = self.drifting(bird)
            jobs["no model"].append(self.pool.submit(changes, [folder]))
            jobs["with a model"].append(self.pool.submit(changes, [folder], *self.model("clean", bird)))
        for name, runs in jobs.items():
            found = [[(e["signal"], round(e["delay"] / A_DAY - 1, 1)) for e in run.result()] for run in runs]
            show(f"pitch drifts by 0.5% a day, {name}", days=found)


PARTS = ("pairs", "chains", "rooms", "pitch", "steady")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--keep", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(2) as pool:
        (scratch := options.keep or Path(folder)).mkdir(exist_ok=True)
        for part in options.parts:
            getattr(Trials(scratch.resolve(), pool), part)()
