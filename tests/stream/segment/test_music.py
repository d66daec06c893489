import numpy as np
import pytest

from support.inputs import heard, labels, melody_audio
from support.rig import of_type

SCALE = [60, 62, 64, 65, 67, 66, 72, 48, 43, 84]


@pytest.mark.parametrize("rate", [22050, 48000])
@pytest.mark.parametrize(("gap", "vibrato"), [(0.08, 0), (0, 0), (0.08, 0.6), (0, 0.3)])
def test_notes_are_found_detached_legato_and_with_vibrato(rate, gap, vibrato):
    notes = of_type(heard(melody_audio(SCALE, rate, gap=gap, vibrato=vibrato), "music", rate), "surprise")
    assert labels(notes) == list(map(str, SCALE))
    assert [note["onset"] for note in notes] == pytest.approx(0.35 * np.arange(len(SCALE)), abs=0.05)


def test_a_repeated_note_is_heard_again():
    assert labels(heard(melody_audio([60] * 4, gap=0.02), "music", 44100)) == ["60"] * 4


def test_noise_is_not_music():
    assert heard(np.random.default_rng(0).normal(0, 0.1, 96000), "music") == []
