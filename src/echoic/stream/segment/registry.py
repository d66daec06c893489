"""The kinds of sound, by the name of their preset."""

from echoic.config.presets import PRESETS, Preset
from echoic.config.settings import Settings
from echoic.errors import SettingsError
from echoic.stream.segment import birdsong, midi, music, tones
from echoic.stream.segment.kind import SoundKind

KINDS: dict[str, SoundKind] = {}


def register(kind: SoundKind) -> None:
    """Add a preset. Do it on import, so that the workers of `analyse --jobs` have it too."""
    if kind.name in KINDS:
        raise SettingsError(f"there is already a preset {kind.name!r}: choose another name")
    if not kind.name or kind.name != kind.name.strip().lower():
        raise SettingsError(f"a preset's name is in lower case, unlike {kind.name!r}")
    KINDS[kind.name], PRESETS[kind.name] = kind, Preset(kind.defaults, kind.settings)


def kind_of(settings: Settings) -> SoundKind:
    if settings.preset not in KINDS:
        raise SettingsError(f"there is no preset {settings.preset!r}: choose from {', '.join(KINDS)}")
    return KINDS[settings.preset]


for _folder in (tones, music, midi, birdsong):
    register(_folder.KIND)
