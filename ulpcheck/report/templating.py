"""Filling the templates of pages."""

import base64
from functools import cache
from typing import TYPE_CHECKING

from ulpcheck.report import cells, wording

if TYPE_CHECKING:
    from jinja2 import Environment


def _sort_key(cell: cells.Cell) -> str:
    plain = cells.datum(cell)
    return "" if plain is None else wording.printable(str(plain))


@cache
def _templates() -> "Environment":
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ulpcheck.report"),
        autoescape=jinja2.select_autoescape(["html"]),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(
        base64=lambda data: base64.b64encode(data).decode(),
        kind=lambda cell: type(cell).__name__,
        markdown=cells.markdown_text,
        shown=cells.shown,
        sort_key=_sort_key,
    )
    return templates


def render(template: str, **values: object) -> str:
    return _templates().get_template(template).render(values)
