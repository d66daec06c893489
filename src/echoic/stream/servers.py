"""Ports and HTTP for our own servers."""

import errno
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import msgspec
from aiohttp import web

from echoic.errors import OutputError


def free_port(host: str, chosen: int | None, usual: int, setting: str) -> int:
    """The port that the user chose; or else the usual one, or any other if that cannot be had."""
    if chosen is None:
        with suppress(OSError):
            return _unused(host, usual)
    try:
        return _unused(host, chosen or 0)
    except OSError as error:
        reason = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise OutputError(f"cannot listen on {host}:{chosen or usual} ({reason}): change {setting}") from None


def _unused(host: str, port: int) -> int:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # Windows and macOS would let us take one address of a port from a server that listens on all.
    with socket.socket(family) as caller:
        caller.settimeout(0.05)
        if port and caller.connect_ex((host, port)) == 0:
            raise OSError(errno.EADDRINUSE, "in use")
    with socket.create_server((host, port), family=family) as server:
        return int(server.getsockname()[1])


@asynccontextmanager
async def serving(application: web.Application, host: str, port: int) -> AsyncIterator[str]:
    """Gives the server's address."""
    runner = web.AppRunner(application, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        site = web.TCPSite(runner, host, port)
        await site.start()
        yield site.name
    finally:
        await runner.cleanup()


def json_response(content: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(content), status=status, content_type="application/json")
