import re

import pytest

from echoic.config.settings import InputSettings
from echoic.formats.snippets import Span, read_snippets
from support import rig
from support.inputs import tone_audio, transition, write_audio, write_table
from support.synthetic_song import sing


def reported(tmp_path, *arguments):
    result = rig.echoic("report", *arguments, "--out", tmp_path / "report.html")
    assert result.returncode == 0, result.stderr
    return (tmp_path / "report.html").read_text()


def test_a_fit_writes_a_gallery_that_needs_nothing_else(tmp_path):
    for seed in range(4):
        write_audio(tmp_path / f"{seed}.wav", sing("abcabdabdabc" * 4, 48000, seed=seed).samples)
    page = tmp_path / "gallery.html"
    result = rig.echoic(
        "fit", tmp_path, "--preset", "birdsong", "--out", tmp_path / "m.npz", "--gallery", page
    )
    assert result.returncode == 0, result.stderr
    with rig.browser() as browser:
        tab, asked = browser.new_page(), []
        tab.on("request", lambda request: asked.append(request.url))
        tab.goto(page.as_uri())
        assert sorted(tab.locator("h3 small").all_inner_texts()) == ["× 32", "× 32", "× 64", "× 64"]
        assert tab.locator("h2").last.inner_text() == "Model comparison"
        assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 500)")
        assert [url for url in asked if not url.startswith("data:")] == [page.as_uri()]


def test_a_log_and_its_export_give_the_same_report(tmp_path):
    sound = write_audio(tmp_path / "tones.wav", tone_audio(transition(0, 60, 40), 0.025))
    options = ["--preset", "tones", "--state", tmp_path, "--set", "rules.all.refractory=0"]
    assert rig.echoic("run", "--source", sound, *options, *rig.ANY_PORTS).returncode == 0
    assert (
        rig.echoic(
            "export", "--state", tmp_path, "--format", "jsonl", "--out", tmp_path / "e.jsonl"
        ).returncode
        == 0
    )
    page = reported(tmp_path, "--state", tmp_path)
    assert "<td>100</td><td>0</td><td>1</td><td>1</td>" in page
    assert "more predictable" in page
    assert re.search("<td>all</td><td>triggers</td><td>[1-9]", page)
    assert reported(tmp_path, tmp_path / "e.jsonl") == page
    assert "No sounds were found" in reported(tmp_path, "--state", tmp_path, "--until", "2001-01-01")


def test_labels_stay_text(tmp_path):
    rows = [
        (place / 5, place / 5 + 0.1, label)
        for place, label in enumerate(["<script>", "$\\nosuch{$", "鳥"] * 20)
    ]
    page = reported(tmp_path, write_table(tmp_path / "t.csv", rows), "--preset", "birdsong")
    assert "<script>" not in page
    assert "<td>&lt;script&gt;</td><td>20</td>" in page


@pytest.mark.parametrize(
    ("out", "message"), [("e.jsonl", "end its name in .html"), ("r.html", "not one of echoic's events")]
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, out, message):
    (tmp_path / "e.jsonl").write_text(text := '{"type": "surprise", "run": "1"}')
    result = rig.echoic("report", tmp_path / "e.jsonl", "--out", tmp_path / out)
    assert result.returncode == 1
    assert message in result.stderr
    assert [path.read_text() for path in tmp_path.glob("*.*")] == [text]


def test_snippets_are_the_recordings_own_samples(tmp_path):
    samples = sing("abcd" * 5, 48000).samples
    name = str(write_audio(tmp_path / "song.wav", samples))
    early, across = Span(name, -0.01, 0.01), Span(name, 0.5, 1.5)
    snippets = read_snippets([early, across], InputSettings())
    assert snippets[across].samples.tolist() == samples[24000:72000].tolist()
    assert snippets[early].samples.tolist() == [0] * 480 + samples[:480].tolist()


def test_an_armed_rule_with_no_action_is_counted_once(tmp_path):
    sound = write_audio(tmp_path / "tones.wav", tone_audio(transition(0, 12, 0)))
    options = ["--preset", "tones", "--state", tmp_path, "--set", "rules.all.refractory=0", "--arm"]
    assert rig.echoic("run", "--source", sound, *options, *rig.ANY_PORTS).returncode == 0
    assert "<td>all</td><td>triggers</td><td>12</td>" in reported(tmp_path, "--state", tmp_path)
