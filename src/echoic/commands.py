"""What a live stream can be told to do."""

from typing import Annotated, Any, get_args

import msgspec

from echoic.errors import InputError


class _Command(msgspec.Struct, frozen=True, tag_field="command", tag=str.lower):
    @property
    def name(self) -> str:
        return str(self.__struct_config__.tag)


class Arm(_Command, frozen=True):
    """Carry out the rules' actions."""


class Disarm(_Command, frozen=True):
    """Carry out none, even after a restart."""


class Reset(_Command, frozen=True):
    """Forget all that the models learned since the start, or since the fit."""


class Freeze(_Command, frozen=True):
    """Stop learning and forgetting."""


class Unfreeze(_Command, frozen=True):
    """Take them up again."""


class Trial(_Command, frozen=True):
    """Mark a new trial."""


class Reference(_Command, frozen=True):
    """Measure a bird's slow drift against its latest day or so of song."""


class Mask(_Command, frozen=True):
    """Another program is about to play a sound: what is heard for this long neither triggers nor teaches."""

    seconds: Annotated[float, msgspec.Meta(gt=0, le=3600)]


class Rule(_Command, frozen=True):
    """Set some keys of a rule, make a new one, or remove one. A key that is set to null is unset."""

    rule: Annotated[str, msgspec.Meta(min_length=1)]
    set: dict[str, Any] = {}
    remove: bool = False

    def __post_init__(self) -> None:
        if bool(self.set) == self.remove:
            raise InputError('give either "set" with some keys, or "remove": true')


class Reload(_Command, frozen=True):
    """Take the rules from the settings file again."""


Command = Arm | Disarm | Reset | Freeze | Unfreeze | Trial | Reference | Mask | Rule | Reload
_KINDS: dict[str, type[Command]] = {kind.__struct_config__.tag: kind for kind in get_args(Command)}


def command_named(name: str, arguments: dict[str, object]) -> Command:
    """The name may be in any letter case."""
    if (kind := _KINDS.get(name.strip().lower())) is None:
        raise InputError(f"there is no command {name[:40]!r}: choose from {', '.join(_KINDS)}")
    try:
        return msgspec.convert(arguments | {"command": kind.__struct_config__.tag}, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{name.strip()}: {error}") from None
