import asyncio
import socket
from asyncio.proactor_events import BaseProactorEventLoop
from unittest.mock import Mock

import pytest

import echoic
from echoic.stream.servers import free_port


def test_a_port_that_answers_is_taken_even_where_it_could_be_bound(monkeypatch):
    bind = socket.create_server
    with bind(("127.0.0.1", 0), reuse_port=True) as other:
        monkeypatch.setattr(socket, "create_server", lambda at, family: bind(at, reuse_port=True))
        taken = other.getsockname()[1]
        assert free_port("127.0.0.1", None, taken, "page.port") != taken
        with pytest.raises(echoic.EchoicError, match=r"it is in use\): change page\.port"):
            free_port("127.0.0.1", taken, 1, "page.port")


def test_an_event_loop_that_mqtt_cannot_use_is_refused(monkeypatch):
    listener = echoic.Listener(echoic.load_settings("tones"))
    monkeypatch.setattr(asyncio, "get_running_loop", lambda: Mock(BaseProactorEventLoop))
    with pytest.raises(echoic.EchoicError, match="SelectorEventLoop"):
        listener.__aenter__().send(None)
