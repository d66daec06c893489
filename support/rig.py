"""Real servers and processes on loopback, for the live tests and the benchmarks."""

import ctypes.util
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import psutil
import pytest
from filelock import FileLock, Timeout


def _jack_name():
    """JACK has room for eight servers, and frees a killed one's place only when its name is used again."""
    for number in range(8):
        name = f"echoic-test-{os.getuid()}-{number}"
        with suppress(Timeout):
            return name, FileLock(Path(tempfile.gettempdir(), f"{name}.lock")).acquire(timeout=0)
    return name, None  # More processes than that cannot all have a server anyway.


ECHOIC = [sys.executable, "-m", "echoic"]
JACK_NAME, _held_until_exit = _jack_name()
JACK_ENVIRONMENT = {
    "JACK_DEFAULT_SERVER": JACK_NAME,
    "JACK_NO_START_SERVER": "1",
    "JACK_NO_AUDIO_RESERVATION": "1",
}
ANY_PORTS = ["--set", "metrics.port=0", "--set", "page.port=0", "--set", "mqtt.embedded_port=0"]


def flags(*assignments, **options):
    """`flags("ppm.noise=0", preset="tones")` is `--preset tones --set ppm.noise=0`."""
    pairs = [*options.items(), *(("set", assignment) for assignment in assignments)]
    return [word for name, value in pairs for word in (f"--{name}", value)]


def missing(what):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")


def program(name):
    return shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin") or missing(name)


def wait_for(condition, what="a condition", seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def answers(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def echoic(*arguments, **options):
    return subprocess.run([*ECHOIC, *map(str, arguments)], capture_output=True, text=True, **options)


def analysed(*arguments):
    result = echoic("analyse", *arguments)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def exported(state, *options):
    result = echoic("export", "--state", state, "--format", "jsonl", *options)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


@contextmanager
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program("chromium"), args=["--disable-gpu", "--disable-quic"]
        )


def page(url, data=None, **headers):
    """The status code and the text."""
    try:
        with build_opener(ProxyHandler({})).open(Request(url, data, headers)) as reply:
            return reply.status, reply.read().decode()
    except HTTPError as error:
        return error.code, error.read().decode()


def isolated(*command):
    """In a network namespace that has only loopback."""
    script = f'{program("ip")} link set lo up && exec "$@"'
    if subprocess.run([program("unshare"), "-rn", "true"], capture_output=True).returncode:
        missing("support for user namespaces")
    return ["unshare", "-rn", "sh", "-c", script, "sh", *map(str, command)]


def of_type(events, kind):
    return [event for event in events if event["type"] == kind]


def timeless(events):
    """Without what may differ between two runs of the same input."""
    return [{key: event[key] for key in event.keys() - {"run", "utc"}} for event in events]


class Process(subprocess.Popen):
    def __init__(self, command, log, **options):
        self._out, self._err = log.with_suffix(".out"), log.with_suffix(".err")
        with self._out.open("wb") as out, self._err.open("wb") as err:
            super().__init__(list(map(str, command)), **{"stdout": out, "stderr": err, **options})

    @property
    def output(self):
        return self._out.read_text()

    @property
    def messages(self):
        return self._err.read_text()

    def usage(self):
        """CPU seconds so far and megabytes in memory, with those of its children."""
        family = [psutil.Process(self.pid), *psutil.Process(self.pid).children()]
        seconds = sum(sum(process.cpu_times()[:2]) for process in family)
        return seconds, sum(process.memory_info().rss for process in family) / 1e6

    def says(self, pattern):
        def found():
            ended = self.poll() is not None
            match = re.search(pattern, self.messages + self.output)
            assert match or not ended, self.messages
            return match

        return wait_for(found, pattern)


class Subscriber:
    """A stock `mosquitto_sub`."""

    def __init__(self, bench, port, *options):
        address = ["-h", "127.0.0.1", "-p", port, *options]
        self.process = bench.start(program("mosquitto_sub"), *address, "-q", 1, "-t", "#", "-F", "%t\t%p")

        def hears_probe():
            probe = [program("mosquitto_pub"), "-h", "127.0.0.1", "-p", str(port), "-t", "probe", "-m", "1"]
            subprocess.run(probe, check=True)
            return "probe" in self.process.output

        wait_for(hears_probe, "the subscription")

    def messages(self):
        lines = self.process.output.split("\n")[:-1]
        pairs = (line.split("\t", 1) for line in lines if line.startswith("echoic/"))
        return [
            (topic, json.loads(payload))
            for topic, payload in pairs
            if not topic.endswith(("/symbol", "/control")) and "/control/" not in topic
        ]

    def events(self, kind=None):
        return [
            event
            for topic, event in self.messages()
            if "seq" in event and topic.startswith("echoic") and kind in (None, event["type"])
        ]

    def of_topic(self, ending):
        return [message for topic, message in self.messages() if topic.endswith(ending)]

    def statuses(self):
        return self.of_topic("/status")

    def wait_for_state(self, state):
        return wait_for(lambda: [s for s in self.statuses()[-1:] if s["state"] == state], state)[0]


class Bench:
    """Starts processes and ends them all on leaving."""

    def __init__(self, folder):
        self.folder, self._processes = Path(folder), []

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for process in reversed(self._processes):
            process.terminate()
            try:
                process.wait(5)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()

    def start(self, *command, **options):
        self._processes.append(Process(command, self.folder / f"process-{len(self._processes)}", **options))
        return self._processes[-1]

    def mosquitto(self, port=None, settings="allow_anonymous true"):
        port = port or free_port()
        file = self.folder / f"mosquitto-{port}.conf"
        # `user` keeps a broker that root starts able to read this folder; others ignore it.
        file.write_text(f"user root\nset_tcp_nodelay true\nlistener {port} 127.0.0.1\n{settings}\n")
        broker = self.start(program("mosquitto"), "-c", file)
        wait_for(lambda: answers(port), "Mosquitto")
        broker.port, broker.url = port, f"mqtt://127.0.0.1:{port}"
        return broker

    def publish(self, port, topic, payload, *options):
        command = [program("mosquitto_pub"), "-h", "127.0.0.1", "-p", str(port), "-q", "1", "-t", topic]
        subprocess.run([*command, "-m", payload, *options], check=True)

    def subscribe(self, port, *options):
        return Subscriber(self, port, *options)

    def jack(self, period=1024, channels=2):
        ctypes.util.find_library("portaudio") or missing("PortAudio")
        driver = ["-d", "dummy", "-r", 48000, "-p", period, "-C", channels, "-P", 2]
        # Synchronous mode makes the server wait for a late client instead of skipping its block.
        server = self.start(program("jackd"), "-n", JACK_NAME, "--sync", "--timeout", 2000, "-R", *driver)
        subprocess.run([program("jack_wait"), "-w", "-t", "20"], check=True, capture_output=True)
        return server

    def loop_back(self):
        """Wires PortAudio's first output to its first input."""
        subprocess.run([program("jack_connect"), "PortAudio:out_0", "PortAudio:in_0"], check=True)

    def play(self, file, *options):
        return self.start(sys.executable, Path(__file__).with_name("jack_player.py"), file, *options)

    def listen(self, *arguments, **options):
        """`echoic run`, once it is listening."""
        process = self.start(*ECHOIC, "run", *ANY_PORTS, *arguments, **options)
        process.says("listening to")
        process.page_url = process.says(r"watch at (\S+)")[1]
        return process
