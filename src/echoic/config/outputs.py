"""Settings for where events and metrics go."""

from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field, SecretStr, field_validator

from echoic.config.section import Section


class MqttSettings(Section):
    url: SecretStr | None = None
    """`mqtt://[USER:PASSWORD@]HOST[:PORT]`, or `mqtts://` for TLS. Unset, echoic runs a broker itself."""
    embedded_port: int | None = Field(default=None, ge=0, le=65535)
    """The loopback port of that embedded broker. Unset, it is 1883, or a free one if that is taken."""
    backlog: int = Field(default=100_000, ge=1)
    """How many events may wait for the broker. Past that the oldest are dropped and counted."""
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


class OutputSettings(Section):
    jsonl: Path | None = None
    """A file that a live run appends its events to; `-` is standard output."""
