"""Plays a 48 kHz sound file into PortAudio's JACK inputs, or a MIDI file into echoic's port.

With `loopback`, PortAudio's output is wired back to its first input. With `repeat`, the sound never ends.
"""

import sys
import threading
import time

import jack
import mido
import numpy as np
import soundfile


def play_midi(file):
    backend = mido.Backend("mido.backends.rtmidi/UNIX_JACK")
    with backend.open_output(next(name for name in backend.get_output_names() if "echoic" in name)) as port:
        time.sleep(0.2)
        for message in mido.MidiFile(file).play():
            port.send(message)
        time.sleep(0.2)


def play_sound(file, loopback=False, repeat=False):
    samples, _ = soundfile.read(file, dtype="float32")
    client, wired, done = jack.Client("player"), threading.Event(), threading.Event()
    output, position = client.outports.register("out"), 0

    @client.set_process_callback
    def process(frames):
        nonlocal position
        if repeat and position >= len(samples):
            position = 0
        block = samples[position : position + frames] if wired.is_set() else samples[:0]
        output.get_array()[:] = np.pad(block, (0, frames - len(block)))
        position += len(block)
        if wired.is_set() and not len(block):
            done.set()

    with client:
        while not (inputs := client.get_ports("PortAudio", is_input=True)):
            time.sleep(0.02)
        for port in inputs:
            client.connect(output, port)
        if loopback:
            client.connect(client.get_ports("PortAudio", is_output=True)[0], inputs[0])
        time.sleep(0.2)
        wired.set()
        done.wait()


if __name__ == "__main__":
    (play_midi if sys.argv[1].endswith(".mid") else play_sound)(
        sys.argv[1], **dict.fromkeys(sys.argv[2:], True)
    )
