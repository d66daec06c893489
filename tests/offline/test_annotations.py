import json

import crowsetta
import numpy as np
import pytest
from scipy import stats

from echoic.blocks import Row
from echoic.errors import InputError, OutputError
from echoic.formats.annotation_files import annotation_of
from echoic.formats.annotations import FORMATS, read_annotation, write_annotation
from echoic.offline.scoring.context_test import context_tests
from echoic.offline.scoring.measures import cohen_kappa, edit_distance, fleiss_kappa
from support.inputs import write_audio, write_table
from support.rig import echoic
from support.shared_data import SHARED, needs_shared
from support.synthetic_song import sing

ROWS = [Row(0.25, 0.5, "a"), Row(0.75, 1.0, "b"), Row(1.125, 1.5, "a")]


@pytest.mark.parametrize("kind", FORMATS)
def test_written_annotations_are_found_and_read_back(tmp_path, kind):
    rows = ROWS if kind == "notmat" else [*ROWS, Row(2.0, 2.5, '=1+"é", b')]
    recording = tmp_path / "bird.1.wav"
    write_annotation(recording, rows, 32000, kind, tmp_path)
    assert annotation_of(recording) == rows
    with pytest.raises(OutputError, match="left as it is"):
        write_annotation(recording, [], 32000, kind, tmp_path)
    assert read_annotation(write_annotation(tmp_path / "quiet.wav", [], 32000, kind, tmp_path)) == []


@pytest.mark.parametrize(
    ("kind", "theirs"),
    [("csv", "simple-seq"), ("audacity", "aud-seq"), ("textgrid", "textgrid"), ("notmat", "notmat")],
)
def test_crowsetta_reads_what_we_write(tmp_path, kind, theirs):
    path = write_annotation(tmp_path / "bird.cbin", ROWS, 32000, kind, tmp_path)
    sequence = crowsetta.formats.by_name(theirs).from_file(path).to_seq()
    assert list(zip(sequence.onsets_s, sequence.offsets_s, sequence.labels, strict=True)) == ROWS


def test_crowsetta_reads_our_das_tables(tmp_path):
    columns = {"start_seconds": "onset_s", "stop_seconds": "offset_s", "name": "label"}
    path = write_annotation(tmp_path / "bird.wav", ROWS, 32000, "das", tmp_path)
    table = crowsetta.formats.seq.SimpleSeq.from_file(path, columns_map=columns)
    assert list(zip(table.onsets_s, table.offsets_s, table.labels, strict=True)) == ROWS


def test_raven_tables_pass_through_crowsetta(tmp_path):
    path = write_annotation(tmp_path / "bird.wav", ROWS, 32000, "raven", tmp_path)
    assert [
        (box.onset, box.offset, box.label) for box in crowsetta.formats.bbox.Raven.from_file(path).to_bbox()
    ] == ROWS


def test_labelling_tools_habits(tmp_path):
    path = tmp_path / "labels.txt"
    path.write_text("0,75\t1,0\t\n\\\t500,0\t900,0\n0,25\t0,5\ta\n")
    assert read_annotation(path) == [ROWS[0], Row(0.75, 1.0, "-")]
    head = "Selection\tView\tBegin Time (s)\tEnd Time (s)\tAnnotation\n"
    path.write_text(head + "1\tWaveform 1\t0.25\t0.5\ta\n1\tSpectrogram 1\t0.25\t0.5\ta\n")
    assert read_annotation(path) == ROWS[:1]


@pytest.mark.parametrize("name", ["x.not.mat", "x.TextGrid"])
def test_damaged_annotations_are_refused(tmp_path, name):
    (tmp_path / name).write_bytes(b"\x00\x01nonsense")
    with pytest.raises(InputError, match="save it again"):
        read_annotation(tmp_path / name)


@needs_shared
def test_a_real_not_mat_matches_its_table():
    theirs = annotation_of(SHARED / "data/formats/evtaf/gy6or6_baseline_230312_0808.138.cbin")
    table = annotation_of(SHARED / "data/song/gy6or6/train/baseline_230312_0808_138.flac")
    assert [row.label for row in theirs] == [row.label for row in table]
    assert [row.onset for row in theirs] == pytest.approx([row.onset for row in table], abs=1e-4)


def test_annotate_and_agreement_as_commands(tmp_path):
    song = sing("abcabc")
    write_audio(tmp_path / "song.wav", song.samples, 32000)
    write_table(tmp_path / "song.csv", zip(song.onsets, song.offsets, "abcabb", strict=True))
    assert echoic("annotate", tmp_path, "--out", tmp_path / "out", "--format", "textgrid").returncode == 0
    result = json.loads(echoic("agreement", tmp_path, tmp_path / "out").stdout)
    assert (result["sounds"], result["cohen_kappa"][0]["kappa"]) == (6, pytest.approx(0.75))


def test_kappas_match_worked_examples():
    assert cohen_kappa("y" * 25 + "n" * 25, "y" * 20 + "n" * 5 + "y" * 10 + "n" * 15) == pytest.approx(0.4)
    # Three raters, four sounds: observed agreement 2/3, chance 1/2.
    assert fleiss_kappa("aabb", "aabb", "abab") == pytest.approx(1 / 3)
    assert cohen_kappa("aa", "aa") is None


def test_edit_distance_matches_the_recursion():
    def naive(a, b):
        if not a or not b:
            return len(a + b)
        return min(naive(a[1:], b) + 1, naive(a, b[1:]) + 1, naive(a[1:], b[1:]) + (a[0] != b[0]))

    rng = np.random.default_rng(0)
    for _ in range(50):
        a, b = (rng.choice(["a", "b", "ab"], rng.integers(6)).tolist() for _ in range(2))
        assert edit_distance(a, b) == naive(a, b)


def test_the_context_test_is_a_goodness_of_fit_with_bonferroni():
    bouts = ["axc"] * 12 + ["axd"] * 2 + ["bxd"] * 8
    (alone,) = context_tests(bouts)
    assert (alone.chi_squared, alone.p) == pytest.approx(
        stats.chisquare([12, 2], [14 * 12 / 22, 14 * 10 / 22])
    )
    assert (alone.label, alone.preceded_by, alone.significant) == ("x", "a", True)
    others = [f"{a}{label}{b}" for label in "pqr" for a in "ab" for b in "cd"]
    assert not any(test.significant for test in context_tests(bouts + others))
