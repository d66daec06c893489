"""A JACK client that plays tones into echoic and records what comes out."""

import signal
import threading
import time

import jack
import numpy as np

from support.rig import JACK_NAME, exported, flags, of_type, wait_for

RATE, CYCLE, RAMP = 48000, 12288, 0.005
"""A tone begins every `CYCLE` samples, which is a whole number of periods."""


class Witness:
    def __init__(self):
        self._client = jack.Client("witness", servername=JACK_NAME)
        self._output, self._input = self._client.outports.register("out"), self._client.inports.register("in")
        self._cycle = np.zeros(CYCLE, np.float32)
        self._cycle[:2400] = 0.2 * np.sin(2 * np.pi * 1000 * np.arange(2400) / RATE)
        self._loud, self._times, self._tone = [], [], threading.Event()
        self._client.set_process_callback(self._process)

    def __enter__(self):
        self._client.activate()
        return self

    def __exit__(self, *exception):
        self._client.close()

    def _process(self, frames):
        position = len(self._times) * frames
        self._times.append(time.time())
        self._output.get_array()[:] = self._cycle[position % CYCLE :][:frames]
        if len(loud := np.flatnonzero(self._input.get_array())):
            self._loud.append((position + loud[0], position + loud[-1]))
        if not position % CYCLE:
            self._tone.set()

    def wire(self):
        """The recording first, so that it misses nothing."""

        def wired():
            try:
                self._client.connect("PortAudio:out_0", self._input)
            except jack.JackError:
                return False
            self._client.connect(self._output, "PortAudio:in_0")
            return True

        wait_for(wired, "PortAudio's ports")

    def wait_for_tone(self):
        self._tone.clear()
        self._tone.wait()

    def sounds(self):
        """The first and last sample of each."""
        sounds = []
        for first, last in list(self._loud):
            is_same = sounds and first - sounds[-1][1] < 100
            sounds.append((sounds.pop()[0] if is_same else first, last))
        return sounds

    def unix_time(self, sample):
        return self._times[sample // self._client.blocksize]


def silence_after_disarm(bench, witness, count):
    """Seconds, less the ramp, from the logged time of `disarm` to a noise's last recorded sample."""
    broker, state = bench.mosquitto(), bench.folder / "disarming"
    subscriber = bench.subscribe(broker.port)
    noise = ("rules.go.play.duration=40", "rules.go.play.level_db=-12", f"rules.go.play.ramp={RAMP}")
    options = flags(*noise, "mqtt.control=true", "actions.late=5", "actions.hears_playback=false")
    run = bench.listen(*options, *flags(source="mic:system", preset="tones", mqtt=broker.url, state=state))
    witness.wire()
    for number in range(1, count + 1):
        for command, outcome in (("arm", "delivered"), ("disarm", "stopped")):
            bench.publish(broker.port, "echoic/main/control", command)
            wait_for(
                lambda n=number, o=outcome: (
                    [d["outcome"] for d in subscriber.of_topic("/decision")].count(o) == n
                )
            )
    run.send_signal(signal.SIGINT)
    assert run.wait() == 0, run.messages
    decisions = of_type(exported(state), "decision")
    starts = [float(one["reason"].split()[-2]) for one in decisions if one["outcome"] == "delivered"]
    orders = [one["decided"] for one in decisions if one["outcome"] == "disarm"]
    return [
        start + (last - first) / RATE - RAMP - order
        for start, (first, last), order in zip(starts, witness.sounds(), orders, strict=True)
    ]
