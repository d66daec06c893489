"""What comes in over MQTT: commands on `echoic/<stream>/control`, and symbols on `echoic/<stream>/symbol`."""

import asyncio
import uuid
from collections.abc import Callable

import aiomqtt
import msgspec

from echoic.commands import Command, command_named
from echoic.config.settings import LONGEST_LABEL, Settings
from echoic.errors import EchoicError, InputError
from echoic.stream.sinks.connection import stay_connected, topic
from echoic.stream.sources.pushed import PushedSymbols

LARGEST_MESSAGE = 4096


class Request(msgspec.Struct):
    command: str
    id: str | int | None = None


class Remote:
    def __init__(
        self, settings: Settings, command: Callable[[Command], None], symbols: PushedSymbols | None
    ) -> None:
        self._settings, self._command, self._symbols = settings, command, symbols
        self._control, self._symbol, self._ack = (
            topic(settings.stream, kind) for kind in ("control", "symbol", "ack")
        )
        self._echo = f"{self._control}/{uuid.uuid4().hex}"
        self.ready = asyncio.Event()

    async def listen(self) -> None:
        await stay_connected(self._settings.mqtt, self._serve)

    async def _serve(self, client: aiomqtt.Client) -> None:
        names = [self._control, self._echo] if self._settings.mqtt.control else []
        names += [self._symbol] if self._symbols else []
        await client.subscribe([(name, 1) for name in names])
        self.ready.set()
        try:
            if self._symbols:
                self._symbols.is_lost = False
            await self._receive(client)
        finally:
            if self._symbols:
                self._symbols.is_lost = True

    async def _receive(self, client: aiomqtt.Client) -> None:
        """A broker marks a message as retained only for a new subscription. So each command waits for one
        to be made, and for an echo that shows that any retained copy would have come by now.
        """
        waiting: list[tuple[str, bytes]] = []
        retained = None
        async for message in client.messages:
            name, payload = message.topic.value, message.payload
            if name == self._symbol and not message.retain:
                waiting.append((name, payload))
            elif name == self._control and message.retain:
                retained = payload
            elif name == self._control and payload:
                waiting.append((name, payload))
                await client.subscribe(self._control, 1)
                await client.publish(self._echo, b"?", 1)
            elif name == self._echo and waiting:
                command = waiting.pop(0)[1]
                await self._answer(client, command, was_retained=command == retained)
                retained = retained if any(kind == self._control for kind, _ in waiting) else None
            # Symbols keep their place behind a command, which may be a trial mark.
            while waiting and waiting[0][0] == self._symbol:
                await self._push(client, waiting.pop(0)[1])

    async def _push(self, client: aiomqtt.Client, payload: bytes) -> None:
        label = payload[:LARGEST_MESSAGE].decode(errors="replace").strip()
        if self._symbols and 0 < len(label) <= LONGEST_LABEL:
            self._symbols.put(label)
        else:
            await self._acknowledge(client, Request("symbol"), f"a symbol is 1 to {LONGEST_LABEL} characters")

    async def _answer(self, client: aiomqtt.Client, payload: bytes, *, was_retained: bool) -> None:
        request, problem = Request(""), None
        try:
            if len(payload) > LARGEST_MESSAGE:
                raise InputError(f"a command may be up to {LARGEST_MESSAGE} bytes")
            is_json = payload.lstrip().startswith(b"{")
            request = msgspec.json.decode(payload, type=Request) if is_json else Request(payload.decode())
            if was_retained:
                raise InputError("a retained command is never obeyed: clear it, and send one without retain")
            while self._symbols and self._symbols.is_busy:  # noqa: ASYNC110
                await asyncio.sleep(0.001)
            self._command(command_named(request.command, msgspec.json.decode(payload) if is_json else {}))
        except (EchoicError, msgspec.DecodeError, UnicodeError, RecursionError) as error:
            problem = str(error)
        await self._acknowledge(client, request, problem)

    async def _acknowledge(self, client: aiomqtt.Client, request: Request, problem: str | None) -> None:
        answer = {"command": request.command, "id": request.id, "ok": problem is None, "error": problem}
        await client.publish(self._ack, msgspec.json.encode(answer), 1)
