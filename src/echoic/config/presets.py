"""Where each preset departs from the plain defaults."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from echoic.config.settings import Settings


def _buffered(items: int, weight: float, ltm_weight: float, half_life: float, noise: float) -> dict[str, Any]:
    return {
        "buffer_length_time": 1000.0,
        "buffer_length_items": items,
        "buffer_weight": weight,
        "only_learn_from_buffer": True,
        "only_predict_from_buffer": True,
        "ltm_weight": ltm_weight,
        "ltm_half_life": half_life,
        "noise": noise,
    }


# Models of Harrison, Bianco, Chait and Pearce (2020), Experiment 3. All have 20 symbols and order bound 4.
PAPER_MODELS: dict[str, dict[str, Any]] = {
    "no-decay": {"ltm_half_life": 999_999.0},
    "decay": {"ltm_half_life": 0.26},
    "decay-noise": {"ltm_weight": 0.65, "ltm_half_life": 1.65, "noise": 0.5},
    "buffer-5": _buffered(5, 2.0, 0.7, 1.45, 0.5),
    "buffer-10": _buffered(10, 1.5, 0.4, 1.9, 0.35),
    "buffer-15": _buffered(15, 1.0, 0.6, 3.5, 0.8),
}

TONES = {
    "sequence": {"bout_gap": 0.0, "trial_silence": 1.0, "trial_resets": True},
    "ppm": PAPER_MODELS["buffer-15"],
    "change": {"method": "tones", "budget": 10_000},
}
NOTES = {
    "sequence": {"bout_gap": 3.0},
    "ppm": {"alphabet_size": 128, "ltm_half_life": 60.0},
    "change": {"shortest": 600},
}
BIRDSONG = {
    "ppm": {"alphabet_size": 8, "ltm_half_life": 3600.0, "ltm_asymptote": 0.02},
    # The budget is what has been shown from sound with no model.
    "change": {"budget": 300_000, "warm_up": 250},
}


class Preset(NamedTuple):
    defaults: Mapping[str, Any]
    settings: type[Settings] = Settings


# The built-in ones stand here so that settings can be read without loading Numba. `register` adds others.
PRESETS = {
    "tones": Preset(TONES),
    "music": Preset(NOTES),
    "midi": Preset(NOTES),
    "birdsong": Preset(BIRDSONG),
}
