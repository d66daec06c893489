"""Every ordinary failure, against real processes. scripts/benchmarks/endurance.py repeats the long ones."""

import json
import signal
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil
import pytest
import soundfile

from tests.inputs import labels, transition, write_audio, write_table
from tests.rig import (
    ANY_PORTS,
    ECHOIC,
    echoic,
    exported,
    free_port,
    isolated,
    of_type,
    page,
    program,
    wait_for,
)
from tests.synthetic_song import sing

PIPE = ["--source", "-", "--preset", "birdsong", "--set", "input.rate=48000", "--set", "input.format=f32le"]
DURABLE = ("surprise", "change", "bout", "gap")


def endless_song(bench, folder):
    """A process that writes song to a pipe in real time."""
    sing("abcabd" * 5, 48000).samples.tofile(folder / "song.raw")
    code = (
        "import sys, time\ndata = open(sys.argv[1], 'rb').read()\nwhile True:\n"
        " for at in range(0, len(data), 3840):"
        " sys.stdout.buffer.write(data[at:at + 3840]); sys.stdout.flush(); time.sleep(0.02)"
    )
    command = [sys.executable, "-c", code, str(folder / "song.raw")]
    return ["--source", "command", *PIPE[2:], "--set", f"input.command={json.dumps(command)}"]


def health(run):
    code, text = page(run.says(r"(http://\S+)/metrics")[1] + "/health")
    return code, json.loads(text)["streams"]


def stop(run, status=0):
    run.send_signal(signal.SIGINT)
    assert run.wait(30) == status, run.messages
    assert "Traceback" not in run.messages


def broker_troubles(bench, folder, restarts):
    """Returns the durable events in the log, and all that a persistent subscriber got."""
    port = free_port()
    # It saves after every change, as a broker that is killed forgets what it has only acknowledged.
    settings = (
        f"allow_anonymous true\npersistence true\npersistence_location {folder}/\n"
        "autosave_interval 1\nautosave_on_changes true\nmax_queued_messages 0"
    )
    broker = bench.mosquitto(port, settings)
    subscriber = bench.subscribe(port, "-c", "-i", "keeper")
    broker.terminate()
    broker.wait()
    run = bench.listen(*endless_song(bench, folder), "--mqtt", broker.url, "--state", folder)
    wait_for(lambda: health(run)[1][0]["backlog"]["mqtt"] > 3)
    assert health(run)[0] == 503
    for restart in range(restarts):
        broker = bench.mosquitto(port, settings)
        wait_for(lambda: health(run)[1][0]["broker_connected"])
        time.sleep(0.3)
        if restart % 3:
            broker.send_signal(signal.SIGSTOP)
            time.sleep(6 if restart == 1 else 0.5)
        broker.kill() if restart % 3 else broker.terminate()
        broker.wait()
    bench.mosquitto(port, settings)
    wait_for(lambda: health(run)[0] == 200)
    stop(run)
    subscriber.wait_for_state("stopped")
    return [event for event in exported(folder) if event["type"] in DURABLE], subscriber.events()


def test_every_durable_event_outlasts_the_brokers_troubles(bench, tmp_path):
    logged, received = broker_troubles(bench, tmp_path, restarts=3)
    assert list({event["seq"]: event for event in received if event["type"] in DURABLE}.values()) == logged
    assert of_type(logged, "gap") == []
    assert len(of_type(received, "onset")) < len(of_type(logged, "surprise")) / 2


def test_a_backlog_is_sent_by_the_next_run_without_its_stale_events(bench, tmp_path):
    table, port = write_table(tmp_path / "rows.csv", [(0, 0.1, "a")]), free_port()
    arguments = [
        "run",
        "--source",
        table,
        "--preset",
        "birdsong",
        "--mqtt",
        f"mqtt://127.0.0.1:{port}",
        *ANY_PORTS,
    ]
    assert "a backlog of 2 events" in echoic(*arguments, "--set", "mqtt.final_wait=0").stderr
    bench.mosquitto(port)
    subscriber = bench.subscribe(port)
    assert echoic(*arguments).returncode == 0
    subscriber.wait_for_state("stopped")
    assert [event["type"] for event in subscriber.events()] == [
        "surprise",
        "bout",
        "onset",
        "surprise",
        "bout",
    ]


def jack_restart(bench, folder):
    """Returns how long after JACK was started it listened again, the gap's length, and the true one."""
    server = bench.jack()
    run = bench.listen("--source", "mic:system", "--preset", "tones", "--state", folder)
    wait_for(lambda: health(run)[1][0]["time"] > 0.5)
    server.kill()
    server.wait()
    killed = time.time()
    wait_for(lambda: health(run)[1][0]["input"] == "lost")
    assert 'echoic_input_state{state="lost",stream="main"} 1' in page(run.says(r"http://\S+/metrics")[0])[1]
    back = time.time()
    bench.jack()
    wait_for(lambda: health(run)[1][0]["input"] != "lost")
    stop(run)
    (gap,) = [gap for gap in of_type(exported(folder), "gap") if gap["cause"] == "device"]
    return moment(gap) - back, gap["offset"] - gap["onset"], moment(gap) - killed


def test_listening_resumes_after_jack_is_killed(bench, tmp_path):
    _, gap, away = jack_restart(bench, tmp_path)
    assert gap == pytest.approx(away, abs=0.3)


def test_an_unplugged_midi_instrument_is_noticed_and_reopened(bench, tmp_path):
    bench.jack()
    code = (
        "import mido, time\nport = mido.Backend('mido.backends.rtmidi/UNIX_JACK')"
        ".open_output('keys', virtual=True, client_name='piano')\nprint('open', flush=True)\ntime.sleep(99)"
    )
    piano = bench.start(sys.executable, "-c", code)
    piano.says("open")
    run = bench.listen("--source", "midi:piano", "--preset", "midi", "--state", tmp_path)
    piano.kill()
    run.says("the input is lost")
    bench.start(sys.executable, "-c", code)
    run.says("the input is ok")
    stop(run)
    assert [gap["cause"] for gap in exported(tmp_path)] == ["device"]


def test_an_outage_that_the_run_ends_in_is_a_gap_too(bench, tmp_path):
    run = bench.listen(*PIPE, "--state", tmp_path, "--set", "input.stalled_after=0.5", stdin=subprocess.PIPE)
    run.stdin.write(np.zeros(4800, "<f4").tobytes())
    run.stdin.flush()
    run.says("the input is lost")
    stop(run)
    (gap,) = exported(tmp_path)
    assert (gap["cause"], gap["onset"]) == ("device", 0.1)
    assert gap["offset"] >= 0.6


def test_a_restart_that_remembers_shows_the_earlier_changes(bench, tmp_path):
    table = write_table(tmp_path / "rows.csv", [(n / 200, "", s) for n, s in enumerate(transition())])
    options = ["--preset", "tones", "--state", tmp_path]
    assert echoic("run", "--source", table, *options, *ANY_PORTS).returncode == 0
    (change,) = of_type(exported(tmp_path), "change")
    run = bench.listen("--source", "mqtt", *options)
    (shown,) = json.loads(page(f"{run.page_url}/stream?name=main")[1])["changes"]
    assert (shown["run"], shown["seq"]) == (change["run"], change["seq"])


def test_many_streams_run_under_a_shells_limit_on_open_files(tmp_path):
    write_table(tmp_path / "rows.csv", [(0, 0.1, "a")])
    cages = "".join(f"[streams.cage{number}]\n" for number in range(20))
    (tmp_path / "cages.toml").write_text(f'preset = "birdsong"\nsource = "rows.csv"\n{cages}')
    limited = ["sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh", *ECHOIC, "run", "--config", "cages.toml"]
    result = subprocess.run([*limited, *ANY_PORTS], cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_silent_clipping_or_stalled_pipe_does_not_look_like_a_quiet_bird(bench, tmp_path):
    run = bench.listen(*PIPE, "--state", tmp_path, "--set", "input.stalled_after=2", stdin=subprocess.PIPE)
    hiss = np.random.default_rng(0).normal(0, 1e-3, 48000)
    for samples, state in (
        (hiss, "ok"),
        (np.zeros(6 * 48000), "silent"),
        (np.clip(1e4 * hiss, -1, 1), "clipping"),
        (hiss[:0], "lost"),
        (hiss, "clipping"),
    ):
        run.stdin.write(samples.astype("<f4").tobytes())
        run.stdin.flush()
        wait_for(lambda state=state: health(run)[1][0]["input"] == state, state)
    stop(run)
    silent, stalled = of_type(exported(tmp_path), "gap")
    assert (silent["cause"], silent["offset"] - silent["onset"]) == ("silent", pytest.approx(6, abs=0.4))
    assert stalled["cause"] == "device"


def killed_once(bench, folder, seconds):
    """Returns the events that the subscriber got, and the time of the kill."""
    broker = bench.mosquitto()
    subscriber = bench.subscribe(broker.port)
    run = bench.listen(
        *endless_song(bench, folder),
        "--mqtt",
        broker.url,
        "--state",
        folder,
        "--set",
        "log.checkpoint_interval=0.5",
    )
    time.sleep(seconds)
    run.kill()
    killed = time.time()
    subscriber.wait_for_state("offline")
    assert "set-aside" not in run.messages
    subscriber.process.terminate()
    broker.terminate()
    return subscriber.events(), killed


def moment(event):
    return datetime.fromisoformat(event["utc"]).timestamp()


def test_the_state_outlasts_kill_9(bench, tmp_path):
    earlier = []
    for seconds in (2.1, 1.4):
        received, killed = killed_once(bench, tmp_path, seconds)
        logged = exported(tmp_path)
        assert logged[: len(earlier)] == earlier
        assert all(event in logged for event in received if moment(event) < killed - 1)
        earlier = logged
    assert np.load(tmp_path / "main/checkpoint.npz")["label/ppm/learned"] > 15


def heard_live(state, motif, *options, preset="birdsong"):
    arguments = [
        "run",
        *PIPE,
        "--preset",
        preset,
        "--jsonl",
        "-",
        *ANY_PORTS,
        *(["--state", state] if state else []),
        *options,
    ]
    result = subprocess.run(
        [*ECHOIC, *map(str, arguments)], input=sing(motif, 48000).samples.tobytes(), capture_output=True
    )
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr.decode()


def test_a_restart_keeps_names_and_a_damaged_checkpoint_is_set_aside(tmp_path):
    heard_live(tmp_path, "abc" * 5)
    assert labels(heard_live(tmp_path, "cba")[0]) == ["c", "b", "a"]
    checkpoint = tmp_path / "main/checkpoint.npz"
    damaged = checkpoint.read_bytes()[:3000]
    checkpoint.write_bytes(damaged)
    events, messages = heard_live(tmp_path, "cba")
    assert labels(events) == ["a", "b", "c"]
    assert Path(messages.split("kept as ")[1].split()[0]).read_bytes() == damaged


def test_one_participant_never_inherits_anothers_memory():
    first, second = (
        of_type(heard_live(None, "aaa", preset="tones")[0], "surprise")[0]["ppm"] for _ in range(2)
    )
    assert first == second != None  # noqa: E711


def test_a_second_process_on_one_stream_is_refused(bench):
    bench.listen(*PIPE, stdin=subprocess.PIPE)
    assert (
        "another echoic is running the stream main" in echoic("run", *PIPE, stdin=subprocess.DEVNULL).stderr
    )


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


def test_a_full_disk_stops_recording_but_not_listening(bench, tmp_path):
    (disk := tmp_path / "disk").mkdir()
    script = f'mount -t tmpfs -o size=400k tmpfs {disk} && exec "$@"'
    settings = ["--state", disk, "--set", 'clips.of=["bout"]', "--jsonl", "-", *ANY_PORTS]
    run = bench.start(
        *isolated("unshare", "-m", "sh", "-c", script, "sh", *ECHOIC, "run", *PIPE, *settings),
        stdin=subprocess.PIPE,
    )
    run.says("listening to")
    for _ in range(12):
        run.stdin.write(sing("abc" * 20, 48000, lead_s=2.5).samples.tobytes())
        time.sleep(0.15)
    run.stdin.close()
    assert run.wait(60) == 0, run.messages
    assert "recording has stopped" in run.messages
    assert "keeping events in memory" in run.messages
    assert sum(label != "-" for label in labels(map(json.loads, run.output.splitlines()))) == 720


def test_tls_and_passwords(bench, tmp_path):
    key, certificate, passwords = (tmp_path / name for name in ("key", "certificate", "passwords"))
    request = [
        "req",
        "-x509",
        "-newkey",
        "rsa:2048",
        "-nodes",
        "-days",
        "2",
        "-subj",
        "/CN=localhost",
        "-addext",
        "subjectAltName=IP:127.0.0.1",
    ]
    subprocess.run(
        [program("openssl"), *request, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    subprocess.run(
        [program("mosquitto_passwd"), "-c", "-b", passwords, "keeper", "hunter2"],
        check=True,
        capture_output=True,
    )
    broker = bench.mosquitto(None, f"certfile {certificate}\nkeyfile {key}\npassword_file {passwords}")
    table = write_table(tmp_path / "rows.csv", [(0, 0.1, "a")])

    def run(password, *options):
        url = f"mqtts://keeper:{password}@127.0.0.1:{broker.port}"
        result = echoic(
            "run",
            "--source",
            table,
            "--preset",
            "birdsong",
            "--mqtt",
            url,
            "--state",
            tmp_path / "state",
            *ANY_PORTS,
            *options,
        )
        assert password not in result.stderr
        return result

    trust = ["--set", f"mqtt.ca_file={certificate}"]
    assert run("hunter2", *trust).returncode == 0
    assert "refused the login" in run("hunter3", *trust).stderr
    assert "is not trusted" in run("hunter2").stderr
    assert not any(b"hunter" in file.read_bytes() for file in (tmp_path / "state/main").iterdir())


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
