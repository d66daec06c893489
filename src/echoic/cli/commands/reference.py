"""Commands that describe the settings and the events."""

import json

from echoic.cli.common import Assignments, Config, Preset, check_settings, settings_from


def settings(preset: Preset = None, config: Config = None, assignments: Assignments = None) -> None:
    """Print every setting with its value and meaning, as a TOML file to start from."""
    from echoic.config.describe import as_toml

    print(as_toml(settings_from(preset, config, assignments)), end="")


def schema(config: Config = None, assignments: Assignments = None) -> None:
    """Print the JSON Schema of the events."""
    check_settings(config, assignments)
    from echoic.events import json_schema

    print(json.dumps(json_schema(), indent=2))
