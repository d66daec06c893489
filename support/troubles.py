"""Ordinary failures, brought on real processes. The tests have a few of each, and the benchmarks many."""

import json
import signal
import sys
import time
from datetime import datetime

from echoic.stream.state.event_log import DURABLE
from support.rig import exported, flags, free_port, of_type, page, wait_for
from support.synthetic_song import sing

PIPE = ["--source", "-", "--preset", "birdsong", "--set", "input.rate=48000", "--set", "input.format=f32le"]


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


def killed_once(bench, folder, seconds):
    """Returns the events that the subscriber got, and the time of the kill."""
    broker = bench.mosquitto()
    subscriber = bench.subscribe(broker.port)
    run = bench.listen(
        *endless_song(bench, folder), *flags("log.checkpoint_interval=0.5", mqtt=broker.url, state=folder)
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
