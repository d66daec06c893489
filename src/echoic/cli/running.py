"""Sets the process up for a live run, and ends it in order on Ctrl-C."""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import Coroutine
from typing import Any

from echoic.config.settings import Settings
from echoic.stream.listener import Listener

log = logging.getLogger(__name__)


def run_until_stopped(work: Coroutine[Any, Any, None]) -> None:
    # By default a busy thread, such as a metrics scrape, may keep the pipeline waiting for 5 ms.
    sys.setswitchinterval(0.0002)
    # aiomqtt needs a selector loop, which is not the default on Windows.
    with asyncio.Runner(loop_factory=asyncio.SelectorEventLoop) as runner:
        runner.run(work)


async def listen(source: str, settings: Settings) -> None:
    async with Listener(source, settings) as listener:
        await announce_and_run(listener)


async def announce_and_run(listener: Listener) -> None:
    loop = asyncio.get_running_loop()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.is_closed() or loop.call_soon_threadsafe(listener.stop))
    gc.freeze()  # A full collection over everything that Numba loaded would pause the pipeline.
    metrics = f", metrics at {listener.metrics_url}" if listener.metrics_url else ""
    log.info("listening to %s, events at %s%s", listener.pipeline.origin.name, listener.broker_url, metrics)
    await listener.run()
