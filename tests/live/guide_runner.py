"""Runs a guide's commands as they are written, with JACK for the sound card. Its argument is the page.

Run it in a network namespace: the guides use the usual ports, and LSL listens on every interface.
"""

import os
import re
import signal
import sys
import time
from pathlib import Path

import numpy as np

from support.inputs import write_audio, write_table
from support.lsl_hour import LSL_SETTINGS
from support.rig import JACK_ENVIRONMENT, Bench, page, wait_for
from support.synthetic_song import sing

MOTIFS = "abcabdabdabc" * 3
LISTENED_SECONDS = 4


def furnish(folder, text):
    """The files that a reader of the guides is expected to have."""
    for place in ("monday", "tuesday", "recordings/cage-1"):
        (folder / place).mkdir(parents=True)
        for seed in range(4):
            song = sing(MOTIFS, 48000, seed=seed + len(place))
            write_audio(folder / place / f"{seed}.wav", song.samples)
            write_table(folder / place / f"{seed}.csv", zip(song.onsets, song.offsets, MOTIFS, strict=True))
    write_audio(folder / "silence.wav", np.zeros(4800))
    for settings, name in re.findall(r"(?s)```toml\n(# (\S+\.toml).*?)```", text):
        (folder / name).write_text(settings.replace("UMC1820", "system"))
    (folder / "ffmpeg").write_text("#!/bin/sh\nwhile head -c 9600 /dev/urandom; do sleep 0.1; done\n")
    (folder / "ffmpeg").chmod(0o755)
    (folder / "lsl.cfg").write_text(LSL_SETTINGS)
    os.environ["PATH"] = os.pathsep.join([str(folder), str(Path(sys.executable).parent), os.environ["PATH"]])
    os.environ.update(
        JACK_ENVIRONMENT, LSLAPICFG=str(folder / "lsl.cfg"), XDG_STATE_HOME=str(folder / "state")
    )


def carry_out(bench, line):
    is_live = line.startswith(("echoic run", "echoic latency"))
    # Each gets a server of its own, as a synchronous one can stall for 40 s after a client is killed.
    server = bench.jack(512) if is_live else None
    process = bench.start("bash", "-c", f"exec {line}", cwd=bench.folder)
    if is_live:
        process.says("listening to")
        is_run = line.startswith("echoic run")
        sound = ("trials.wav" if "tones" in line else "tuesday/0.wav") if is_run else "silence.wav"
        player = bench.play(bench.folder / sound, "repeat", *([] if is_run else ["loopback"]))
        if is_run:
            metrics = process.says(r"http://\S+/metrics")[0]
            heard = r'events_total{.*type="surprise"} [1-9]\d'
            wait_for(lambda: re.search(heard, page(metrics)[1]), "sounds")
            time.sleep(LISTENED_SECONDS)
            process.send_signal(signal.SIGINT)
        process.wait(90)
        for helper in (player, server):
            helper.kill()
            helper.wait()
    assert process.wait(120) == 0, f"{line}: {process.messages}"


def main(guide, folder):
    text = Path(guide).read_text()
    furnish(folder, text)
    with Bench(folder) as bench:
        if "mqtt://127.0.0.1" in text:
            bench.mosquitto(1883)
        for block in re.findall(r"(?s)```sh\n(.*?)```", text):
            for line in block.splitlines():
                carry_out(bench, line)


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
