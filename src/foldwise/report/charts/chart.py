"""A `Chart` as SVG. Places are shares of the plotting area, so only that area stretches."""

from collections.abc import Iterator
from itertools import count

import numpy as np
from markupsafe import Markup

from foldwise.core.wording import shortened
from foldwise.report.charts import marks
from foldwise.report.charts.axes import Axis, extent, is_dated, placed
from foldwise.report.charts.markup import LETTER, Drawing, element, paint, percentage
from foldwise.report.charts.shapes import shape, swatch

# By the number of figures in a row: the least width that page.css gives one, and its height.
SIZES = {1: (280, 290), 2: (280, 270), 3: (280, 225), 4: (165, 190)}
TOP = 8


def draw_chart(chart: marks.Chart, columns: int) -> Drawing:
    width, height = SIZES[columns]
    across, up = _axis(chart, "x"), _axis(chart, "y")
    foot = 42 if chart.x_label else 24
    y_ticks = up.ticks(max((height - TOP - foot) // 30, 4))
    left = (29 if chart.y_label else 8) + LETTER * max(map(len, y_ticks.values()), default=1)
    length = width - left - 8
    # A chart that has its row to itself gets twice the ticks, and a phone hides every other one.
    x_ticks = across.ticks_across(length * (2 if columns == 1 else 1))
    every = 2 if len(x_ticks) > len(across.ticks_across(length)) else 1
    right = max([4, *(LETTER * len(t) / 2 - (1 - x) * length for x, t in x_ticks.items())])

    parts = []
    for share, label in y_ticks.items():
        y = percentage(1 - share)
        parts += [element("line", x2="100%", y1=y, y2=y), _text(label, x=-6, y=y, dy=4, end=True)]
    for at, (share, label) in enumerate(x_ticks.items()):
        x, minor = percentage(share), "minor" if at % every else None
        parts.append(element("line", x1=x, x2=x, y2="100%"))
        parts.append(_text(label, x=x, y="100%", dy=16, class_=minor))
    turn = count()
    colours = [paint(_colour(mark, turn)) for mark in chart.marks]
    shapes = [shape(m, colour, across, up) for m, colour in zip(chart.marks, colours, strict=True)]
    y_label = _text(
        chart.y_label, height - 30, transform=f"rotate(-90) translate(-12 {12 - left:.0f})"
    )
    parts += [
        element("rect", width="100%", height="100%", fill="none", stroke="#c3cad4"),
        element("svg", shapes),  # clips what it holds
        _text(chart.x_label, width, x="50%", y="100%", dx=round((right - left) / 2), dy=35),
        element("svg", [y_label], y="50%", overflow="visible"),
    ]
    legend = [
        (swatch(mark, colour), mark.label)
        for mark, colour in zip(chart.marks, colours, strict=True)
        if mark.label
    ]
    box = f"height:{height}px;padding:{TOP}px {right:.0f}px {foot}px {left:.0f}px"
    return Drawing(element("svg", parts, style=box, role="img", aria_label=chart.title), legend)


def _text(words: str, room: float = 200, end: bool = False, **attributes: object) -> Markup:
    """Words cut to `room` pixels, and then shown whole under the pointer."""
    shown = shortened(words, int(room / LETTER))
    content = [shown] if shown == words else [shown, element("title", [words[:300]])]
    return element("text", content, text_anchor="end" if end else "middle", **attributes)


def _colour(mark: marks.Mark, turn: Iterator[int]) -> marks.Colour:
    if mark.colour is not None:
        return mark.colour
    return "black" if isinstance(mark, marks.Contour | marks.Regions) else next(turn)


def _axis(chart: marks.Chart, side: str) -> Axis:
    """The axis that holds every mark."""
    log, given = getattr(chart, f"log_{side}"), getattr(chart, f"{side}_range")
    named = (getattr(mark, name, None) for mark in chart.marks for name in (side, f"{side}_end"))
    parts = [part for part in named if part is not None]
    values = np.concatenate([[], *(placed(part, log) for part in parts)])
    has_grid = any(isinstance(mark, marks.Regions | marks.Contour) for mark in chart.marks)
    has_columns = any(isinstance(mark, marks.Columns) for mark in chart.marks)
    if given is not None:
        low, high = extent(placed(given, log), margin=0)
    elif has_columns and side == "x":
        low, high = extent(values, margin=0.6 / max(len(np.unique(values)) - 1, 1))
    elif has_columns and not log:
        low, high = extent(np.r_[values, 0])
        low = low if (values < 0).any() else 0.0
    else:
        low, high = extent(values, margin=0 if has_grid else 0.04)
    whole = given is None and np.array_equal(values, values.round(), equal_nan=True)
    return Axis(low, high, log, any(map(is_dated, parts)), whole)
