"""Hand all that one pipeline has learned to another, as after a break of a minute."""

import echoic

settings, origin = echoic.load_settings("birdsong"), echoic.Origin("labels", "table")
morning = echoic.Pipeline(settings, origin)
for step, label in enumerate("abcabd" * 20):
    morning.push(echoic.Row(step / 10, None, label))

later = echoic.Pipeline(settings, origin)
later.restore(morning.state(), downtime=60)
later.push(echoic.Row(0.0, None, "a"))
print(f"After a comes b, with a chance of {later.predict(0.1)['b']:.2f}")
