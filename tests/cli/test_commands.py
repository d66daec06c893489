import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from support.inputs import labels, tone_audio, write_audio, write_table
from support.rig import ANY_PORTS, analysed, echoic, of_type


def test_each_file_gets_fresh_models_unless_continuous(tmp_path):
    for name in ("b.wav", "a.wav"):
        write_audio(tmp_path / name, tone_audio([1, 2, 3, 4]))
    write_table(tmp_path / "a.csv", [(0, 1, "an annotation, not a source")])

    def second_file(*options):
        events = analysed(tmp_path, "--preset", "tones", *options)
        assert [event["seq"] for event in events] == list(range(len(events)))
        tones = of_type(events, "surprise")
        assert [Path(tone["source"]).name for tone in tones] == ["a.wav"] * 4 + ["b.wav"] * 4
        assert tones[4]["onset"] == tones[0]["onset"]
        return (
            tones[5]["ppm"]["information_content_noise_free"]
            - tones[1]["ppm"]["information_content_noise_free"]
        )

    assert second_file() == 0
    assert second_file("--continuous") < -1


def test_a_bad_file_is_named_and_the_rest_are_done(tmp_path):
    (tmp_path / "a.wav").touch()
    write_audio(tmp_path / "b.wav", tone_audio([1, 2]))
    (tmp_path / "m\udce4rz.wav").symlink_to("b.wav")
    result = echoic("analyse", tmp_path, "--preset", "tones")
    assert result.returncode == 1
    assert "a.wav as audio (it is empty)" in result.stderr
    assert "rz.wav is not UTF-8" in result.stderr
    assert labels(map(json.loads, result.stdout.splitlines())) == ["1", "2"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("analyse x.wav", "no preset is chosen"),
        ("analyse x.wav --preset tones", "cannot read x.wav: No such file"),
        ("analyse x.wav --preset tones --set ppm.nois=1", "did you mean ppm.noise"),
        ("analyse x.wav --preset tones --config none.toml", "cannot read the settings file"),
        ("devices --set ppm.nois=1", "did you mean ppm.noise"),
        ("run --source - --preset tones", "--set input.rate"),
        ("run --source mic:nonesuch --preset tones", "nonesuch|PortAudio"),
        ("run --source midi:nonesuch --preset midi", "MIDI"),
    ],
)
def test_a_fault_is_one_line(tmp_path, arguments, message):
    result = echoic(*arguments.split(), cwd=tmp_path)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert any(part in result.stderr for part in message.split("|"))


def test_missing_portaudio_names_the_package(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(
        "import ctypes.util\nctypes.util.find_library = lambda name: None"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    result = echoic("run", "--source", "mic", "--preset", "tones")
    assert result.stderr == "echoic: PortAudio is not installed: on Debian, `apt install libportaudio2`\n"


def test_help_loads_nothing_heavy():
    code = "import sys, echoic.cli; print({'numpy', 'numba', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_the_reference_commands_print_what_programs_can_read():
    assert "Surprise" in json.loads(echoic("schema").stdout)["$defs"]
    assert tomllib.loads(echoic("settings", "--preset", "tones").stdout)["ppm"]["noise"] == 0.8


def test_the_demo_shows_the_change():
    result = echoic("demo", *ANY_PORTS)
    assert result.returncode == 0, result.stderr
    assert "Tone 159" in result.stdout
    assert "more predictable" in result.stdout


@pytest.mark.parametrize(
    ("module", "failure", "arguments", "advice"),
    [
        ("pylsl", "ImportError", "--source rows.csv --set output.lsl=true", 'pip install ".[lsl]"'),
        ("pylsl", "RuntimeError('get liblsl')", "--source rows.csv --set output.lsl=true", "get liblsl"),
        ("serial", "ImportError", "--source rows.csv --set rules.r.serial_byte=1", 'pip install ".[serial]"'),
        ("rtmidi", "ModuleNotFoundError", "--source midi", 'pip install ".[midi-ports]"'),
    ],
)
def test_a_missing_extra_names_its_install_command(tmp_path, module, failure, arguments, advice):
    (tmp_path / f"{module}.py").write_text(f"raise {failure}")
    write_table(tmp_path / "rows.csv", [(0, 0.1, "a")])
    result = echoic("run", "--preset", "tones", *arguments.split(), *ANY_PORTS, cwd=tmp_path)
    assert result.returncode == 1
    assert advice in result.stderr.splitlines()[-1]


def test_an_export_that_finds_no_log_leaves_no_file_in_the_way(tmp_path):
    result = echoic("export", "--stream", "mistyped", "--out", tmp_path / "events.csv")
    assert "there is no log" in result.stderr
    assert not (tmp_path / "events.csv").exists()


def test_a_subscribers_file_is_exported_without_its_statuses(tmp_path):
    events = analysed(write_table(tmp_path / "rows.csv", [(0, 0.1, "=a")]), "--preset", "birdsong")
    lines = map(json.dumps, [{"type": "status", "run": "x"}, *events])
    (tmp_path / "saved.jsonl").write_text("\r\n".join(lines), "utf-8-sig")
    exported = echoic("export", tmp_path / "saved.jsonl", "--format", "jsonl").stdout
    assert list(map(json.loads, exported.splitlines())) == events
    assert ",'=a," in echoic("export", tmp_path / "saved.jsonl").stdout
