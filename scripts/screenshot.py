"""Makes the README's picture of the live page from synthesised song: `python -m scripts.screenshot`."""

import tempfile
from pathlib import Path

import numpy as np

import echoic
from support.inputs import write_audio
from support.rig import Bench, browser
from support.synthetic_song import sing

PICTURE = Path(__file__).parents[1] / "docs/page.png"


def main(bench):
    rng = np.random.default_rng(0)
    (bench.folder / "train").mkdir()
    for seed in range(6):
        motifs = "".join(rng.choice(["abc", "abd", "acd", "adb", "acb"], 20))
        write_audio(bench.folder / f"train/{seed}.wav", sing(motifs, 48000, seed=seed).samples)
    model = bench.folder / "bird.npz"
    echoic.fit(bench.folder / "train", echoic.load_settings("birdsong")).save(model)
    song = "".join(rng.choice(["abc", "abd", "acd", "adb", "acb"], 25)) + "dcba" * 60
    write_audio(bench.folder / "synthesised song.wav", sing(song, 48000).samples)
    options = ["--preset", "birdsong", "--model", model, "--state", "state", "--stream", "cage1"]
    # The per-sound test needs no long warm-up, so a change fits in the picture.
    options += ["--set", "change.method=plain", "--set", "change.budget=1000"]
    with browser() as chromium:
        tab = chromium.new_page(viewport={"width": 1200, "height": 720})
        tab.goto(bench.listen("--source", "synthesised song.wav", *options, cwd=bench.folder).page_url)
        tab.locator("#changes b").first.wait_for()
        tab.wait_for_timeout(1500)
        tab.screenshot(path=PICTURE)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Bench(folder) as bench:
        main(bench)
