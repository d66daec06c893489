"""A trigger box on a serial port."""

import threading
from contextlib import suppress

from echoic.config.closed_loop import ActionSettings
from echoic.errors import DeviceError, SettingsError, missing_extra


class TriggerBox:
    def __init__(self, settings: ActionSettings) -> None:
        try:
            import serial
        except ImportError:
            raise missing_extra("a serial trigger box", "serial") from None
        if not settings.serial_port:
            raise SettingsError("a rule has a serial_byte: name the box with actions.serial_port")
        try:
            # With any other timeout, pyserial may report a failure after the byte has gone out.
            self._port = serial.Serial(settings.serial_port, settings.serial_baud, write_timeout=0)
        except (OSError, ValueError) as error:
            raise DeviceError(f"cannot open {settings.serial_port}: {error}") from None
        self._holds_lines, self._is_raised, self._lock = bool(settings.serial_pulse), False, threading.Lock()

    def write(self, byte: int) -> None:
        with self._lock:
            self._port.write(bytes([byte]))
            self._is_raised = self._holds_lines

    def lower(self) -> bool:
        """Send the zero byte, if one is owed. False if it still is."""
        with self._lock, suppress(OSError):
            if self._is_raised and self._port.is_open:
                self._port.write(b"\0")
            self._is_raised = False
        return not self._is_raised

    def close(self) -> None:
        self.lower()
        with self._lock:
            self._port.close()
