"""Lists PortAudio's devices, and finds the one that a user means."""

from contextlib import suppress
from typing import Any

from echoic.errors import DeviceError
from echoic.stream.sources.alsa_cards import Card, card_of, cards, meant

ALSA, WASAPI = "ALSA", "Windows WASAPI"
WINDOWS_SYSTEMS = ("MME", "Windows DirectSound", WASAPI, "Windows WDM-KS")
UNTOLD_LOSSES = ("Windows DirectSound", WASAPI)
"""PortAudio never reports an overflow on these."""


def portaudio() -> Any:
    """The sounddevice module."""
    try:
        import sounddevice
    except OSError:
        raise DeviceError("PortAudio is not installed: on Debian, `apt install libportaudio2`") from None
    return sounddevice


def system_of(device: dict[str, Any]) -> str:
    return str(portaudio().query_hostapis(device["hostapi"])["name"])


def devices(kind: str = "input") -> list[dict[str, Any]]:
    """Windows lists a card once for each sound system, so a name that recurs gets its system's too."""
    found = [device for device in portaudio().query_devices() if device[f"max_{kind}_channels"] > 0]
    names = [device["name"] for device in found]
    for device in found:
        if names.count(device["name"]) > 1:
            device["name"] += f", {system_of(device)}"
    return found


def find_device(name: str | None, kind: str, preferred: str = WASAPI) -> Any:
    """On the `preferred` sound system if it is there. Windows's default one, MME, adds 90 ms."""
    present = cards()
    if name and present and (device := _on_a_card(name, kind, present)):
        return device
    if name and name.isdecimal():
        queries: list[str | int | None] = [int(name)]
    else:
        systems = [system for system in portaudio().query_hostapis() if system["name"] == preferred]
        queries = [f"{name} {preferred}" if name else system[f"default_{kind}_device"] for system in systems]
        queries.append(name)
    for query in queries:
        with suppress(ValueError, portaudio().PortAudioError):
            device = portaudio().query_devices(query, kind)
            # A loose match on another card is what must never happen.
            if not (name and present and (name.isdecimal() or card_of(device["name"], present))):
                return device
    names = "; ".join(device["name"] for device in devices(kind))
    wanted = f"no single sound {kind} matches {name!r}" if name else f"there is no default sound {kind}"
    raise DeviceError(f"{wanted}: " + (f"choose from {names}" if names else "connect one"))


def _on_a_card(name: str, kind: str, present: list[Card]) -> Any:
    wanted = meant(name, present)
    free = (device for device in devices(kind) if card_of(device["name"], wanted))
    if (device := next(free, None)) is None and wanted:
        raise DeviceError(
            f"{wanted[0].name} has no free {kind}: check that no other stream or program holds it"
        )
    return device


def channels_to_open(device: dict[str, Any], kind: str, needed: int) -> int:
    """Asked for some of a card's channels WASAPI refuses, and asked for one input many systems mix two."""
    present: int = device[f"max_{kind}_channels"]
    if system_of(device) in WINDOWS_SYSTEMS:
        return max(needed, present)
    return max(needed, min(2, present)) if kind == "input" else needed
