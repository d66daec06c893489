"""USB sound cards under the real libasound and PortAudio. Each gives noise at a level of its own."""

import fcntl
import math
import os
import subprocess
from pathlib import Path

from support.rig import program
from support.shared_data import SHARED


class Cards:
    def __init__(self, folder):
        self.folder, library = Path(folder) / "cards", Path(folder) / "cards.so"
        self.folder.mkdir()
        source = SHARED / "tools/simulated-alsa-cards.c"
        subprocess.run(
            [program("gcc"), "-shared", "-fPIC", "-DPIC", "-o", library, source, "-lasound"], check=True
        )
        self.variables = {"CARDS": str(self.folder), "LD_PRELOAD": str(library)}
        self.environment = os.environ | self.variables

    def plug(self, number, name, level, *, rate=48000, captures=True, plays=False):
        (draft := self.folder / "draft").write_text(f"{rate} 1 {captures:d} {plays:d} {level} {name}\n")
        draft.rename(self.folder / str(number))

    def unplug(self, number):
        """Returns once whoever held it has noticed."""
        (self.folder / str(number)).unlink()
        with (self.folder / f"lock{number}.1").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)


def decibels(level):
    """Of a card's noise."""
    return 20 * math.log10(level / 32768 / math.sqrt(3))
