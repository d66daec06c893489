"""Settings and streams that the PPM-Decay tests share."""

PAPER_MODEL = {
    "order_bound": 4,
    "buffer_length_time": 1000,
    "buffer_length_items": 15,
    "only_learn_from_buffer": True,
    "only_predict_from_buffer": True,
    "ltm_weight": 0.6,
    "ltm_half_life": 3.5,
    "noise": 0.8,
}
THREE_PHASES = {
    "order_bound": 3,
    "buffer_length_time": 1.5,
    "buffer_length_items": 6,
    "buffer_weight": 2,
    "stm_duration": 4,
    "ltm_weight": 0.3,
    "ltm_half_life": 6,
    "ltm_asymptote": 0.01,
}


def random_parameters(rng):
    def pick(*options):
        return options[rng.integers(len(options))]

    order_bound, items = pick(0, 1, 2, 4), pick(0, 1, 3, 6, 100)
    return {
        "order_bound": order_bound,
        "buffer_length_items": items,
        "buffer_length_time": pick(0, 0.5, 2, 1000),
        "buffer_weight": pick(0, 1, 3),
        "only_learn_from_buffer": items > order_bound and pick(False, True),
        "only_predict_from_buffer": pick(False, True),
        "stm_weight": pick(1, 40),
        "stm_duration": pick(0, 0.25, 3, 50),
        "ltm_weight": pick(0.02, 1),
        "ltm_half_life": pick(0.01, 2, 500, 1e80),
        "ltm_asymptote": pick(0, 0.02),
    }


def random_stream(rng, length, alphabet_size, start=0.0):
    """With simultaneous symbols and long pauses, at times that fall exactly on the phases' boundaries."""
    gaps = rng.choice([0, 0.125, 0.25, 1, 64], length, p=[0.1, 0.4, 0.4, 0.09, 0.01])
    return rng.integers(alphabet_size, size=length), start + gaps.cumsum()
