"""Errors that a user can act on. The command line prints each as one line, without a traceback."""


class EchoicError(Exception):
    """The message names the cause and, where there is one, the fix."""


class SettingsError(EchoicError, ValueError):
    """A setting or parameter is unknown, out of range or at odds with another."""


class InputError(EchoicError, ValueError):
    """A file or value cannot be read, or does not hold what it should."""


class DeviceError(EchoicError):
    """A sound card or MIDI port is missing or has failed."""


class OutputError(EchoicError):
    """Events cannot be delivered, or a file or port cannot be opened for them."""


def missing_extra(feature: str, extra: str) -> EchoicError:
    return EchoicError(f'{feature} needs an extra: in echoic\'s folder, run pip install ".[{extra}]"')
