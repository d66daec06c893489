"""Many streams in one process, and the files that deploy it."""

import subprocess

import numpy as np
import psutil
import soundfile

from support.inputs import write_audio, write_table
from support.rig import ANY_PORTS, ECHOIC, echoic, free_port, page, program
from support.synthetic_song import sing
from support.troubles import PIPE, health, stop


def test_many_streams_run_under_a_shells_limit_on_open_files(tmp_path):
    write_table(tmp_path / "rows.csv", [(0, 0.1, "a")])
    cages = "".join(f"[streams.cage{number}]\n" for number in range(20))
    (tmp_path / "cages.toml").write_text(f'preset = "birdsong"\nsource = "rows.csv"\n{cages}')
    limited = ["sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh", *ECHOIC, "run", "--config", "cages.toml"]
    result = subprocess.run([*limited, *ANY_PORTS], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_cages_share_a_card_survive_each_other_and_may_have_any_name(bench, tmp_path):
    bench.jack(channels=4)
    broker, names = bench.mosquitto(), ["a/#", "../x", "=1+1"]
    subscriber = bench.subscribe(broker.port)
    cages = "".join(
        f'[streams."{name}"]\ninput.channel = {channel}\n' for channel, name in enumerate(names, 1)
    )
    (tmp_path / "aviary.toml").write_text(
        f'preset = "birdsong"\nsource = "mic:system"\nstate = "state"\nclips.of = ["bout"]\n{cages}'
        '[streams.broken]\nmodel = "none.npz"\n[streams.unplugged]\nsource = "mic:nonesuch"\n'
    )
    run = bench.listen("--config", tmp_path / "aviary.toml", "--mqtt", broker.url)
    assert (
        bench.play(write_audio(tmp_path / "song.wav", sing("abc" * 3, 48000, lead_s=1.5).samples)).wait(60)
        == 0
    )
    assert [status["state"] for status in health(run)[1]] == ["listening"] * 3 + ["failed", "waiting"]
    listening = [
        link.laddr.ip for link in psutil.Process(run.pid).net_connections() if link.status == "LISTEN"
    ]
    assert listening == ["127.0.0.1"] * 2  # Metrics and the page.
    stop(run, 1)
    assert "broken: cannot read the model" in run.messages
    assert {event["stream"] for event in subscriber.events("surprise") if event["ppm"]} == set(names)
    assert {topic.count("/") for topic, _ in subscriber.messages()} == {2}
    clips = list(tmp_path.rglob("*.flac"))
    assert {clip.parents[2] for clip in clips} == {tmp_path / "state"}
    assert len({clip.parent for clip in clips}) == 3
    assert max(np.abs(soundfile.read(clip)[0]).max() for clip in clips) > 0.05
    assert (
        echoic("export", "--config", tmp_path / "aviary.toml", "--stream", "=1+1")
        .stdout.splitlines()[1]
        .startswith("'=1+1,")
    )


def test_the_deployment_files_work(bench, pytestconfig):
    deploy, port = pytestconfig.rootpath / "deploy", free_port()
    subprocess.run([program("promtool"), "test", "rules", deploy / "alerts.test.yml"], check=True)
    text = (deploy / "mosquitto.conf").read_text().replace("listener 1883", f"listener {port}")
    (bench.folder / "broker.conf").write_text(text)
    bench.start(program("mosquitto"), "-c", bench.folder / "broker.conf", cwd=bench.folder).says("running")
    run = bench.listen(*PIPE, "--mqtt", f"mqtt://127.0.0.1:{port}", stdin=subprocess.PIPE)
    metrics = page(run.says(r"http://\S+/metrics")[0])[1]
    used = {
        word.split("{")[0].split("[")[0]
        for word in (deploy / "alerts.yml").read_text().replace("(", " ").split()
        if word.startswith("echoic_")
    }
    assert [name for name in used if f"\n{name}{{" not in metrics] == []
