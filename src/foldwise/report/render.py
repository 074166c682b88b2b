"""Turn a `Page` into one HTML file that needs no script, font or request."""

import re
from functools import cache
from numbers import Real

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from foldwise import __version__
from foldwise.core.wording import as_text
from foldwise.report.blocks import Page, Table
from foldwise.report.charts.drawing import draw

TYPESET = {
    r"\\frac\{([^{}]*)\}\{([^{}]*)\}": r'<span class="frac"><span>\1</span><span>\2</span></span>',
    r"_\{([^{}]*)\}": r"<sub>\1</sub>",
    r"\^\{([^{}]*)\}": r"<sup>\1</sup>",
}


def render_page(page: Page) -> str:
    return _template().render(page=page, version=__version__)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("foldwise.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        kind=lambda block: type(block).__name__,
        text=as_text,
        typeset=_typeset,
        right_aligned=_right_aligned,
        draw=draw,
    )
    return environment.get_template("page.html")


def _typeset(formula: str) -> Markup:
    """Innermost braces first, until none are left."""
    html, before = str(escape(formula)), ""
    while html != before:
        before = html
        for pattern, replacement in TYPESET.items():
            html = re.sub(pattern, replacement, html)
    return Markup(html)


def _right_aligned(table: Table) -> set[int]:
    return set(table.right) | {
        position
        for row in table.rows
        for position, cell in enumerate(row)
        if isinstance(cell, Real) and not isinstance(cell, bool)
    }
