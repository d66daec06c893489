"""A new kind of sound in one file: claps, named `loud` or `soft`.

python examples/claps.py analyse recording.wav --preset claps
python examples/claps.py run --source mic --preset claps --set claps.loud_db=-15
"""

import math

import numpy as np

import echoic

FRAME_SECONDS = 0.002


class ClapSettings(echoic.Section):
    threshold_db: float = -40.0
    """A clap lasts while the peak level is above this."""
    loud_db: float = -12.0
    """A clap that peaks above this is `loud`."""


class SettingsWithClaps(echoic.Settings):
    claps: ClapSettings = ClapSettings()


class ClapSegmenter(echoic.Segmenter):
    def __init__(self, settings: ClapSettings, rate: int) -> None:
        self._settings, self._rate, self._frame = settings, rate, round(FRAME_SECONDS * rate)
        self._left_over = np.zeros(0, np.float32)
        self._position, self._peak_db = 0, 0.0
        self._onset: float | None = None

    def push(self, samples):
        # Only whole frames are judged, so that the size of the blocks makes no difference.
        samples = np.concatenate([self._left_over, samples])
        frames, self._left_over = np.split(samples, [len(samples) // self._frame * self._frame])
        for peak in np.abs(frames).reshape(-1, self._frame).max(axis=1).tolist():
            start, level_db = self._position / self._rate, 20 * math.log10(peak + 1e-9)
            self._position += self._frame
            if level_db < self._settings.threshold_db:
                yield from self._close(start)
            elif self._onset is None:
                self._onset, self._peak_db = start, level_db
                yield echoic.Start(start, self._position / self._rate)
            else:
                self._peak_db = max(self._peak_db, level_db)

    def interrupt(self, lost_samples):
        self._position += len(self._left_over)
        reports = self._close(self._position / self._rate)
        self._position += lost_samples
        self._left_over = self._left_over[:0]
        return reports

    def _close(self, offset):
        if self._onset is None:
            return []
        onset, self._onset = self._onset, None
        label = "loud" if self._peak_db > self._settings.loud_db else "soft"
        return [
            echoic.Sound(onset, offset, self._position / self._rate, label, {"level_db": self._peak_db}, None)
        ]


echoic.register(
    echoic.SoundKind(
        name="claps",
        segmenter=lambda settings, rate: ClapSegmenter(settings.claps, rate),
        settings=SettingsWithClaps,
        defaults={"ppm": {"alphabet_size": 2}, "sequence": {"bout_gap": 2.0}},
        display_top_hz=lambda settings: 16_000.0,
    )
)

if __name__ == "__main__":
    echoic.main()
