"""A killed run's log still holds every event, and a word on every action."""

import shutil
import signal
from pathlib import Path

import msgspec
import pytest

from echoic.errors import InputError
from echoic.events import Decision, to_json
from echoic.stream.state import journal
from echoic.stream.state.event_log import EventLog, read_log
from echoic.stream.state.journal import INTENDED, Entry
from support.rig import exported, flags, of_type, wait_for


def entry(number):
    return Entry(number, 0.5, "surprise", b'{"label": "%s"}' % (b"x" * (number % 37)))


def decision(number, index, outcome):
    return Entry(number, 0.5, "decision", to_json(Decision("go", index, 1.0, outcome, "", "play")))


@pytest.mark.parametrize("count", range(1, 200, 7))
def test_the_ring_gives_its_latest_entries_whole_and_counts_the_rest(tmp_path, monkeypatch, count):
    monkeypatch.setattr(journal, "SIZE", 2000)
    killed, entries = EventLog(tmp_path, 1e9, has_journal=True), list(map(entry, range(1, count + 1)))
    for one in entries:
        killed.add([one])
    found = list(read_log(tmp_path, 0, 1))
    assert found == entries[-len(found) :]
    assert len(found) >= min(count, 25)
    following = EventLog(tmp_path, 1e9)
    assert (following.unlogged + following.count_undelivered(), following.latest) == (count, count)
    assert list(read_log(tmp_path, 0, 1)) == found


def test_an_action_with_no_outcome_is_logged_once(tmp_path):
    killed = EventLog(tmp_path, 1e9, has_journal=True)
    killed.intend([decision(INTENDED, index, "unconfirmed") for index in (1, 2)])
    killed.add([decision(1, 1, "delivered")])
    for _ in range(2):
        assert list(read_log(tmp_path, 0, 1)) == [decision(1, 1, "delivered"), decision(2, 2, "unconfirmed")]
        EventLog(tmp_path, 1e9, has_journal=True).close()
    assert not (tmp_path / journal.FILE).exists()


def test_a_released_journal_opens_and_a_later_one_is_refused(tmp_path):
    file = Path(shutil.copy(Path(__file__).parents[1] / "formats/journal-1" / journal.FILE, tmp_path))
    sound, action = journal.recover(tmp_path, 0)
    assert (sound, action.id) == (entry(1), 2)
    assert msgspec.json.decode(action.payload, type=Decision) == Decision(
        "go", 7, 1.0, "unconfirmed", "", "play"
    )
    file.write_bytes(file.read_bytes().replace(b"journal 1", b"journal 2"))
    with pytest.raises(InputError, match="later release"):
        journal.recover(tmp_path, 0)


@pytest.mark.parametrize(
    ("ending", "outcome"), [(signal.SIGKILL, "unconfirmed"), (signal.SIGINT, "disarmed")]
)
def test_however_a_run_ends_the_log_has_all_that_was_published_and_what_waited(bench, ending, outcome):
    broker = bench.mosquitto()
    subscriber = bench.subscribe(broker.port)
    rule = ("rules.go.mqtt_topic=echoic/box/go", "rules.go.delay=50")
    run = bench.listen(
        *flags(*rule, source="mqtt", preset="tones", mqtt=broker.url, state=bench.folder), "--arm"
    )
    bench.publish(broker.port, "echoic/main/symbol", "x")
    published = wait_for(lambda: subscriber.events("surprise"))
    run.send_signal(ending)
    run.wait()
    log = exported(bench.folder)
    assert of_type(log, "surprise") == published
    assert [entry["outcome"] for entry in of_type(log, "decision")] == [outcome]
