"""Fitted models, of a bird or of a corpus. Each is one `.npz` of plain arrays, with no pickle."""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from pydantic import ValidationError

from echoic.checks import SavedArrays
from echoic.compiled import Floats, Integers
from echoic.config.birdsong import FEATURE_SETTINGS, BirdsongSettings
from echoic.config.settings import LONGEST_LABEL, Settings
from echoic.detectors.regime.observations import Observation
from echoic.detectors.regime.snapshot import as_arrays, from_arrays
from echoic.errors import InputError, SettingsError
from echoic.events import NOISE
from echoic.formats.archive import Groups, read_archive, write_archive
from echoic.models.early import Discriminant, Timing
from echoic.models.hmm.snapshot import Snapshot
from echoic.stream.segment.birdsong.contours import Contours
from echoic.stream.segment.birdsong.ear import Ear
from echoic.stream.segment.birdsong.onset_frames import FRAME_VALUES, FRAMES
from echoic.stream.segment.birdsong.segmenter import BirdsongSegmenter, song_segmenter
from echoic.stream.segment.birdsong.syllable import VECTOR_SIZE
from echoic.stream.segment.registry import kind_of

BIRD_FORMAT, CORPUS_FORMAT = 3, 1
MOST_BASELINE = 2000
_GATE_OF_FORMAT_1 = {"shortest_whistle_s": 1.0, "echo_depth_db": 0.0, "trim_edges": False}
"""Its labels hold only for sounds that are cut as they were in its fit."""


class Quality(NamedTuple):
    """How a fit did on song that it held out, against the labels that it was taught."""

    syllables: int
    errors: int
    """Insertions, deletions and substitutions."""
    not_found: list[str]
    """Types that it misses or mistakes more often than not, in all of the song."""


class Repertoire(NamedTuple):
    """The sounds that the model was fitted to, bout after bout. Sequence models learn them on loading."""

    labels: list[str]
    times: Floats
    ends: Integers
    """Where each bout ends."""

    def bouts(self) -> list[list[str]]:
        return [self.labels[start:end] for start, end in zip([0, *self.ends], self.ends, strict=False)]

    def latest(self) -> list[Observation]:
        previous = [label for bout in self.bouts() for label in [None, *bout[:-1]]]
        sounds = list(zip(self.labels, previous, self.times.tolist(), strict=False))
        return [Observation(*sound, {}) for sound in sounds[-MOST_BASELINE:]]

    def without_noise(self) -> "Repertoire":
        kept = np.array([label != NOISE for label in self.labels], bool)
        ends = np.unique(np.cumsum(kept)[self.ends - 1])
        return Repertoire(
            [label for label in self.labels if label != NOISE], self.times[kept], ends[ends > 0]
        )


@dataclass(frozen=True, repr=False)
class FittedModel:
    """A bird's segmentation, labels and sequence statistics. Get one from `fit` or `load`."""

    birdsong: BirdsongSettings
    hmm: Snapshot
    repertoire: Repertoire
    early: Discriminant | None = None
    """Gives the early labels of a model of format 1, which has no ear."""
    ear: Ear | None = None
    quality: Quality | None = None
    """Only from `fit`. It is not saved."""
    baseline: Sequence[Observation] = ()
    """Its latest syllables as they sounded, for change detection. Formats 1 and 2 have none."""
    ancestors: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """For the hash of each file that it was renamed from, what that one's labels are called here."""
    contours: Contours = field(default_factory=Contours)
    """Each label's usual pitch, for rules. A model from before release 0.5 has none."""

    def __repr__(self) -> str:
        return f"<FittedModel of {len(self.repertoire.labels):,} syllables, labelled {' '.join(self.labels)}>"

    @property
    def labels(self) -> list[str]:
        return sorted({str(name) for name in self.hmm["names"]} - {NOISE})

    @cached_property
    def timing(self) -> Timing:
        times = np.split(self.repertoire.times, self.repertoire.ends)
        return Timing(list(zip(self.repertoire.bouts(), times, strict=False)), self.labels)

    def song_before(self, time: float) -> list[Observation]:
        """The baseline, or else the repertoire's latest labels, as if they had just been heard."""
        song = self.baseline or self.repertoire.latest()
        shift = time - song[-1].time - song[-1].duration if song else 0.0
        return [sound._replace(time=sound.time + shift) for sound in song]

    def applied_to(self, settings: Settings) -> Settings:
        """The settings with the model's segmentation, except for the keys that the user has set."""
        if not kind_of(settings).is_song:
            raise SettingsError(f"this model is for the birdsong preset, not {settings.preset}")
        changed = settings.birdsong.model_dump(exclude_unset=True, exclude_none=True)
        for key in FEATURE_SETTINGS:
            if changed.get(key, fitted := getattr(self.birdsong, key)) != fitted:
                raise SettingsError(
                    f"the model was fitted with birdsong.{key} = {fitted}: use that, or fit again"
                )
        return settings.model_copy(update={"birdsong": self.birdsong.model_copy(update=changed)})

    def segmenter(self, settings: Settings, rate: int) -> BirdsongSegmenter:
        """For settings that the model has been `applied_to`."""
        return song_segmenter(settings, self.ear, rate)

    def label_counts(self) -> dict[str, int]:
        counts = Counter(self.repertoire.labels)
        return {label: counts[label] for label in self.labels}

    def renamed(self, names: Mapping[str, str], file: Path | None = None) -> "FittedModel":
        """Labels that get the same name are merged, and one named `-` becomes noise.

        With the `file` that it came from, what streams learned under that carries on, if no labels merge.
        """
        for old, new in names.items():
            if old not in self.labels:
                raise InputError(f"the model has no label {old!r}: it has {', '.join(self.labels)}")
            if not 0 < len(new) <= LONGEST_LABEL or not new.isprintable():
                raise InputError(f"a label must be 1 to {LONGEST_LABEL} printable characters, not {new!r}")
            if new != new.strip() or new == "*" or "|" in new:
                raise InputError(f"rules could not name {new!r}: leave out *, | and spaces at the ends")
            if (
                new != NOISE
                and new in "\N{EN DASH}\N{EM DASH}\N{MINUS SIGN}\N{HYPHEN}\N{NON-BREAKING HYPHEN}"
            ):
                raise InputError(
                    f"{new!r} looks like {NOISE}, which makes a label noise: type that, or a name"
                )
        labels = [names.get(label, label) for label in self.repertoire.labels]
        repertoire = self.repertoire._replace(labels=labels).without_noise()
        states = np.array([names.get(str(name), str(name)) for name in self.hmm["names"]])
        ear = self.ear and self.ear._replace(names=[names.get(name, name) for name in self.ear.names])
        baseline = [sound._replace(label=names.get(sound.label, sound.label)) for sound in self.baseline]
        hmm = self.hmm | {"names": states}
        model = replace(self, hmm=hmm, repertoire=repertoire, ear=ear, baseline=baseline, ancestors={})
        model = replace(model, contours=self.contours.renamed(names))
        if len(model.labels) < len(self.labels):
            return model
        ancestors = {
            **self.ancestors,
            **({hash_of(file): {label: label for label in self.labels}} if file else {}),
        }
        chained = {
            key: {old: names.get(new, new) for old, new in to.items()} for key, to in ancestors.items()
        }
        return replace(model, ancestors=chained)

    def save(self, path: str | Path) -> None:
        own: dict[str, Any] = {
            "format": BIRD_FORMAT,
            "birdsong": self.birdsong.model_dump_json(),
            "labels": np.array(self.repertoire.labels, str),
            "times": self.repertoire.times,
            "ends": self.repertoire.ends,
            "ancestors": json.dumps(self.ancestors),
        }
        optional = ("early", self.early), ("ear", self.ear), ("contours", self.contours)
        parts = {name: part.arrays() for name, part in optional if part}
        write_archive(
            Path(path), {"model": own, "hmm": self.hmm, "baseline": as_arrays(self.baseline), **parts}
        )

    @classmethod
    def load(cls, path: str | Path) -> "FittedModel":
        if not isinstance(model := load_model(path), FittedModel):
            raise InputError(f"{path} is a model of a corpus, not of a bird")
        return model

    @classmethod
    def _of(cls, parts: Groups) -> "FittedModel":
        version = next(
            (old for old in (1, 2) if np.array_equal(parts["model"].get("format", 0), old)), BIRD_FORMAT
        )
        saved = SavedArrays(parts["model"], "model", version)
        labels = saved.texts("labels", (None,))
        times = saved.floats("times", (len(labels),), 0, 1e12)
        ends = saved.integers("ends", (None,), 1, len(labels))
        saved.require(
            np.all(np.diff(times) >= 0) and np.all(np.diff(ends) > 0), "its sounds are out of order"
        )
        states = len(SavedArrays(parts["hmm"], "HMM", 1).texts("names", (None,)))
        early = Discriminant.of(parts["early"], FRAMES, states + 1, FRAME_VALUES) if parts["early"] else None
        birdsong = BirdsongSettings.model_validate_json(saved.texts("birdsong", ())[0])
        birdsong = birdsong.model_copy(update=_GATE_OF_FORMAT_1 if version == 1 else None)
        model = cls(
            birdsong,
            parts["hmm"],
            Repertoire(labels, times, ends),
            early,
            Ear.of(parts["ear"]) if parts["ear"] else None,
            ancestors=_ancestors(saved.texts("ancestors", ())[0]) if "ancestors" in parts["model"] else {},
            baseline=from_arrays(parts["baseline"]) if version == BIRD_FORMAT else (),
            contours=Contours.of(parts["contours"]) if parts["contours"] else Contours(),
        )
        saved.require(
            not model.ear or set(model.ear.labels) <= set(model.labels), "its parts have other labels"
        )
        sizes = {len(sound.vector) for sound in model.baseline if sound.vector is not None}
        saved.require(sizes <= {VECTOR_SIZE}, "its song has the wrong shape")
        return model


@dataclass(frozen=True, repr=False)
class CorpusModel:
    """Pieces as each viewpoint labels them. Long-term models learn them on loading."""

    columns: dict[str, list[str]]
    """The labels, and each viewpoint's; empty where it has none."""
    ends: Integers
    polyphony: str

    def __repr__(self) -> str:
        return f"<CorpusModel of {len(self.columns['label']):,} sounds in {len(self.ends):,} pieces>"

    def label_counts(self) -> dict[str, int]:
        return dict(sorted(Counter(self.columns["label"]).items()))

    def pieces(self, name: str) -> list[list[str]]:
        column = self.columns.get(name, [])
        return [
            list(filter(None, column[start:end]))
            for start, end in zip([0, *self.ends], self.ends, strict=False)
        ]

    def applied_to(self, settings: Settings) -> Settings:
        if settings.midi.polyphony != self.polyphony:
            raise SettingsError(
                f"the model was fitted with midi.polyphony = {self.polyphony}: use that, or fit again"
            )
        return settings

    def save(self, path: str | Path) -> None:
        own = {"format": CORPUS_FORMAT, "ends": self.ends, "polyphony": self.polyphony}
        columns = {name: np.array(column, np.str_) for name, column in self.columns.items()}
        write_archive(Path(path), {"model": own, "corpus": {"format": CORPUS_FORMAT, **columns}})

    @classmethod
    def load(cls, path: str | Path) -> "CorpusModel":
        if not isinstance(model := load_model(path), CorpusModel):
            raise InputError(f"{path} is a model of a bird, not of a corpus")
        return model

    @classmethod
    def _of(cls, parts: Groups) -> "CorpusModel":
        saved, corpus = (SavedArrays(parts[name], "model", CORPUS_FORMAT) for name in ("model", "corpus"))
        count = len(corpus.texts("label", (None,)))
        columns = {name: corpus.texts(name, (count,)) for name in parts["corpus"].keys() - {"format"}}
        return cls(columns, saved.integers("ends", (None,), 1, count), saved.texts("polyphony", ())[0])


def _ancestors(text: str) -> dict[str, dict[str, str]]:
    try:
        return msgspec.json.decode(text, type=dict[str, dict[str, str]])
    except msgspec.DecodeError:
        raise InputError("its earlier names cannot be read") from None


def hash_of(file: Path) -> str:
    return hashlib.sha256(file.read_bytes()).hexdigest()


def load_model(path: str | Path) -> FittedModel | CorpusModel:
    """Whichever kind `fit` saved there."""
    parts = read_archive(Path(path), "model")
    try:
        return (CorpusModel if "corpus" in parts else FittedModel)._of(parts)
    except (InputError, ValidationError) as error:
        raise InputError(f"{path}: {error}") from None
