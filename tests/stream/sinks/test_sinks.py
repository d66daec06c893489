import asyncio
import json

from echoic.events import Onset
from echoic.stream.sinks.connection import topic
from echoic.stream.sinks.json_lines import CAPACITY, JsonLinesSink


def test_a_full_queue_drops_its_oldest_events_and_counts_them(tmp_path):
    path = tmp_path / "events.jsonl"
    path.write_text('{"seq": "earlier"}\n')
    common = {"stream": "", "source": "", "run": "", "decided": 0, "index": 0, "onset": 0}

    async def overfill():
        sink = JsonLinesSink(path)
        sink.offer([Onset(seq=seq, **common) for seq in range(CAPACITY + 3)])
        sink.close()
        await sink.deliver()
        return sink.dropped

    assert asyncio.run(overfill()) == 3
    lines = path.read_text().splitlines()
    assert [json.loads(line)["seq"] for line in lines[:2]] == ["earlier", 3]
    assert len(lines) == CAPACITY + 1


def test_a_streams_name_is_one_level_of_the_topic():
    assert topic("a/#+%\0", "surprise") == "echoic/a%2F%23%2B%25%00/surprise"
    assert topic("Käfig 1", "gap") == "echoic/Käfig 1/gap"
