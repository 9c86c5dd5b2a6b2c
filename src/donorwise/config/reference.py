"""The config reference, from the schema: `python -m donorwise.config.reference > docs/config-reference.md`."""

import json
from collections.abc import Iterator
from typing import Any, get_args

from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from donorwise.config.whole import Config
from donorwise.schema import Section


def reference() -> str:
    lines = [
        "# Config reference",
        "",
        "Generated from the schema by `make docs`. [Config](config.md) explains the keys.",
    ]
    for section in _sections(Config, set()):
        lines += ["", f"## {section.__name__}", "", "| key | default | meaning |", "| --- | --- | --- |"]
        for name, field in section.model_fields.items():
            links = "".join(f" ([{inner.__name__}](#{inner.__name__.lower()}))" for inner in _inside(field.annotation))
            lines += [f"| `{name}` | {_default(field)} | {field.description}{links} |"]
    return "\n".join(lines)


def _sections(section: type[Section], seen: set[type[Section]]) -> Iterator[type[Section]]:
    if section not in seen:
        seen.add(section)
        yield section
        for inner in (inner for field in section.model_fields.values() for inner in _inside(field.annotation)):
            yield from _sections(inner, seen)


def _inside(annotation: Any) -> list[type[Section]]:
    if not get_args(annotation):
        return [annotation] if isinstance(annotation, type) and issubclass(annotation, Section) else []
    return [section for part in get_args(annotation) for section in _inside(part)]


def _default(field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = field.default.model_dump(exclude_defaults=True) if isinstance(field.default, Section) else field.default
    value = list(value) if value and isinstance(value, dict) and not isinstance(field.default, Section) else value
    return "" if value in (None, [], {}) else f"`{json.dumps(to_jsonable_python(value))}`".replace('"', "")


if __name__ == "__main__":
    print(reference())
