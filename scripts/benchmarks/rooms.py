"""One bird among echoes, neighbours and strangers, through the commands: fitted on train/, scored on test/.

Name some of its parts to run only those. With `--keep`, scenes and models are kept there and used again.
"""

import argparse
import json
import runpy
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from echoic.formats.annotations import read_annotation
from scripts.benchmarks.common import FINCHES, RULES, SONG, command, score, show
from support.altered_song import altered, changed, without
from support.rig import analysed, flags, of_type
from support.shared_data import SHARED

ZEBRA = "zebra-g402-types"
CHANGES = {
    "unchanged": changed(),
    "pitch +8%": changed(pitch=1.08),
    "pitch -8%": changed(pitch=0.92),
    "tempo +15%": changed(tempo=1.15),
    "tempo -15%": changed(tempo=0.85),
    "level +10 dB": changed(decibels=10),
    "level -10 dB": changed(decibels=-10),
}
CUT_OUT = {"gy6or6": "cf", "bl26lb16": "ac", "bird0": "dh"}
SCENES = runpy.run_path(str(SHARED / "scenes.py"))
PAIRING = runpy.run_path(str(SHARED / "score.py"))["align"]


class Trials:
    def __init__(self, scratch, song, birds):
        self.scratch, self.song, self.birds = scratch, song, birds

    def scene(self, name, bird, part):
        if name == "clean":
            return self.song / bird / part
        if not (folder := self.scratch / name / bird / part).exists():
            others = [self.song / other / part for other in FINCHES if other != bird]
            SCENES["render"](SCENES["SCENES"][name], self.song / bird / part, folder, others)
        return folder

    def copy(self, name, bird, part, change):
        folder = self.scratch / name / bird / part
        return folder if folder.exists() else altered(self.song / bird / part, folder, change)

    def model(self, name, bird, *arguments):
        if not (path := self.scratch / f"{name}-{bird}.npz").exists():
            command("fit", "--preset", "birdsong", "--out", path, *arguments)
        return "--model", path

    def labelled(self, scene, bird):
        return self.model(scene, bird, self.scene(scene, bird, "train"), "--labels")

    def with_labels(self, scene):
        for bird in (*self.birds, ZEBRA):
            test = self.scene(scene, bird, "test")
            show(f"{scene}, labels, {bird}", **score(self.scratch, test, test, *self.labelled(scene, bird)))

    def aviary(self):
        self.with_labels("aviary")

    def clean(self):
        self.with_labels("clean")

    def scenes(self):
        for scene in ("room", "fan", "neighbour"):
            self.with_labels(scene)

    def unlabelled(self, name, bird, *arguments):
        train, test = (self.scene("aviary", bird, part) for part in ("train", "test"))
        model = self.model(name, bird, *arguments)
        show(f"aviary, {name}, {bird}", **score(self.scratch, test, train, test, *model, map_on=train))

    def clean_and_room(self):
        for bird in self.birds:
            room = self.scene("aviary", bird, "train").glob("absent-*.flac")
            self.unlabelled("clean-and-room", bird, self.song / bird / "train", "--room", *sorted(room))

    def room_alone(self):
        """No annotation lies beside the recordings, so nothing says in which the bird is silent."""
        for bird in self.birds:
            if not (folder := self.scratch / "bare" / bird).exists():
                folder.mkdir(parents=True)
                for file in self.scene("aviary", bird, "train").glob("*.flac"):
                    (folder / file.name).symlink_to(file)
            self.unlabelled("room-alone", bird, folder)

    def strangers(self):
        """One rule on all of the model's labels. A share is of the sounds that are annotated."""
        for bird in self.birds:
            options = (
                *self.labelled("clean", bird),
                *flags("rules.r.max_per_minute=9999", preset="birdsong"),
            )
            others = [path for path in self.song.iterdir() if path.is_dir() and path.name != bird]
            folders = {path.name: path / ("test" if (path / "test").exists() else "train") for path in others}
            early, fired, sounds = {}, {}, {"cage noise": 25}
            for name, path in (folders | {"cage noise": SONG / "cage-noise.flac"}).items():
                events = analysed(path, *options)
                sounds.setdefault(name, sum(len(read_annotation(file)) for file in path.glob("*.csv")))
                early[name], fired[name] = (len(of_type(events, kind)) for kind in ("early", "trigger"))
            show(
                f"strangers, {bird}",
                fired=sum(fired.values()) / sum(sounds.values()),
                early=sum(early.values()) / sum(sounds.values()),
                fired_by_stranger={
                    name: round(count / sounds[name], 3) for name, count in fired.items() if count
                },
                own=self.hit_rate(self.song / bird / "test", "trigger", *options),
                own_within_any=self.hit_rate(
                    self.song / bird / "test", "trigger", *options, *flags("rules.r.within=any")
                ),
            )

    def pairs(self, folder, kind, *options):
        events = of_type(analysed(folder, *options), kind)
        for file in sorted(folder.glob("*.csv")):
            own = [event for event in events if Path(event["source"]).stem == file.stem]
            yield from (
                (row, event) for row, event in PAIRING(read_annotation(file), own) if row and row.label != "-"
            )

    def hit_rate(self, folder, kind, *options):
        return float(
            np.mean(
                [
                    bool(event) and event["label"] == row.label
                    for row, event in self.pairs(folder, kind, *options)
                ]
            )
        )

    def changes(self):
        for bird in self.birds:
            after, label = RULES[bird]
            options = (*self.labelled("clean", bird), *flags(preset="birdsong"))
            rule, branch, early = flags(f"rules.r.after={after}", f"rules.r.label={label}"), {}, {}
            for name, change in CHANGES.items():
                folder = self.copy(name, bird, "test", change)
                pairs = list(self.pairs(folder, "trigger", *options, *rule))
                sung = "".join(row.label for row, _ in pairs)
                targets = [
                    event
                    for place, (_, event) in enumerate(pairs)
                    if sung[: place + 1].endswith(after + label)
                ]
                branch[name] = round(float(np.mean([bool(event) for event in targets])), 3)
                early[name] = round(self.hit_rate(folder, "early", *options), 3)
            show(f"changed, {bird}", rule_hits=branch, early_labels_right=early)

    def new_types(self):
        for bird in self.birds:
            for label in CUT_OUT[bird]:
                train = self.copy(f"without-{label}", bird, "train", without(label))
                model = self.model(f"without-{label}", bird, train, "--labels")
                known = {row.label for file in train.glob("*.csv") for row in read_annotation(file)} | {"-"}
                pairs = self.pairs(
                    self.song / bird / "test", "surprise", *model, "--preset", "birdsong", "--continuous"
                )
                given = Counter(event and event["label"] for row, event in pairs if row.label == label)
                show(
                    f"{label} cut out, {bird}",
                    found=1 - given[None] / given.total(),
                    with_a_new_label=sum(count for name, count in given.items() if name and name not in known)
                    / given.total(),
                    labels=json.dumps(given),
                )


PARTS = ("aviary", "scenes", "clean", "clean_and_room", "room_alone", "strangers", "changes", "new_types")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--keep", type=Path)
    parser.add_argument("--song", type=Path, default=SONG, help="Another split of the same birds.")
    parser.add_argument("--birds", nargs="+", default=FINCHES)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        (scratch := options.keep or Path(folder)).mkdir(exist_ok=True)
        for part in options.parts:
            getattr(Trials(scratch, options.song, options.birds), part)()
