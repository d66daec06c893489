"""What comes in over MQTT: commands on `echoic/<stream>/control`, and symbols on `echoic/<stream>/symbol`."""

import asyncio
import time
import uuid
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

import aiomqtt
import msgspec

from echoic.commands import Command, command_named
from echoic.config.settings import LONGEST_LABEL, Settings
from echoic.errors import EchoicError, InputError, OutputError
from echoic.stream.sinks.connection import stay_connected, topic
from echoic.stream.sources.pushed import PushedSymbols

LARGEST_MESSAGE, ECHO_SECONDS, REFUSED = 4096, 2.0, 128
RETAINED = "a retained command is never obeyed: clear it, and send one without retain"
UNREADABLE = (EchoicError, msgspec.DecodeError, UnicodeError, RecursionError)


class Request(msgspec.Struct):
    command: str
    id: str | int | None = None


@dataclass
class _Waiting:
    topic: str
    payload: bytes
    token: bytes = field(default_factory=lambda: uuid.uuid4().hex.encode())
    since: float = field(default_factory=time.monotonic)
    is_echoed: bool = False
    refusal: str | None = None


def _parsed(payload: bytes) -> tuple[Request, dict[str, object]]:
    if len(payload) > LARGEST_MESSAGE:
        raise InputError(f"a command may be up to {LARGEST_MESSAGE} bytes")
    if payload.lstrip().startswith(b"{"):
        return msgspec.json.decode(payload, type=Request), msgspec.json.decode(payload)
    return Request(payload.decode()), {}


def _name_of(payload: bytes) -> str:
    with suppress(*UNREADABLE):
        return _parsed(payload)[0].command.strip().lower()
    return ""


class Remote:
    def __init__(
        self, settings: Settings, command: Callable[[Command], None], symbols: PushedSymbols | None
    ) -> None:
        self._settings, self._command, self._symbols = settings, command, symbols
        self._control, self._symbol, self._ack = (
            topic(settings.stream, kind) for kind in ("control", "symbol", "ack")
        )
        self._echo = f"{self._control}/{uuid.uuid4().hex}"
        self._waiting, self._working = deque[_Waiting](), asyncio.Lock()
        self.ready = asyncio.Event()

    async def listen(self) -> None:
        await stay_connected(self._settings.mqtt, self._serve)

    async def _serve(self, client: aiomqtt.Client) -> None:
        names = [self._control, self._echo] if self._settings.mqtt.control else []
        names += [self._symbol] if self._symbols else []
        granted = await client.subscribe([(name, 1) for name in names])
        for name, code in zip(names, granted, strict=True):
            if getattr(code, "is_failure", code == REFUSED) and name != self._echo:
                raise OutputError(f"the broker does not let this user subscribe to {name}")
        self._waiting.clear()
        self.ready.set()
        patience = asyncio.create_task(self._give_up_on_echoes(client), name="patience")
        try:
            if self._symbols:
                self._symbols.is_lost = False
            await self._receive(client)
        finally:
            patience.cancel()
            if self._symbols:
                self._symbols.is_lost = True

    async def _receive(self, client: aiomqtt.Client) -> None:
        """A broker marks a message as retained only for a new subscription. So each command waits for one
        to be made, and for an echo that shows that any retained copy would have come by now.
        """
        waiting = self._waiting
        async for message in client.messages:
            name, payload = message.topic.value, message.payload
            if name == self._symbol and not message.retain:
                waiting.append(_Waiting(name, payload))
            elif name == self._control and message.retain:
                for command in waiting:
                    command.refusal = (
                        RETAINED if (command.topic, command.payload) == (name, payload) else command.refusal
                    )
            elif name == self._control and payload:
                await self._take_command(client, payload)
            elif name == self._echo:
                for command in waiting:
                    command.is_echoed |= command.token == payload
            await self._work_off(client)

    async def _take_command(self, client: aiomqtt.Client, payload: bytes) -> None:
        if _name_of(payload) == "disarm":  # It is always safe, so it waits for nothing.
            for earlier in self._waiting:
                if earlier.topic == self._control and _name_of(earlier.payload) == "arm":
                    earlier.refusal = "a later disarm has overtaken it"
            await self._answer(client, payload, None, in_turn=False)
            return
        self._waiting.append(command := _Waiting(self._control, payload))
        await client.subscribe(self._control, 1)
        with suppress(OutputError):  # The lack of an echo will say so.
            await client.publish(self._echo, command.token, 1)

    async def _work_off(self, client: aiomqtt.Client) -> None:
        """Symbols keep their place behind a command, which may be a trial mark."""
        async with self._working:
            while self._waiting:
                first = self._waiting[0]
                if first.topic == self._symbol:
                    await self._push(client, self._waiting.popleft().payload)
                elif first.is_echoed or time.monotonic() > first.since + ECHO_SECONDS:
                    unheard = f"the broker must let echoic read and write {self._control}/+"
                    refusal = first.refusal or (None if first.is_echoed else unheard)
                    await self._answer(client, self._waiting.popleft().payload, refusal)
                else:
                    return

    async def _give_up_on_echoes(self, client: aiomqtt.Client) -> None:
        with suppress(aiomqtt.MqttError, OutputError):  # The receiver hears of those too.
            while True:
                await asyncio.sleep(ECHO_SECONDS / 4)
                await self._work_off(client)

    async def _push(self, client: aiomqtt.Client, payload: bytes) -> None:
        label = payload[:LARGEST_MESSAGE].decode(errors="replace").strip()
        if self._symbols and 0 < len(label) <= LONGEST_LABEL:
            self._symbols.put(label)
        else:
            await self._acknowledge(client, Request("symbol"), f"a symbol is 1 to {LONGEST_LABEL} characters")

    async def _answer(
        self, client: aiomqtt.Client, payload: bytes, refusal: str | None, *, in_turn: bool = True
    ) -> None:
        request, problem = Request(""), None
        try:
            request, arguments = _parsed(payload)
            while in_turn and self._symbols and self._symbols.is_busy:  # noqa: ASYNC110
                await asyncio.sleep(0.001)
            if refusal:
                raise InputError(refusal)
            self._command(command_named(request.command, arguments))
        except UNREADABLE as error:
            problem = str(error)
        await self._acknowledge(client, request, problem)

    async def _acknowledge(self, client: aiomqtt.Client, request: Request, problem: str | None) -> None:
        answer = {"command": request.command, "id": request.id, "ok": problem is None, "error": problem}
        with suppress(OutputError):  # Commands must go on being heard, even if they may not be answered.
            await client.publish(self._ack, msgspec.json.encode(answer), 1)
