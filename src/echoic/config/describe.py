"""Writes settings as commented TOML."""

import json
import textwrap

from pydantic import BaseModel, SecretStr


def as_toml(section: BaseModel, name: str = "") -> str:
    """Unset values and secrets are left as comments, so the text is safe to store and loads again."""
    values = section.model_dump(mode="json")
    lines, subsections = [f"\n[{name}]"] if name else [], []
    for key, field in type(section).model_fields.items():
        value, full_name = getattr(section, key), f"{name}.{key}".lstrip(".")
        if isinstance(value, BaseModel):
            subsections.append(as_toml(value, full_name))
            continue
        lines += textwrap.wrap(field.description or "", 110, initial_indent="# ", subsequent_indent="# ")
        hidden = value is None or isinstance(value, SecretStr)
        lines.append(f"# {key} =" if hidden else f"{key} = {json.dumps(values[key], ensure_ascii=False)}")
    return "\n".join(lines) + "\n" + "".join(subsections)
