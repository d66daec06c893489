"""Settings for where events and metrics go."""

from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator, model_validator

from echoic.config.section import Section


class MqttSettings(Section):
    url: SecretStr | None = None
    """`mqtt://[USER:PASSWORD@]HOST[:PORT]`, or `mqtts://` for TLS. Unset, echoic runs a broker itself."""
    embedded_port: int | None = Field(default=None, ge=0, le=65535)
    """The loopback port of that embedded broker. Unset, it is 1883, or a free one if that is taken."""
    password_file: Path | None = None
    """A file that holds the password, which keeps it out of settings and process lists."""
    ca_file: Path | None = None
    """The certificate of the authority that signed the broker's. Unset, the system's are trusted."""
    control: bool = False
    """Whether to obey commands on `echoic/<stream>/control`."""
    final_wait: float = Field(default=60.0, ge=0)
    """Seconds to wait for the broker once the input has ended."""

    @field_validator("url")
    @classmethod
    def _is_broker_address(cls, url: SecretStr | None) -> SecretStr | None:
        if url is not None:
            try:
                parts = urlsplit(url.get_secret_value())
                valid = parts.scheme in ("mqtt", "mqtts") and parts.hostname and parts.port != 0
                valid = valid and parts.path in ("", "/") and not parts.query and not parts.fragment
            except ValueError:  # Its message could quote a password.
                valid = False
            if not valid:
                raise ValueError("write mqtt://HOST[:PORT] or mqtts://USER:PASSWORD@HOST[:PORT]")
        return url


class MetricsSettings(Section):
    enabled: bool = True
    """Whether to serve Prometheus metrics."""
    host: str = "127.0.0.1"
    """The address to listen on."""
    port: int | None = Field(default=None, ge=0, le=65535)
    """Unset, it is 9464, or a free one if that is taken."""


class PageSettings(Section):
    enabled: bool = True
    """Whether `run` and `demo` serve the live page."""
    host: str = "127.0.0.1"
    """The address to listen on. The page has no password, and shows and plays what is heard."""
    port: int | None = Field(default=None, ge=0, le=65535)
    """Unset, it is 8464, or a free one if that is taken."""


class OutputSettings(Section):
    jsonl: Path | None = None
    """A file that a live run appends its events to; `-` is standard output."""
    lsl: bool = False
    """Whether to offer markers and surprise on Lab Streaming Layer, which the whole local network can see."""


class LogSettings(Section):
    quota_mb: float = Field(default=1000.0, ge=0.1)
    """The size of a stream's event log. Past it the oldest events are pruned, delivered ones first."""
    checkpoint_interval: float = Field(default=60.0, ge=0.1)
    """Seconds between checkpoints of what was learned."""


class ClipSettings(Section):
    of: tuple[Literal["bout", "change", "trigger"], ...] = ()
    """The events to record sound for. By default nothing is recorded."""
    before: float = Field(default=2.0, ge=0, le=60)
    """Seconds of sound before the event's beginning."""
    after: float = Field(default=1.0, ge=0, le=60)
    """Seconds after its end."""
    longest: float = Field(default=30.0, ge=1, le=600)
    """A change's clip reaches back at most this many seconds, which are held in memory."""
    quota_mb: float | None = Field(default=None, gt=0)
    """The size of a stream's clips, past which the oldest are deleted. Unset, none ever is."""


class RecorderSettings(Section):
    folder: Path | None = None
    """Where a live run saves each bout of song, with its annotation. Unset, none is saved."""
    channels: tuple[Annotated[int, Field(ge=1, le=256)], ...] = ()
    """Further channels to keep after the one that is heard, such as `[2]` for a sync line."""
    margin: float = Field(default=1.0, ge=0, le=60)
    """Seconds kept before and after a bout, as far as the pauses around it allow."""
    calls: bool = False
    """Whether bouts of calls are saved too."""

    @model_validator(mode="after")
    def _has_a_place(self) -> Self:
        if (self.channels or self.calls) and not self.folder:
            raise ValueError("nothing is saved without recorder.folder")
        return self
