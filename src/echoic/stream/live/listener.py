"""Runs one or more streams live, with asyncio doing the output."""

import asyncio
import logging
import sys
import threading
from asyncio.proactor_events import BaseProactorEventLoop
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack
from functools import partial
from typing import Self

import msgspec
from pydantic import SecretStr

from echoic.commands import Command, command_named
from echoic.config.settings import Settings
from echoic.errors import EchoicError, SettingsError
from echoic.stream.live.inputs import Input
from echoic.stream.live.metrics import Metrics
from echoic.stream.live.remote import Remote
from echoic.stream.live.status import Status
from echoic.stream.live.stream import LiveStream
from echoic.stream.sinks.connection import address
from echoic.stream.sinks.subscription import Subscription
from echoic.stream.sources.base import Source
from echoic.stream.sources.live import sharing_key
from echoic.stream.sources.pushed import PushedSymbols
from echoic.stream.state.folder import locked, stream_folder
from echoic.stream.threads import cancel_all, first_of, in_thread, raise_failures

CONNECT_SECONDS = 0.5
CHORE_SECONDS = 0.25

log = logging.getLogger(__name__)


class Listener:
    """An asynchronous context manager: entering opens inputs and outputs, and `run` listens.

    Each source has a thread of its own for its pipelines, so that nothing on the event loop can delay them.
    A `source` stands in for the one that the settings name. Actions are carried out only with `arm`.
    `reload` reads the settings again, for the command of that name.
    """

    def __init__(
        self,
        settings: Settings | Sequence[Settings],
        *,
        source: Source | None = None,
        arm: bool = False,
        reload: Callable[[], Sequence[Settings]] | None = None,
    ) -> None:
        self._settings = [settings] if isinstance(settings, Settings) else list(settings)
        self._source, self._arm, self._reload = source, arm, reload
        self.streams: dict[str, LiveStream] = {}
        self.metrics_url: str | None = None
        self._tasks: list[asyncio.Task[None]] = []
        self._stop, self._choring = asyncio.Event(), threading.Lock()

    async def __aenter__(self) -> Self:
        if isinstance(asyncio.get_running_loop(), BaseProactorEventLoop):
            raise EchoicError(
                "MQTT does not work on Windows's default event loop: "
                "use asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)"
            )
        async with AsyncExitStack() as resources:
            shared, metrics = self._settings[0], Metrics(self.statuses)
            groups: dict[object, list[str]] = {}
            for settings in self._settings:
                groups.setdefault(self._source or sharing_key(settings), []).append(settings.stream)
                resources.enter_context(
                    locked(stream_folder(settings.state, settings.stream), settings.stream)
                )
            broker = (
                await self._embedded_broker(resources)
                if not all(s.mqtt.url for s in self._settings)
                else None
            )
            for settings in self._settings:
                reread = partial(self._reread, settings.stream) if self._reload else None
                stream = LiveStream(settings, metrics, arm=self._arm, broker=broker, reread=reread)
                self.streams[stream.name] = stream
                resources.callback(stream.close)
            resources.push_async_callback(cancel_all, self._tasks)
            self._inputs = [
                Input([self.streams[name] for name in names], self._source) for names in groups.values()
            ]
            for group in self._inputs:
                resources.callback(group.close)
                await in_thread(lambda group=group: group.open(alone=len(self.streams) == 1), name="open")
            if shared.metrics.enabled:
                self.metrics_url = (
                    await resources.enter_async_context(metrics.serve(shared.metrics)) + "/metrics"
                )
            await self._connect()
            self._resources = resources.pop_all()
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self._resources.aclose()

    def _reread(self, stream: str) -> Settings:
        for settings in self._reload() if self._reload else ():
            if settings.stream == stream:
                return settings
        raise SettingsError(f"the settings no longer have the stream {stream}: restart")

    async def _embedded_broker(self, resources: AsyncExitStack) -> SecretStr:
        from echoic.stream.sinks.broker import embedded_broker  # Slow to import, and often not needed.

        return SecretStr(
            await resources.enter_async_context(embedded_broker(self._settings[0].mqtt.embedded_port))
        )

    async def _connect(self) -> None:
        """Give the broker a moment, so that the first events are not held back."""
        ready = []
        for stream in self.streams.values():
            symbols = stream.source if isinstance(stream.source, PushedSymbols) else None
            self._tasks += stream.outlets.start()
            ready.append(stream.outlets.mqtt.connected)
            if symbols or stream.settings.mqtt.control:
                remote = Remote(stream.settings, stream.command, symbols)
                self._tasks.append(asyncio.create_task(remote.listen(), name="remote"))
                ready.append(remote.ready)
        await asyncio.gather(*(first_of(self._tasks, signal, CONNECT_SECONDS) for signal in ready))
        if len(self.streams) == 1:
            raise_failures(self._tasks)

    @property
    def broker_url(self) -> str:
        return address(next(iter(self.streams.values())).settings.mqtt)

    async def run(self) -> None:
        """Listen until the inputs end or `stop` is called, then deliver what is left."""
        listening = asyncio.gather(*(in_thread(group.listen, name="pipeline") for group in self._inputs))
        keepers = [
            asyncio.create_task(work(), name=work.__name__) for work in (self._keep_state, self._keep_watch)
        ]
        try:
            await first_of([listening, *keepers], self._stop)
        finally:
            sessions = (stream.session for stream in self.streams.values() if stream.session)
            await asyncio.gather(*(session.fan_out.actor.wind_down() for session in sessions))
            for group in self._inputs:
                group.close()
            listening.cancel()
            await cancel_all([listening, *keepers])
            await in_thread(self._do_chores, True, name="state")
            flushes = (stream.outlets.flush(self._stop) for stream in self.streams.values())
            outcomes = await asyncio.gather(*flushes, return_exceptions=True)
        raise_failures([*keepers, *self._tasks])
        named = len(self.streams) > 1
        problems = [
            f"{name}: {problem}" if named else str(problem)
            for (name, stream), outcome in zip(self.streams.items(), outcomes, strict=True)
            if (problem := stream.error if stream.state == "failed" else outcome or stream.shortfall)
        ]
        if problems:
            raise EchoicError("; ".join(problems))

    def stop(self) -> None:
        """End the run in order. Call it from the event loop."""
        self._stop.set()

    def events(self) -> Subscription:
        """The events of all streams from now on, for `async for`. It ends when the run does."""
        subscription = Subscription()
        for stream in self.streams.values():
            stream.outlets.subscribe(subscription)
        return subscription

    def command(self, name: str | Command, stream: str | None = None) -> None:
        """One of `echoic.commands`, or the name of one, for one stream or all. Thread-safe."""
        if stream is not None and stream not in self.streams:
            raise SettingsError(f"there is no stream {stream!r}: choose from {', '.join(self.streams)}")
        if isinstance(name, str):
            command = command_named(name, {})
        else:  # Arguments are checked only on conversion.
            command = command_named(name.name, msgspec.structs.asdict(name))
        problems = []
        for chosen in [stream] if stream else self.streams:
            try:
                self.streams[chosen].command(command)
            except EchoicError as error:  # The others must be disarmed all the same.
                problems.append(error if len(self.streams) == 1 else type(error)(f"{chosen}: {error}"))
        if problems:
            raise type(problems[0])("; ".join(map(str, problems)))

    def statuses(self) -> list[Status]:
        """Each stream's status, as it is published."""
        return [stream.status() for stream in self.streams.values()]

    async def _keep_state(self) -> None:
        while True:
            await asyncio.sleep(CHORE_SECONDS)
            await in_thread(self._do_chores, False, name="state")

    def _do_chores(self, finished: bool) -> None:
        with self._choring:
            for stream in self.streams.values():
                for chore in stream.chores(finished=finished):
                    chore()

    async def _keep_watch(self) -> None:
        said = dict.fromkeys(self.streams, ("ok", ""))
        while True:
            await asyncio.sleep(CHORE_SECONDS)
            for group in self._inputs:
                group.watch()
            for name, stream in self.streams.items():
                for delivery in stream.outlets.deliveries:
                    if delivery.done() and (error := delivery.exception()) and stream.state != "failed":
                        stream.fail(error)
                if (now := (stream.input_state, stream.error)) != said[name]:
                    said[name] = now
                    stream.outlets.mqtt.announce()
                    if len(self.streams) > 1 or not stream.error:
                        log.warning("%s: %s", name, stream.error or _in_words(stream.input_state))


def _in_words(input_state: str) -> str:
    # macOS gives silence, and no error, to a program that may not use the microphone.
    suspect = input_state == "silent" and sys.platform == "darwin"
    return f"the input is {input_state}" + "; may this terminal use the microphone?" * suspect
