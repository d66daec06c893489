"""Where each preset departs from the plain defaults."""

from typing import Any

# The 15-item buffer model of Harrison, Bianco, Chait and Pearce (2020), Experiment 3.
PAPER_MODEL: dict[str, Any] = {
    "order_bound": 4,
    "buffer_length_time": 1000.0,
    "buffer_length_items": 15,
    "buffer_weight": 1.0,
    "only_learn_from_buffer": True,
    "only_predict_from_buffer": True,
    "ltm_weight": 0.6,
    "ltm_half_life": 3.5,
    "noise": 0.8,
}

_NOTES: dict[str, Any] = {
    "sequence": {"bout_gap": 3.0},
    "ppm": {"alphabet_size": 128, "ltm_half_life": 60.0},
    "change": {"shortest": 600},
}

PRESETS: dict[str, dict[str, Any]] = {
    "tones": {
        "sequence": {"bout_gap": 0.0, "trial_silence": 1.0, "trial_resets": True},
        "ppm": PAPER_MODEL,
        "change": {"method": "tones", "budget": 10_000},
    },
    "music": _NOTES,
    "midi": _NOTES,
    "birdsong": {
        "ppm": {"alphabet_size": 8, "ltm_half_life": 3600.0, "ltm_asymptote": 0.02},
        # For 32 cages of 20,000 syllables a day, that is one false alarm in eight days.
        "change": {"budget": 5_000_000},
    },
}
