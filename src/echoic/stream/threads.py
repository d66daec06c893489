"""Blocking work beside the event loop, and waiting for several things at once."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import Any, TypeVar

Result = TypeVar("Result")


def in_thread(function: Callable[..., Result], *arguments: Any, name: str) -> asyncio.Future[Result]:
    """Like `asyncio.to_thread`, but a call that is stuck on a pipe cannot keep the program from ending."""
    outcome: Future[Result] = Future()
    outcome.set_running_or_notify_cancel()

    def work() -> None:
        try:
            outcome.set_result(function(*arguments))
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, name=name, daemon=True).start()
    return asyncio.wrap_future(outcome)


async def first_of(
    futures: Sequence[asyncio.Future[Any]], signal: asyncio.Event, seconds: float | None = None
) -> None:
    signalled = asyncio.create_task(signal.wait())
    try:
        await asyncio.wait([*futures, signalled], timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
    finally:
        signalled.cancel()


def raise_failures(futures: Sequence[asyncio.Future[Any]]) -> None:
    for future in futures:
        if future.done() and not future.cancelled():
            future.result()


async def cancel_all(futures: Sequence[asyncio.Future[Any]]) -> None:
    for future in futures:
        future.cancel()
    await asyncio.gather(*futures, return_exceptions=True)
