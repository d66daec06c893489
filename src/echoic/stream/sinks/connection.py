"""Connects to the broker, and keeps connecting."""

import asyncio
import logging
import socket
import ssl
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from typing import Any
from urllib.parse import quote, unquote, urlsplit

import aiomqtt
from aiomqtt import ProtocolVersion

from echoic.config.outputs import MqttSettings
from echoic.errors import OutputError, SettingsError

IN_FLIGHT = 100
FIRST_RETRY, LONGEST_RETRY = 0.1, 2.0
TIMEOUT = 5.0
REFUSED_LOGIN, UNSUPPORTED_PROTOCOL = (134, 135), 132
NO_ANSWER = "Operation timed out"

log = logging.getLogger(__name__)
_SILENT = logging.getLogger(f"{__name__}.client")
"""aiomqtt prints a traceback for an answer that nobody waits for any more."""
_SILENT.setLevel(logging.CRITICAL)


class _Client(aiomqtt.Client):
    """aiomqtt takes any answer to a message for a yes. This raises an error for a no."""

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.is_old: bool = options["protocol"] != ProtocolVersion.V5
        self._refusals: dict[int, str] = {}

    def _on_publish(self, client: Any, userdata: Any, mid: int, reason_code: Any, properties: Any) -> None:
        if reason_code.is_failure:
            self._refusals[mid] = str(reason_code).lower()
        super()._on_publish(client, userdata, mid, reason_code, properties)

    async def _wait_for(self, fut: Awaitable[Any], timeout: float | None, **_: Any) -> Any:  # noqa: ASYNC109
        """Python 3.11's `wait_for` swallows a cancellation that comes with the answer."""
        try:
            async with asyncio.timeout(timeout or TIMEOUT):
                return await fut
        except TimeoutError:
            raise aiomqtt.MqttError(NO_ANSWER) from None

    @contextmanager
    def _pending_call(self, mid: int, value: Any, pending_dict: dict[int, Any]) -> Iterator[None]:
        with super()._pending_call(mid, value, pending_dict):
            yield
        if refusal := self._refusals.pop(mid, None):
            raise OutputError(f"the broker refused a message ({refusal}): let this user write its topics")


def topic(stream: str, kind: str) -> str:
    """Characters that mean something in a topic, or that brokers refuse, are percent-encoded."""
    level = "".join(
        quote(c, safe="", errors="replace") if c in "%/+#" or not c.isprintable() else c for c in stream
    )
    return f"echoic/{level}/{kind}"


def address(settings: MqttSettings) -> str:
    """The broker's URL, without the login."""
    parts = urlsplit(settings.url.get_secret_value() if settings.url else "")
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


@asynccontextmanager
async def connect(
    settings: MqttSettings, will: aiomqtt.Will | None = None, *, may_be_old: bool = True
) -> AsyncIterator[_Client]:
    """MQTT 5 is tried first every time, as only then can a broker say that it refuses a message."""
    async with AsyncExitStack() as stack:
        try:
            client = await stack.enter_async_context(_client(settings, will, ProtocolVersion.V5))
        except aiomqtt.MqttError as error:
            is_mute = may_be_old and str(error) == NO_ANSWER  # Some take a new version for half a message.
            if not is_mute and getattr(error, "rc", None) != UNSUPPORTED_PROTOCOL:
                raise
            client = await stack.enter_async_context(_client(settings, will, ProtocolVersion.V311))
        yield client


def _client(settings: MqttSettings, will: aiomqtt.Will | None, protocol: ProtocolVersion) -> _Client:
    parts = urlsplit(settings.url.get_secret_value() if settings.url else "")
    secure = parts.scheme == "mqtts"
    try:
        context = ssl.create_default_context(cafile=settings.ca_file) if secure else None
        password = settings.password_file.read_text("utf-8-sig").strip() if settings.password_file else None
    except (OSError, UnicodeError) as error:
        raise SettingsError(
            f"cannot read mqtt.ca_file or mqtt.password_file: {getattr(error, 'strerror', 'not UTF-8')}"
        ) from None
    client = _Client(
        parts.hostname or "",
        parts.port or (8883 if secure else 1883),
        username=parts.username and unquote(parts.username),
        password=password or (parts.password and unquote(parts.password)),
        identifier=f"echoic-{uuid.uuid4().hex[:16]}",
        will=will,
        logger=_SILENT,
        protocol=protocol,
        timeout=TIMEOUT,
        keepalive=15,
        max_inflight_messages=2 * IN_FLIGHT,
        tls_context=context,
        max_queued_incoming_messages=10_000,
        # Without it, bursts stall for tens of milliseconds.
        socket_options=[(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)],
    )
    client.pending_calls_threshold = 4 * IN_FLIGHT
    return client


async def stay_connected(
    settings: MqttSettings,
    serve: Callable[[aiomqtt.Client], Awaitable[None]],
    will: aiomqtt.Will | None = None,
    wanted: Callable[[], bool] = lambda: True,
) -> None:
    """Until `serve` returns. A login or certificate that is refused from the start is an error."""
    pause, warned, has_worked, may_be_old = FIRST_RETRY, False, False, True
    while wanted():
        try:
            async with connect(settings, will, may_be_old=may_be_old) as client:
                if warned:
                    log.warning("connected to the broker at %s", address(settings))
                pause, warned, has_worked, may_be_old = FIRST_RETRY, False, True, client.is_old
                await serve(client)
                return
        except aiomqtt.MqttError as error:
            if not has_worked and getattr(error, "rc", None) in REFUSED_LOGIN:
                raise OutputError(f"{address(settings)} refused the login: check user and password") from None
            if not has_worked and "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise OutputError(
                    f"the certificate of {address(settings)} is not trusted: check mqtt.ca_file"
                ) from None
            if not warned:
                log.warning("no broker at %s (%s): keeping events and retrying", address(settings), error)
        await asyncio.sleep(pause)
        pause, warned = min(2 * pause, LONGEST_RETRY), True
