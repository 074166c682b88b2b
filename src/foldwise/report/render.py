"""Turn a `Page` into one HTML file that needs no script, font or request."""

import math
import re
from dataclasses import dataclass
from functools import cache
from numbers import Real

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup, escape

from foldwise import __version__
from foldwise.core.wording import as_text, text_width
from foldwise.report.blocks import Page, Table, Tag
from foldwise.report.charts.chart import draw_chart
from foldwise.report.charts.grids import draw_bars, draw_heat_map
from foldwise.report.charts.marks import Bars, Figure, HeatMap
from foldwise.report.charts.markup import Drawing

TYPESET = {
    r"\\frac\{([^{}]*)\}\{([^{}]*)\}": r'<span class="frac"><span>\1</span><span>\2</span></span>',
    r"_\{([^{}]*)\}": r"<sub>\1</sub>",
    r"\^\{([^{}]*)\}": r"<sup>\1</sup>",
}
# A browser would break a line after any hyphen of an option.
OPTION = re.compile(r"(?<![\w-])--[a-z][a-z-]{0,24}")
# In letters: a longer word may break, and a column of longer texts is given this much at least.
LONGEST_WORD = 20


@dataclass(frozen=True)
class ColumnLayout:
    """`letters` is the least width at which it reads well. `is_prose` says that its texts wrap."""

    name: str
    right: bool
    letters: int
    is_prose: bool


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
        text=_text,
        typeset=_typeset,
        layout=_layout,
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


def draw(figure: Figure, columns: int) -> Drawing:
    if isinstance(figure, Bars):
        return draw_bars(figure)
    return draw_heat_map(figure) if isinstance(figure, HeatMap) else draw_chart(figure, columns)


def _text(value: object) -> Markup:
    return Markup(OPTION.sub(r'<span class="option">\g<0></span>', str(escape(as_text(value)))))


def _letters(text: str) -> int:
    """The width of a text in digits, at most."""
    start = text[:100]
    wider = sum(0.6 if letter in "mwMW%@" else 0.25 * letter.isupper() for letter in start)
    return text_width(start) + math.ceil(wider)


def _layout(table: Table) -> list[ColumnLayout]:
    layouts = []
    for position, name in enumerate(table.header):
        cells = [row[position] for row in table.rows if position < len(row)]
        numbers = any(isinstance(cell, Real) and not isinstance(cell, bool) for cell in cells)
        right = numbers or position in table.right
        texts = [f"{cell.text}  " if isinstance(cell, Tag) else as_text(cell) for cell in cells]
        longest = max(map(_letters, texts), default=0)
        word = max(map(_letters, as_text(name).split()), default=0)
        letters = max(longest if right else min(longest, LONGEST_WORD), min(word, LONGEST_WORD))
        layouts.append(ColumnLayout(name, right, letters, not right and longest > LONGEST_WORD))
    return layouts
