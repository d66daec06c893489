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
        elif isinstance(value, dict) and any(isinstance(member, BaseModel) for member in value.values()):
            subsections += [as_toml(member, f"{full_name}.{_literal(own)}") for own, member in value.items()]
        else:
            lines += textwrap.wrap(field.description or "", 110, initial_indent="# ", subsequent_indent="# ")
            parts = value if isinstance(value, tuple) else (value,)
            hidden = value in (None, {}) or any(isinstance(part, SecretStr) for part in parts)
            lines.append(f"# {key} =" if hidden else f"{key} = {_literal(values[key])}")
    return "\n".join(lines) + "\n" + "".join(subsections)


def _literal(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        return (
            "{"
            + ", ".join(f"{_literal(key)} = {_literal(own)}" for key, own in value.items() if own is not None)
            + "}"
        )
    return json.dumps(value, ensure_ascii=False)
