"""Carries out triggers, or says why it did not."""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, Protocol

import mido

from echoic.config.closed_loop import Rule
from echoic.config.settings import Settings
from echoic.errors import DeviceError, SettingsError
from echoic.events import Decision, Trigger, to_json
from echoic.stream.actions.lsl import LslOutlets
from echoic.stream.actions.stimuli import render
from echoic.stream.actions.trigger_box import TriggerBox
from echoic.stream.sinks.mqtt import MqttSink
from echoic.stream.sources.base import Source
from echoic.stream.sources.microphone import Microphone
from echoic.stream.sources.midi_port import open_port

Action = Callable[[Trigger], object]
RETRY_SECONDS, RECEIPT_SECONDS = 0.01, 0.1


class Ledger(Protocol):
    def intend(self, decisions: Sequence[Decision]) -> None: ...

    def record(self, decision: Decision) -> None: ...


def _decision(trigger: Trigger, outcome: str, action: str | None, detail: str) -> Decision:
    reason = f"{trigger.reason}; {detail}" if detail else trigger.reason
    return Decision(trigger.rule, trigger.index, trigger.decided, outcome, reason, action)


class Actor:
    """Everything is opened and loaded beforehand. An action with no delay runs in the pipeline's thread."""

    def __init__(
        self,
        settings: Settings,
        source: Source,
        mqtt: MqttSink,
        loop: asyncio.AbstractEventLoop,
        ledger: Ledger,
        mask: Callable[[float, float], None],
    ) -> None:
        self.armed = False
        self._settings = settings
        self._source = source
        self._mqtt = mqtt
        self._loop = loop
        self._ledger, self._mask = ledger, mask
        self._limits, rules = settings.actions, settings.rules.values()
        wants_lsl = settings.output.lsl or any(rule.lsl_marker for rule in rules)
        self.lsl = LslOutlets(settings.stream, source.clock) if wants_lsl else None
        self._waiting: dict[int, Trigger] = {}
        self._waiting_lock = threading.Lock()
        self._box: TriggerBox | None = None
        self._midi: Any = None
        with ExitStack() as devices:
            if any(rule.serial_byte is not None for rule in rules):
                self._box = devices.enter_context(closing(TriggerBox(self._limits)))
            if any(rule.midi_note is not None for rule in rules):
                self._midi = devices.enter_context(open_port(self._limits.midi_port, "output"))
                devices.callback(self._midi.reset)
            self._sounds = {
                name: self._load(name, rule) for name, rule in settings.rules.items() if rule.play
            }
            self._actions = {name: self._actions_of(rule) for name, rule in settings.rules.items()}
            self.close = devices.pop_all().close

    def act(self, trigger: Trigger) -> None:
        if trigger.catch or not self.armed:
            self._note(trigger, "catch" if trigger.catch else "disarmed")
            return
        names = [*self._actions[trigger.rule], *(["play"] if trigger.rule in self._sounds else [])]
        if not names:
            self._note(trigger, "fired")
            return
        self._ledger.intend(
            [_decision(trigger, "unconfirmed", name, "no outcome was recorded") for name in names]
        )
        if "play" in names:
            self._play(trigger)
        if trigger.due > trigger.decided:
            delay = self._source.clock.moment(trigger.due) - time.perf_counter()
            with self._waiting_lock:
                self._waiting[trigger.seq] = trigger
            self._later(delay, self._run_if_waiting, trigger.seq)
        else:
            self._run(trigger)

    def set_armed(self, armed: bool) -> None:
        """Disarming ends all that is playing or waiting, even if `arm` follows before its time."""
        self.armed = armed
        if armed:
            return
        if isinstance(self._source, Microphone):
            for number, _, ramp in self._sounds.values():
                self._source.cancel(number, ramp)
        with self._waiting_lock:
            waiting, self._waiting = self._waiting, {}
        for trigger in waiting.values():
            for name in self._actions[trigger.rule]:
                self._note(trigger, "disarmed", name)
        if self._box:
            self._box.lower()
        if self._midi:
            for note in {rule.midi_note for rule in self._settings.rules.values()} - {None}:
                self._end_note(note)

    async def wind_down(self) -> None:
        """Disarm, and give a sound time to fade and the card time to tell of it."""
        self.set_armed(False)
        if self._sounds and isinstance(self._source, Microphone):
            longest_ramp = max(ramp for _, _, ramp in self._sounds.values())
            await asyncio.sleep(longest_ramp + self._source.round_trip + RECEIPT_SECONDS)

    def _run_if_waiting(self, seq: int) -> None:
        with self._waiting_lock:
            trigger = self._waiting.pop(seq, None)
        if trigger:
            self._run(trigger)

    def _run(self, trigger: Trigger) -> None:
        for name, action in self._actions[trigger.rule].items():
            if not self.armed or self._lateness(trigger) > self._limits.late:
                self._note(trigger, "late" if self.armed else "disarmed", name)
                continue
            try:
                action(trigger)
                if name != "mqtt":  # Only the broker's answer says what became of that.
                    self._note(trigger, "delivered", name)
            except (OSError, DeviceError) as error:
                self._note(trigger, "failed", name, str(error))

    def _lateness(self, trigger: Trigger) -> float:
        return time.perf_counter() - self._source.clock.moment(trigger.due)

    def _later(self, delay: float, action: Callable[..., object], *arguments: object) -> None:
        self._loop.call_soon_threadsafe(self._loop.call_at, self._loop.time() + delay, action, *arguments)

    def _note(self, trigger: Trigger, outcome: str, action: str | None = None, detail: str = "") -> None:
        self._ledger.record(_decision(trigger, outcome, action, detail))

    def _play(self, trigger: Trigger) -> None:
        assert isinstance(self._source, Microphone)
        number, seconds, _ = self._sounds[trigger.rule]
        heard_for = seconds + self._source.round_trip + self._limits.echo

        def receipt(outcome: str, start: float) -> None:
            # This comes down the same pipe as the audio, just before the block in which the sound begins.
            if outcome == "delivered" and self._limits.hears_playback:
                self._mask(start, start + heard_for)
            self._note(trigger, outcome, "play", f"at {start:.6f} s")

        self._source.play(number, trigger.due, trigger.due + self._limits.late, receipt)

    def _load(self, name: str, rule: Rule) -> tuple[int, float, float]:
        """The stimulus's number, seconds and ramp."""
        assert rule.play
        if rule.play.level_db > self._limits.loudest_db:
            raise SettingsError(
                f"rules.{name}.play.level_db is above the cap: lower it, or raise actions.loudest_db"
            )
        if not isinstance(self._source, Microphone):
            raise SettingsError(
                f"rules.{name} plays a sound, which needs a mic source; `analyse` can rehearse it"
            )
        samples = render(rule.play, self._source.origin.rate, self._settings.seed)
        number = self._source.load(samples, self._limits.output_channel)
        return number, len(samples) / self._source.origin.rate, rule.play.ramp

    def _actions_of(self, rule: Rule) -> dict[str, Action]:
        actions: dict[str, Action] = {}
        if rule.serial_byte is not None:
            actions["serial"] = partial(self._write_byte, rule.serial_byte)
        if rule.midi_note is not None:
            actions["midi"] = partial(self._play_note, rule.midi_note)
        if (marker := rule.lsl_marker) and (lsl := self.lsl):
            actions["lsl"] = lambda trigger: lsl.mark(marker, trigger.onset)
        if rule.mqtt_topic:
            actions["mqtt"] = partial(self._publish, rule.mqtt_topic, rule.mqtt_payload)
        return actions

    def _publish(self, topic: str, payload: str | None, trigger: Trigger) -> None:
        message = to_json(trigger) if payload is None else payload.encode()
        within = self._limits.late - self._lateness(trigger)
        self._mqtt.actions.send(
            topic, message, within, lambda outcome, why: self._note(trigger, outcome, "mqtt", why)
        )

    def _write_byte(self, byte: int, _: Trigger) -> None:
        assert self._box
        self._box.write(byte)
        if self._limits.serial_pulse:
            self._later(self._limits.serial_pulse, self._lower_lines)

    def _lower_lines(self) -> None:
        if self._box and not self._box.lower():
            self._later(RETRY_SECONDS, self._lower_lines)

    def _play_note(self, note: int, _: Trigger) -> None:
        self._midi.send(mido.Message("note_on", note=note, velocity=100))
        self._later(self._limits.midi_duration, self._end_note, note)

    def _end_note(self, note: int | None) -> None:
        if not self._midi.closed:
            self._midi.send(mido.Message("note_off", note=note))
