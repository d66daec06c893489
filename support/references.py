"""The parts of docs/ that are generated from the code."""

import inspect
import json
import re
from dataclasses import is_dataclass
from pathlib import Path
from typing import get_args, is_typeddict

from pydantic import BaseModel
from typer.testing import CliRunner

import echoic
from echoic import plots
from echoic.cli import app
from echoic.config.closed_loop import Rule
from echoic.config.load import load_settings
from echoic.config.presets import PRESETS
from echoic.events import json_schema

DOCS = Path(__file__).parents[1] / "docs"
MARK = "<!-- Generated from here on, by scripts/write_references.py. -->\n"


def default(values):
    """One value, or each preset's if they differ."""
    presets = {}
    for preset, value in values.items():
        text = json.dumps(value)
        presets.setdefault(
            "unset" if value is None else f"`{text}`" if len(text) < 60 else "see right", []
        ).append(preset)
    if len(presets) == 1:
        return next(iter(presets))
    return "; ".join(f"{text} ({', '.join(names)})" for text, names in presets.items())


def settings_tables(sections, name=""):
    first = next(iter(sections.values()))
    dumps = {preset: section.model_dump(mode="json") for preset, section in sections.items()}
    rows, below = [], ""
    for key, field in type(first).model_fields.items():
        if key == "rules":
            below += settings_tables({"": Rule(play={})}, "rules.NAME")
        elif isinstance(getattr(first, key), BaseModel):
            below += settings_tables(
                {p: getattr(s, key) for p, s in sections.items()}, f"{name}.{key}".lstrip(".")
            )
        else:
            value = (
                "required" if field.is_required() else default({p: dump[key] for p, dump in dumps.items()})
            )
            rows.append(f"| `{key}` | {value} | {' '.join(field.description.split())} |\n")
    heading = f"[{name}]" if name else "Top level"
    return f"\n## {heading}\n\n| Key | Default | Meaning |\n|---|---|---|\n{''.join(rows)}{below}"


def command_sections():
    for command in app.registered_commands:
        name = command.callback.__name__.replace("_", "-")
        text = CliRunner().invoke(app, [name, "--help"], prog_name="echoic", terminal_width=110).output
        yield f"\n## {name}\n\n```text\n{text}```\n"


def call(name, function):
    """With defaults, and without types."""
    if isinstance(function, property) or is_typeddict(function):
        return f"`{name}`"
    if inspect.isclass(function) and (issubclass(function, BaseModel) or function is echoic.Segmenter):
        return f"`{name}`"
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    return re.sub(
        r"<function .*? at 0x\w+>|<factory>|<class .*?>", "...", f"`{name}{inspect.Signature(bare)}`"
    )


def summary(thing):
    return " ".join((inspect.getdoc(thing) or "").partition(">>>")[0].split())


def python_sections():
    public = {name: getattr(echoic, name) for name in sorted(echoic.__all__) if name != "EchoicError"}
    public |= {f"commands.{kind.__name__}": kind for kind in get_args(echoic.commands.Command)}
    for name, thing in (public | {f"plots.{name}": getattr(plots, name) for name in plots.__all__}).items():
        yield f"\n## {name}\n\n{call(name, thing)}\n\n{summary(thing)}\n"
        members = [
            f"- {call(key, member)} {summary(member)}".rstrip()
            for key, member in (inspect.getmembers(thing) if inspect.isclass(thing) else ())
            if key[0] != "_"
            and not (issubclass(thing, BaseModel) and key in dir(BaseModel))
            and not (is_dataclass(thing) and key in thing.__dataclass_fields__)
            and (inspect.isfunction(member) or inspect.ismethod(member) or isinstance(member, property))
        ]
        yield "\n" + "\n".join(members) + "\n" if members else ""


def pages():
    def after_mark(name, text):
        return (DOCS / name).read_text().partition(MARK)[0] + MARK + text

    return {
        "events.schema.json": json.dumps(json_schema(), indent=2) + "\n",
        "commands.md": after_mark("commands.md", "".join(command_sections())),
        "python.md": after_mark("python.md", "".join(python_sections())),
        "settings.md": after_mark(
            "settings.md", settings_tables({name: load_settings(name) for name in PRESETS})
        ),
    }
