"""Serves the page, read-only. A tab asks for what is new, so nothing is ever queued for one."""

import asyncio
import ipaddress
import socket
from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from importlib.metadata import distribution
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from echoic.config.outputs import PageSettings
from echoic.stream.live.stream import LiveStream
from echoic.stream.servers import free_port, json_response, serving
from echoic.stream.state.clips import clip_path
from echoic.web import views

USUAL_PORT = 8464
STATIC = Path(__file__).with_name("static")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data: blob:; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def serve_page(streams: Mapping[str, LiveStream], settings: PageSettings) -> AbstractAsyncContextManager[str]:
    """Gives the page's address."""
    page = _Page(streams, settings.host)
    application = web.Application(middlewares=[page.guard])
    application.add_routes(
        [
            web.get("/streams", page.overview),
            web.get("/stream", page.detail),
            web.get("/clip", page.clip),
            web.get("/{name:[a-z.]*}", page.file),
        ]
    )
    port = free_port(settings.host, settings.port, USUAL_PORT, "page.port")
    return serving(application, settings.host, port)


class _Page:
    def __init__(self, streams: Mapping[str, LiveStream], host: str) -> None:
        self._streams, self._host = streams, host
        plotly = Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js")))
        self._files = {path.name: path for path in (*STATIC.iterdir(), plotly)} | {"": STATIC / "index.html"}

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """Another site must not reach the page through the user's browser, even by pointing its name here."""
        own_origin = f"http://{request.host}"
        if not self._is_own_host(request) or request.headers.get("Origin", own_origin) != own_origin:
            raise web.HTTPForbidden(text="Open this page at the address that echoic printed.")
        response = await handler(request)
        response.headers.update(HEADERS)
        return response

    def _is_own_host(self, request: web.Request) -> bool:
        try:
            name, local = request.url.host or "", request.get_extra_info("sockname", [""])[0]
            if name in ("localhost", self._host.lower(), socket.gethostname().lower(), local):
                return True
            return ipaddress.ip_address(name).is_loopback
        except ValueError:
            return False

    async def file(self, request: web.Request) -> web.FileResponse:
        if (name := request.match_info["name"]) not in self._files:
            raise web.HTTPNotFound
        return web.FileResponse(self._files[name])

    async def overview(self, request: web.Request) -> web.Response:
        return json_response(await asyncio.to_thread(views.overview, list(self._streams.values())))

    async def detail(self, request: web.Request) -> web.Response:
        stream = self._stream(request)
        known = request.query.get("run") == stream.run
        seq, column = (_number(request, key) if known else 0 for key in ("seq", "column"))
        return json_response(await asyncio.to_thread(views.detail, stream, seq, column))

    async def clip(self, request: web.Request) -> web.FileResponse:
        stream, seq = self._stream(request), _number(request, "seq")
        for change in list(stream.recent.changes):
            if (change.run, change.seq) == (request.query.get("run"), seq):
                path = clip_path(stream.folder, change)
                return web.FileResponse(path, headers={"Content-Type": "audio/flac"})
        raise web.HTTPNotFound

    def _stream(self, request: web.Request) -> LiveStream:
        if (name := request.query.get("name", "")) not in self._streams:
            raise web.HTTPNotFound(text="There is no such stream.")
        return self._streams[name]


def _number(request: web.Request, key: str) -> int:
    text = request.query.get(key, "0")
    if not text.isdecimal() or len(text) > 12:
        raise web.HTTPBadRequest(text=f"{key} must be a whole number.")
    return int(text)
