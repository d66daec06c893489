"""Which card a name means, on Linux. PortAudio leaves out busy cards, so its list cannot say."""

import ctypes
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from echoic.errors import DeviceError

SYSTEM_CARDS = Path("/sys/class/sound")
ADDRESS = re.compile(r"\s*\(?\bhw:(\d+)(?:,(\d+))?\)?")
INFO_BYTES = 1024


class Card(NamedTuple):
    """One of a card's devices."""

    number: int
    device: int
    name: str
    socket: str | None
    """Where it is plugged in, which is all that tells twins apart."""

    @property
    def address(self) -> str:
        return f"(hw:{self.number},{self.device})"


def cards() -> list[Card]:
    """Busy ones too. None without ALSA."""
    if sys.platform != "linux":
        return []
    try:
        ctypes.CDLL("libasound.so.2", ctypes.RTLD_GLOBAL)
    except OSError:
        return []
    return list(_enumerated(ctypes.CDLL(None)))


def _enumerated(alsa: ctypes.CDLL) -> Iterator[Card]:
    alsa.snd_ctl_card_info_get_name.restype = ctypes.c_char_p
    number, control, info = ctypes.c_int(-1), ctypes.c_void_p(), ctypes.create_string_buffer(INFO_BYTES)
    while alsa.snd_card_next(ctypes.byref(number)) == 0 and number.value >= 0:
        if alsa.snd_ctl_open(ctypes.byref(control), b"hw:%d" % number.value, 0) < 0:
            continue
        alsa.snd_ctl_card_info(control, info)
        name, device = alsa.snd_ctl_card_info_get_name(info).decode(errors="replace"), ctypes.c_int(-1)
        link = SYSTEM_CARDS / f"card{number.value}" / "device"
        socket = link.resolve().name.removesuffix(":1.0") if link.exists() else None
        while alsa.snd_ctl_pcm_next_device(control, ctypes.byref(device)) == 0 and device.value >= 0:
            yield Card(number.value, device.value, name, socket)
        alsa.snd_ctl_close(control)


def card_of(listed: str, present: Sequence[Card]) -> Card | None:
    """For a device as PortAudio lists it."""
    return next(
        (card for card in present if listed.startswith(card.name) and listed.endswith(card.address)), None
    )


def identity(listed: str, present: Sequence[Card]) -> str | None:
    """A name for it that outlasts replugging. None if it has a twin that cannot be told from it."""
    if (card := card_of(listed, present)) is None:
        return listed
    name = listed if card.device else ADDRESS.sub("", listed)
    if not any(other.name == card.name and other.number != card.number for other in present):
        return name
    return f"{name}@{card.socket}" if card.socket else None


def meant(text: str, present: Sequence[Card]) -> list[Card]:
    """The devices of the one card that the text names, or none if it names something else."""
    if text.isdecimal():
        return list(present[int(text) : int(text) + 1])
    address, (name, _, socket) = ADDRESS.search(text), ADDRESS.sub("", text).partition("@")
    found = [card for card in present if name.startswith(f"{card.name}:") or name == card.name]
    if not found and ":" not in name:
        words = name.casefold().split()
        found = [card for card in present if all(word in card.name.casefold() for word in words)]
    found = [card for card in found if not socket or card.socket == socket]
    if address:
        is_needed = not name or len({card.number for card in found}) > 1
        found = [card for card in found if not is_needed or card.number == int(address[1])]
        found = [card for card in found if address[2] is None or card.device == int(address[2])]
    if len({card.number for card in found}) > 1:
        raise DeviceError(f"{text!r} could be any of several cards: name one as `echoic devices` prints it")
    return found
