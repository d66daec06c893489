"""PPM-Decay straight from the equations: every observation is kept, and summed at each query."""

import math
from collections import defaultdict
from types import SimpleNamespace

import numpy as np

DEFAULTS = {
    "order_bound": 10,
    "ltm_weight": 1,
    "ltm_half_life": 10,
    "ltm_asymptote": 0,
    "noise": 0,
    "stm_weight": 1,
    "stm_duration": 0,
    "buffer_weight": 1,
    "buffer_length_time": 0,
    "buffer_length_items": 0,
    "only_learn_from_buffer": False,
    "only_predict_from_buffer": False,
}


class NaivePPMDecay:
    def __init__(self, alphabet_size, **parameters):
        self.alphabet_size = alphabet_size
        self.given = SimpleNamespace(**DEFAULTS | parameters)
        self.rng = np.random.default_rng(0)
        self.times = []
        self.sequence = []
        self.ends = defaultdict(list)

    def new_sequence(self):
        self.sequence = []

    def learn(self, symbol, time):
        self.times.append(time)
        self.sequence.append(symbol)
        for length in range(1, min(self.given.order_bound + 1, len(self.sequence)) + 1):
            span = time - self.times[-length]
            if not self.given.only_learn_from_buffer or span < self.given.buffer_length_time:
                self.ends[tuple(self.sequence[-length:])].append(len(self.times) - 1)

    def observation_weight(self, end, length, time):
        given = self.given
        exit_time = self.times[end - length + 1] + given.buffer_length_time
        displacing = end + max(0, given.buffer_length_items - length + 1)
        if displacing < len(self.times):
            exit_time = min(exit_time, self.times[displacing])
        age = time - exit_time
        if age < 0:
            return given.buffer_weight
        if age < given.stm_duration:
            return given.stm_weight * (given.ltm_weight / given.stm_weight) ** (age / given.stm_duration)
        left = 2 ** (-(age - given.stm_duration) / given.ltm_half_life)
        return given.ltm_asymptote + (given.ltm_weight - given.ltm_asymptote) * left

    def weight(self, ngram, time):
        return sum(self.observation_weight(end, len(ngram), time) for end in self.ends.get(ngram, ()))

    def top_order(self, time):
        top = min(self.given.order_bound, len(self.sequence))
        if self.given.only_predict_from_buffer:
            recent = [k for k in range(1, top + 1) if time - self.times[-k] <= self.given.buffer_length_time]
            return max(recent, default=0)
        return top

    def predict(self, time):
        size, noise = self.alphabet_size, self.given.noise
        distribution = np.full(size, 1 / (size + 1))
        for order in range(self.top_order(time) + 1):
            context = self.sequence[len(self.sequence) - order :]
            weights = np.array([self.weight((*context, symbol), time) for symbol in range(size)])
            weights = weights + np.abs(self.rng.normal(0, noise, size))
            evidence = max(0, weights.sum() - size * noise * math.sqrt(2 / math.pi))
            if evidence > 0:
                trust = evidence / (evidence + 1)
                distribution = trust * weights / weights.sum() + (1 - trust) * distribution
        return distribution / distribution.sum()
