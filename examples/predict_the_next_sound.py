"""A trial loop that asks the model what it expects, and then gives it the least expected sound."""

import echoic

pipeline = echoic.Pipeline(echoic.load_settings("tones"), echoic.Origin("my task", "table"))
for step, label in enumerate("ABC" * 5):
    pipeline.push(echoic.Row(step / 10, None, label))

chances = pipeline.predict(1.5)
deviant = min(chances, key=chances.get)
_, surprise = pipeline.push(echoic.Row(1.5, None, deviant))
print(f"Expected {max(chances, key=chances.get)}; {deviant} had a chance of {chances[deviant]:.3f}")
print(f"and carried {surprise.ppm.information_content_noise_free:.2f} bits")
