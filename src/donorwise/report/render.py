"""Filling a page's template."""

from pathlib import Path
from typing import Any

import jinja2

from donorwise.files import PathLike, write_text


def render(template: str, path: PathLike, **values: Any) -> None:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["n"] = "{:,.0f}".format
    write_text(templates.get_template(template).render(values), path)
