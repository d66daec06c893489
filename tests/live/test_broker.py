"""A broker that is away, frozen or locked."""

import subprocess

from echoic.stream.state.event_log import DURABLE
from support.inputs import write_table
from support.rig import ANY_PORTS, echoic, flags, free_port, of_type, program
from support.troubles import broker_troubles


def test_every_durable_event_outlasts_the_brokers_troubles(bench, tmp_path):
    logged, received = broker_troubles(bench, tmp_path, restarts=3)
    assert list({event["seq"]: event for event in received if event["type"] in DURABLE}.values()) == logged
    assert of_type(logged, "gap") == []
    assert len(of_type(received, "onset")) < len(of_type(logged, "surprise")) / 2


def test_a_backlog_is_sent_by_the_next_run_without_its_stale_events(bench, tmp_path):
    table, port = write_table(tmp_path / "rows.csv", [(0, 0.1, "a")]), free_port()
    arguments = ["run", *flags(source=table, preset="birdsong", mqtt=f"mqtt://127.0.0.1:{port}"), *ANY_PORTS]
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


def test_tls_and_passwords(bench, tmp_path):
    key, certificate, passwords = (tmp_path / name for name in ("key", "certificate", "passwords"))
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "2", "-subj", "/CN=localhost"]
    request += ["-addext", "subjectAltName=IP:127.0.0.1"]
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
            *flags(source=table, preset="birdsong", mqtt=url, state=tmp_path / "state"),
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
