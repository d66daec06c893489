"""A pitch-learning experiment through the live path, as fast as it can go, with a clock of its own."""

import asyncio
import csv
import io
import re
import time
import tomllib
from collections import Counter
from datetime import datetime, timedelta
from itertools import count

import numpy as np
import soundfile

import echoic
from echoic.formats.annotations import read_annotation
from echoic.stream.sources.base import Source
from support import rig

FIRST_DAY, HIT_RATE, PULSE_EVERY, PAUSE, BLOCK = datetime(2027, 3, 1), 0.7, 10_007, 2.5, 4096


class Calendar(echoic.StreamClock):
    def __init__(self, start):
        super().__init__()
        self.begins = start

    def utc(self, stream_time):
        return self.begins + timedelta(seconds=stream_time)


class Cage(Source):
    """Its second channel has a pulse every `PULSE_EVERY` samples. `at_noon` comes between the lists."""

    def __init__(self, day, rate, morning, afternoon, at_noon):
        super().__init__(echoic.Origin("cage", "audio", rate))
        hiss = morning[0][: rate // 5]
        self._halves = [
            np.concatenate(
                [
                    np.resize(np.r_[hiss, hiss[::-1]], round(PAUSE * rate)) if bout is None else bout
                    for own in half
                    for bout in (own, None)
                ]
            )
            for half in (morning, afternoon)
        ]
        noon = (FIRST_DAY + timedelta(day, hours=12)).astimezone()
        self.clock, self._at_noon = (
            Calendar(noon - timedelta(seconds=len(self._halves[0]) // rate + 1)),
            at_noon,
        )

    def blocks(self):
        position = 0
        for half in self._halves:
            for start in range(0, len(half), BLOCK):
                song = half[start : start + BLOCK]
                pulses = 0.5 * ((position + np.arange(len(song))) % PULSE_EVERY == 0)
                position += len(song)
                yield np.column_stack([song, pulses]).astype(np.float32)
            if half is self._halves[0]:
                self._at_noon()


def live_a_day(folder, model, label, day, *song):
    """The rule acts from noon, with a threshold from the morning's recordings. Returns the clock."""

    def at_noon():
        rig.wait_for(lambda: not any(keeper.has_news for keeper in listener.streams["main"].keepers))
        time.sleep(0.3)
        today = folder / "song/main" / f"{FIRST_DAY + timedelta(day):%Y-%m-%d}"
        at = ["--at", rule["at"]] if "at" in rule else []
        printed = rig.echoic("target", today, "--model", model, "--label", label, "--hit-rate", HIT_RATE, *at)
        assert printed.returncode == 0, printed.stderr
        proposed = tomllib.loads(printed.stdout)["rules"]["pitch"]
        listener.command(
            echoic.commands.Rule("pitch", {key: proposed[key] for key in ("at", "band_hz", "below")})
        )

    async def listen():
        nonlocal listener
        async with echoic.Listener(settings, source=cage, arm=True) as listener:
            await listener.run()

    rule, listener, cage = (
        tomllib.loads((folder / "week.toml").read_text())["rules"]["pitch"],
        None,
        Cage(day, *song, at_noon),
    )
    settings = echoic.load_settings(None, folder / "week.toml")
    asyncio.run(listen())
    return cage.clock


def live_a_week(folder, model, label, keys, days):
    """`days` gives a rate, a morning's bouts and an afternoon's for each. Returns what can be checked."""
    (folder / "week.toml").write_text(
        f'preset = "birdsong"\nmodel = "{model}"\nstate = "state"\n'
        "mqtt.embedded_port = 0\nmetrics.enabled = false\n"
        f'recorder = {{ folder = "song", channels = [2] }}\n[rules.pitch]\nlabel = "{label}"\n{keys}\n'
        'feature = "frequency_hz"\nbelow = 1\ncatch = 0.1\nhours = "12:00-20:00"\nmax_per_minute = 9999\n'
    )
    clocks = [live_a_day(folder, model, label, day, *song) for day, song in zip(count(), days)]
    config = ("--config", folder / "week.toml")
    assert rig.echoic("report", *config, "--out", folder / "week.html").returncode == 0
    rows, table = (
        list(csv.DictReader(io.StringIO(rig.echoic("export", *config, "--format", kind).stdout)))
        for kind in ("csv", "days")
    )
    exported = Counter(
        (f"{datetime.fromisoformat(row['utc']).astimezone():%Y-%m-%d}", row["catch"] or "withheld")
        for row in rows
        if row["type"] == "trigger" or row["outcome"] == "withheld"
    )
    page = (folder / "week.html").read_text()
    shown = {
        row[0]: row
        for row in (
            re.findall(r"<td>(.*?)</td>", line)
            for line in page.partition("Rule pitch")[2].partition("</table>")[0].split("<tr>")[2:]
        )
    }
    counts = [
        (
            [
                sum(exported[day["day"], kind] for kind in ("False", "True", "withheld")),
                exported[day["day"], "False"],
                exported[day["day"], "True"],
            ],
            [int(day[key]) for key in ("matches", "triggers", "catch_trials")],
            [int(shown[day["day"]][place]) for place in (1, 6, 7)],
        )
        for day in table
    ]
    return {
        "percent_a_day": float(re.search(r"moved by (\S+)% a day", page)[1]),
        "hit_rates": [round(float(day["hit_rate"]), 3) for day in table],
        "matches": [int(day["matches"]) for day in table],
        "days_whose_counts_differ": sum(not a == b == c for a, b, c in counts),
        "gaps": sum(row["type"] == "gap" for row in rows),
        **_recordings(folder / "song", model, clocks),
    }


def _recordings(folder, model, clocks):
    files, misplaced = sorted(folder.rglob("*.wav")), 0
    for file in files:
        frames, rate = soundfile.read(file)
        start = datetime.fromisoformat(file.stem.partition("_")[2])
        first = round((start - clocks[(start.date() - FIRST_DAY.date()).days].begins).total_seconds() * rate)
        misplaced += not np.array_equal(
            frames[:, 1], 0.5 * ((first + np.arange(len(frames))) % PULSE_EVERY == 0)
        )
    again = echoic.evaluate(folder, echoic.load_settings("birdsong", None, {"model": model}))
    return {
        "bouts": len(files),
        "syllables_saved": sum(
            row.label != "-" for file in files for row in read_annotation(file.with_suffix(".csv"))
        ),
        "bouts_with_a_misplaced_pulse": misplaced,
        "labels_that_differ_when_analysed_again": again["syllable_error"],
    }
