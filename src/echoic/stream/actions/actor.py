"""Carries out triggers, or says why it did not."""

import asyncio
import hashlib
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any, NamedTuple, Protocol

import mido

from echoic.config.closed_loop import Rule, Stimulus
from echoic.config.settings import Settings
from echoic.errors import DeviceError, SettingsError
from echoic.events import Decision, Trigger, decision_on, to_json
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
    return decision_on(trigger, outcome, f"{trigger.reason}; {detail}" if detail else trigger.reason, action)


class _Sound(NamedTuple):
    number: int
    seconds: float
    ramp: float


class Plan(NamedTuple):
    """What a rule does."""

    sounds: list[_Sound]
    actions: dict[str, Action]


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
        self._waiting: dict[int, tuple[Trigger, Plan]] = {}
        self._sounds: dict[str, _Sound] = {}
        self._notes: set[int] = set()
        self._waiting_lock = threading.Lock()
        self._box: TriggerBox | None = None
        self._midi: Any = None
        with ExitStack() as devices:
            if any(rule.serial_byte is not None for rule in rules):
                self._box = devices.enter_context(closing(TriggerBox(self._limits)))
            if any(rule.midi_note is not None for rule in rules):
                self._midi = devices.enter_context(open_port(self._limits.midi_port, "output"))
                devices.callback(self._midi.reset)
            self.plans = self.plans_for(settings.rules)
            self.close = devices.pop_all().close

    def plans_for(self, rules: Mapping[str, Rule]) -> dict[str, Plan]:
        """Loads their sounds. Nothing changes until these become `plans`."""
        return {
            name: Plan(
                [self._load(name, stimulus) for stimulus in rule.stimuli], self._actions_of(name, rule)
            )
            for name, rule in rules.items()
        }

    def act(self, trigger: Trigger) -> None:
        if trigger.catch or not self.armed:
            self._note(trigger, "catch" if trigger.catch else "disarmed")
            return
        plan = self.plans[trigger.rule]
        names = [*plan.actions, *(["play"] if plan.sounds else [])]
        if not names:
            self._note(trigger, "fired")
            return
        self._ledger.intend(
            [_decision(trigger, "unconfirmed", name, "no outcome was recorded") for name in names]
        )
        if plan.sounds:
            self._play(trigger, plan.sounds[(trigger.stimulus or 1) - 1])
        if trigger.due > trigger.decided:
            delay = self._source.clock.moment(trigger.due) - time.perf_counter()
            with self._waiting_lock:
                self._waiting[trigger.seq] = trigger, plan
            self._later(delay, self._run_if_waiting, trigger.seq)
        else:
            self._run(trigger, plan)

    def set_armed(self, armed: bool) -> None:
        """Disarming ends all that is playing or waiting, even if `arm` follows before its time."""
        self.armed = armed
        if armed:
            return
        if isinstance(self._source, Microphone):
            for number, _, ramp in tuple(self._sounds.values()):
                self._source.cancel(number, ramp)
        with self._waiting_lock:
            waiting, self._waiting = self._waiting, {}
        for trigger, plan in waiting.values():
            for name in plan.actions:
                self._note(trigger, "disarmed", name)
        if self._box:
            self._box.lower()
        for note in tuple(self._notes):
            self._end_note(note)

    async def wind_down(self) -> None:
        """Disarm, and give a sound time to fade and the card time to tell of it."""
        self.set_armed(False)
        if self._sounds and isinstance(self._source, Microphone):
            longest_ramp = max(ramp for _, _, ramp in self._sounds.values())
            await asyncio.sleep(longest_ramp + self._source.round_trip + RECEIPT_SECONDS)

    def _run_if_waiting(self, seq: int) -> None:
        with self._waiting_lock:
            waiting = self._waiting.pop(seq, None)
        if waiting:
            self._run(*waiting)

    def _run(self, trigger: Trigger, plan: Plan) -> None:
        for name, action in plan.actions.items():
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

    def _play(self, trigger: Trigger, sound: _Sound) -> None:
        assert isinstance(self._source, Microphone)
        number, seconds, _ = sound
        heard_for = seconds + self._source.round_trip + self._limits.echo

        def receipt(outcome: str, start: float) -> None:
            # This comes down the same pipe as the audio, just before the block in which the sound begins.
            if outcome == "delivered" and self._limits.hears_playback:
                self._mask(start, start + heard_for)
            self._note(trigger, outcome, "play", f"at {start:.6f} s")

        self._source.play(number, trigger.due, trigger.due + self._limits.late, receipt)

    def _load(self, name: str, stimulus: Stimulus) -> _Sound:
        if stimulus.level_db > self._limits.loudest_db:
            raise SettingsError(
                f"rules.{name}.play.level_db is above the cap: lower it, or raise actions.loudest_db"
            )
        if not isinstance(self._source, Microphone):
            raise SettingsError(
                f"rules.{name} plays a sound, which needs a mic source; `analyse` can rehearse it"
            )
        self._require(name, "the sound output", self._source.outputs >= self._limits.output_channel)
        samples = render(stimulus, self._source.origin.rate, self._settings.seed)
        if (key := f"{stimulus.ramp} {hashlib.sha256(samples.tobytes()).hexdigest()}") not in self._sounds:
            number = self._source.load(samples, self._limits.output_channel)
            self._sounds[key] = _Sound(number, len(samples) / self._source.origin.rate, stimulus.ramp)
        return self._sounds[key]

    @staticmethod
    def _require(name: str, device: str, is_open: object) -> None:
        if not is_open:
            raise SettingsError(
                f"rules.{name} needs {device}, which is opened only at the start: restart with it"
            )

    def _actions_of(self, name: str, rule: Rule) -> dict[str, Action]:
        actions: dict[str, Action] = {}
        if rule.serial_byte is not None:
            self._require(name, "the trigger box", self._box)
            actions["serial"] = partial(self._write_byte, rule.serial_byte)
        if rule.midi_note is not None:
            self._require(name, "the MIDI port", self._midi)
            self._notes.add(rule.midi_note)
            actions["midi"] = partial(self._play_note, rule.midi_note)
        self._require(name, "LSL", self.lsl or not rule.lsl_marker)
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

    def _end_note(self, note: int) -> None:
        if not self._midi.closed:
            self._midi.send(mido.Message("note_off", note=note))
