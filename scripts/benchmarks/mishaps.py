"""An armed run meets a failing broker, a full disk, `kill -9` and commands, and two witnesses check its log.

The witnesses are a stock subscriber and a recording of the output. The disk is a small tmpfs, in a
namespace of its own. `disarm` is then timed against the recording.
"""

import json
import signal
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

import numpy as np

from echoic.stream.state.event_log import DURABLE, IS_DURABLE
from scripts.benchmarks.common import PERIOD, show
from support.jack_witness import RATE, Witness, silence_after_disarm
from support.rig import Bench, exported, flags, free_port, of_type, program

ROUNDS, DISK = 200, "24m"
RULE = ("rules.go.play.duration=0.03", "rules.go.mqtt_topic=echoic/box/go", "actions.hears_playback=false")


class Trial:
    def __init__(self, bench, witness, seed):
        self.bench, self.witness, self.rng = bench, witness, np.random.default_rng(seed)
        self.state, self.port, self.broker = bench.folder / "disk", free_port(), None
        self.state.mkdir()
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK}", "tmpfs", self.state], check=True)
        self.start_broker()
        self.subscriber = bench.subscribe(self.port, "--disable-clean-session", "--id", "witness")
        self.start_run()

    def start_broker(self):
        keeping = (
            f"persistence true\npersistence_location {self.bench.folder}/\nmax_queued_messages 0\n"
            "autosave_interval 1\nautosave_on_changes true"
        )
        if not self.broker or self.broker.poll() is not None:
            self.broker = self.bench.mosquitto(self.port, f"allow_anonymous true\n{keeping}")

    def start_run(self):
        options = flags(*RULE, "mqtt.control=true", source="mic:system", preset="tones", state=self.state)
        self.run = self.bench.listen(*options, "--mqtt", self.broker.url, "--arm")
        self.witness.wire()

    def freeze_broker(self):
        self.broker.send_signal(signal.SIGSTOP)

    def kill_broker(self):
        self.broker.kill()
        self.broker.wait()

    def mend_broker(self):
        self.broker.send_signal(signal.SIGCONT)
        self.start_broker()

    def fill_disk(self):
        with suppress(OSError), (self.state / "filler").open("ab", 0) as file:
            while True:
                file.write(bytes(4096))

    def free_disk(self):
        (self.state / "filler").unlink(missing_ok=True)

    def kill_run(self):
        """Half of the time, just as a tone's actions go out."""
        if self.rng.random() < 0.5:
            self.witness.wait_for_tone()
            time.sleep(self.rng.uniform(0.02, 0.07))
        self.run.kill()
        self.run.wait()
        self.start_run()

    def command(self):
        word = self.rng.choice(["arm", "arm", "arm", "disarm", "freeze", "unfreeze", "trial"])
        address = ["-h", "127.0.0.1", "-p", self.port, "-t", "echoic/main/control"]
        self.bench.start(program("mosquitto_pub"), *address, "-m", word)

    def go(self, rounds):
        steps = [self.freeze_broker, self.kill_broker, self.fill_disk, self.free_disk, self.kill_run]
        steps += [self.mend_broker, self.command] * 3
        taken = Counter()
        for choice in self.rng.integers(len(steps), size=rounds):
            steps[choice]()
            taken[steps[choice].__name__] += 1
            time.sleep(self.rng.uniform(0.3, 1.2))
        self.free_disk()
        self.mend_broker()
        time.sleep(8)
        self.kill_broker()  # So that some events are left waiting.
        time.sleep(2)
        self.run.send_signal(signal.SIGINT)
        show("mishaps", **taken, exit_status=self.run.wait(), last_words=self.run.messages.splitlines()[-1])


def compare_messages(decisions, subscriber):
    received = Counter((one["run"], one["index"]) for one in subscriber.of_topic("box/go"))
    logged = {(one["run"], one["index"]): one["outcome"] for one in decisions if one["action"] == "mqtt"}
    table = Counter(
        f"{outcome}, {'received' if key in received else 'not'}" for key, outcome in logged.items()
    )
    show(
        "MQTT actions",
        **table,
        unlogged=len(received.keys() - logged),
        repeated=received.total() - len(received),
    )


def compare_sounds(decisions, witness):
    starts, table = {witness.unix_time(first) for first, _ in witness.sounds()}, Counter()
    for one in decisions:
        if one["action"] == "play" and one["outcome"] != "stopped":
            moment = datetime.fromisoformat(one["utc"]).timestamp()
            near = {start for start in starts if abs(start - moment) < 0.12}
            table[f"{one['outcome']}, {'heard' if near else 'not'}"] += 1
            starts -= near
    show("sounds", **table, unlogged=len(starts))


def add_up(log, subscriber, state):
    logged = {(one["run"], one["seq"]) for one in log if one["type"] in DURABLE}
    received = {(one["run"], one["seq"]) for one in subscriber.events() if one["type"] in DURABLE}
    with closing(sqlite3.connect(state / "main/events.sqlite")) as database:
        query = f"SELECT payload FROM events WHERE id > (SELECT delivered FROM progress) AND {IS_DURABLE}"
        waiting = {
            (one["run"], one["seq"]) for one in (json.loads(row[0]) for row in database.execute(query))
        }
    numbered = [one for one in log if "seq" in one]
    show(
        "events",
        logged=len(logged),
        delivered=len(received),
        waiting=len(waiting - received),
        counted_as_lost=sum(subscriber.statuses()[-1]["dropped"].values()),
        unaccounted=len(logged ^ (received | waiting)),
        holes_in_seq=sum({one["run"]: one["seq"] + 1 for one in numbered}.values()) - len(numbered),
    )


def main(folder, seed, rounds):
    with Bench(folder) as bench:
        bench.jack(PERIOD)
        with Witness() as witness:
            trial = Trial(bench, witness, seed)
            trial.go(rounds)
            log = exported(trial.state)
            decisions = of_type(log, "decision")
            compare_messages(decisions, trial.subscriber)
            compare_sounds(decisions, witness)
            add_up(log, trial.subscriber, trial.state)
        with Witness() as witness:
            beyond_ramp = np.array(silence_after_disarm(bench, witness, 50)) * RATE / PERIOD
        show(
            "periods from disarm to silence, less the ramp",
            median=np.median(beyond_ramp),
            most=beyond_ramp.max(),
        )


if __name__ == "__main__":
    if "--inside" in sys.argv:
        main(Path(sys.argv[2]), *map(int, sys.argv[3:] or (0, ROUNDS)))
    else:
        with tempfile.TemporaryDirectory() as folder:
            inside = [sys.executable, "-m", __spec__.name, "--inside", folder, *sys.argv[1:]]
            sys.exit(subprocess.call(["unshare", "-rm", *inside]))
