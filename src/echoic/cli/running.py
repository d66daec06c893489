"""Sets the process up for a live run, and ends it in order on Ctrl-C."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import aiomqtt

from echoic.config.settings import Settings
from echoic.errors import EchoicError, OutputError
from echoic.stream.live.listener import Listener
from echoic.stream.sinks.connection import connect, topic
from echoic.stream.sources.base import Source
from echoic.web.server import serve_page

OPEN_FILES = 4096

log = logging.getLogger(__name__)


def run_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    # By default a busy thread, such as a metrics scrape, may keep the pipeline waiting for 5 ms.
    sys.setswitchinterval(0.0002)
    _allow_open_files()
    # aiomqtt needs a selector loop, which is not the default on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.get_loop().set_exception_handler(_ignore_abandoned_connections)
        runner.run(work)


def _allow_open_files() -> None:
    """A stream keeps up to eight open, and a shell allows 1,024 in all on Linux and 256 on macOS."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < OPEN_FILES:
            allowed = hard if 0 <= hard < OPEN_FILES else OPEN_FILES
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))


def _ignore_abandoned_connections(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """aiomqtt leaves a failed future behind when a connection is given up half made."""
    if not isinstance(context.get("exception"), aiomqtt.MqttError):
        loop.default_exception_handler(context)


async def listen(streams: list[Settings], *, arm: bool, reload: Callable[[], list[Settings]] | None) -> None:
    async with Listener(streams, arm=arm, reload=reload) as listener:
        if sys.platform != "win32":  # Not SIGHUP, with which a closed terminal must still end an armed run.
            asyncio.get_running_loop().add_signal_handler(signal.SIGUSR1, _reload, listener)
        await announce_and_run(listener)


def _reload(listener: Listener) -> None:
    try:
        listener.command("reload")
        log.info("the rules are reloaded")
    except EchoicError as error:
        log.warning("reload: %s", error)


@asynccontextmanager
async def watched(
    settings: Settings, source: Source | None = None
) -> AsyncIterator[tuple[Listener, aiomqtt.Client]]:
    """A listener that leaves no state behind, and a subscriber to its events."""
    with TemporaryDirectory() as state:
        async with Listener(
            settings.model_copy(update={"state": Path(state)}), source=source, arm=True
        ) as listener:
            try:
                async with connect(listener.streams[settings.stream].settings.mqtt) as subscriber:
                    await subscriber.subscribe(topic(settings.stream, "+"))
                    yield listener, subscriber
            except aiomqtt.MqttError as error:
                raise OutputError(f"cannot subscribe at {listener.broker_url}: {error}") from None


async def announce_and_run(listener: Listener) -> None:
    async with AsyncExitStack() as resources:
        if (page := next(iter(listener.streams.values())).settings.page).enabled:
            log.info("watch at %s", await resources.enter_async_context(serve_page(listener.streams, page)))
        _announce(listener)
        await listener.run()


def _announce(listener: Listener) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(listener.stop))
    gc.freeze()  # A full collection over everything that Numba loaded would pause the pipeline.
    sources = ", ".join(dict.fromkeys(str(status["source"]) for status in listener.statuses()))
    metrics = f", metrics at {listener.metrics_url}" if listener.metrics_url else ""
    log.info("listening to %s, events at %s%s", sources, listener.broker_url, metrics)
    for status in listener.statuses():
        if listener.streams[status["stream"]].settings.rules:
            log.info("the actions of %s are %s", status["stream"], "ARMED" if status["armed"] else "disarmed")
