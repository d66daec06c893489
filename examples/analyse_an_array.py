"""The surprise of each tone in a NumPy array: a cycle of three, with one tone out of place."""

import numpy as np

import echoic

RATE = 48_000
times = np.arange(RATE // 10) / RATE
hertz = [440, 660, 550] * 6 + [440, 550]
samples = np.concatenate(
    [0.3 * np.sin(2 * np.pi * pitch * times) * np.hanning(len(times)) ** 0.2 for pitch in hertz]
)

settings = echoic.load_settings("tones", overrides={"tones.frequencies": [440, 550, 660]})
for event in echoic.analyse(samples, settings, rate=RATE):
    if isinstance(event, echoic.Surprise) and event.ppm:
        bits = event.ppm.information_content_noise_free
        print(f"{event.onset:.2f} s, {event.features['frequency_hz']:.0f} Hz: {bits:.1f} bits")
