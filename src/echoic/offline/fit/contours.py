"""Learns each syllable type's usual pitch."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import count, takewhile

import numpy as np

from echoic.config.settings import Settings
from echoic.formats.snippets import Span
from echoic.offline.fit.corpus import Recording
from echoic.offline.renditions import read_renditions
from echoic.stream.segment.birdsong.contours import STEP_S, Contours, usual_pitch

RENDITIONS = 24


def contours_of(heard: Sequence[Recording], labels: Collection[str], settings: Settings) -> Contours:
    found = defaultdict(list)
    for recording in heard:
        for sound, label in zip(recording.sounds, recording.labels, strict=True):
            if label in labels and sound.offset:
                found[label].append(Span(str(recording.path), sound.onset, sound.offset))
    chosen = {label: spans[:: 1 + len(spans) // (RENDITIONS + 1)] for label, spans in found.items()}
    renditions, combs = read_renditions([span for spans in chosen.values() for span in spans], settings)
    contours = Contours()
    for label, spans in chosen.items():
        own = [renditions[span] for span in spans if span in renditions]
        contours[label] = np.array(
            list(takewhile(bool, (usual_pitch(own, combs, step * STEP_S) for step in count(1))))
        )
    return contours
