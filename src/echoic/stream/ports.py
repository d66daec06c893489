"""Finds a port for one of our own servers."""

import errno
import socket

from echoic.errors import OutputError


def free_port(host: str, chosen: int | None, usual: int, setting: str) -> int:
    """The port that the user chose; or else the usual one, or any other if that is taken."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        with socket.create_server((host, usual if chosen is None else chosen), family=family) as server:
            return int(server.getsockname()[1])
    except OSError as error:
        if chosen is None and error.errno == errno.EADDRINUSE:
            return free_port(host, 0, usual, setting)
        reason = "it is in use" if error.errno == errno.EADDRINUSE else error.strerror
        raise OutputError(f"cannot listen on {host}:{chosen or usual} ({reason}): change {setting}") from None
