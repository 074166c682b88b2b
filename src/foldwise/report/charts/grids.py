"""`Bars` and `HeatMap` as HTML grids, in which a long name wraps and is never cut."""

import numpy as np
from markupsafe import Markup

from foldwise.core.arrays import Array
from foldwise.core.wording import number, text_width
from foldwise.report.charts.axes import Axis, extent, placed
from foldwise.report.charts.marks import Bars, HeatMap
from foldwise.report.charts.markup import LETTER, Drawing, element, paint, percentage

PHONE_WIDTH = 340
# So few columns leave room for their names to wrap.
MOST_WRAPPED_NAMES = 3


def draw_bars(bars: Bars) -> Drawing:
    values, ranged = placed(bars.values), bars.low is not None and bars.high is not None
    lows, highs = (placed(0 * values if end is None else end) for end in (bars.low, bars.high))
    axis = Axis(*extent(np.r_[values, lows, highs], margin=0.04 if ranged else 0))
    places = np.column_stack([axis.shares(ends) for ends in (lows, values, highs)])
    cells = []
    for row, (name, value, (low, x, high)) in enumerate(
        zip(bars.names, values, places, strict=True)
    ):
        is_grey = bars.marked and row not in bars.marked
        colour = paint("grey" if is_grey else int(value < 0 and not ranged))
        track = (
            [_span("interval", low, high), _span("dot", x, x)] if ranged else [_span("bar", low, x)]
        )
        cells += [
            element("span", [name]),
            element("div", track, style=f"color:{colour}"),
            element("span", [number(value, 4 if ranged else 3)], class_="value"),
        ]
    cells.append(element("small", [bars.label]))
    return Drawing(element("div", cells, class_="bars"))


def _span(kind: str, one: float, other: float) -> Markup:
    if np.isnan(one + other):
        return Markup()
    place = f"left:{percentage(min(one, other))};width:{percentage(abs(other - one))}"
    return element("i", class_=kind, style=place)


def draw_heat_map(heat: HeatMap) -> Drawing:
    """Columns whose names do not fit are numbered, and the rows or the legend tell the names."""
    values, count = np.asarray(heat.values), len(heat.columns)
    shades = np.nan_to_num(np.asarray(values if heat.shades is None else heat.shades, dtype=float))
    shades = shades / (np.abs(shades).max(initial=0) or 1)
    rows, heads, legend = list(heat.rows), list(heat.columns), []
    if count > MOST_WRAPPED_NAMES and _widest(heads) > PHONE_WIDTH / count:
        heads = [str(j + 1) for j in range(count)]
        if rows == list(heat.columns):
            rows = [Markup("<b>{}</b> {}").format(*pair) for pair in zip(heads, rows, strict=True)]
        else:
            legend = [(element("b", [h]), n) for h, n in zip(heads, heat.columns, strict=True)]
    labels = _labels(values)
    widest = _widest(labels)
    # The smaller type is five sixths as wide. Numbers that still do not fit show under the pointer.
    size = 12 if widest <= PHONE_WIDTH / count else 10 * (widest <= 1.2 * PHONE_WIDTH / count)
    cells = [element("small", [heat.x_label]), element("span", [heat.y_label], class_="corner")]
    cells += [element("span", [head], class_="head") for head in heads]
    for at, (label, shade) in enumerate(zip(labels, shades.ravel(), strict=True)):
        if at % count == 0:
            cells.append(element("span", [rows[at // count]], class_="name"))
        fill = f"{paint(int(shade < 0))}{round(10 + 245 * abs(shade)):02x}"
        ink = "#fff" if abs(shade) > 0.7 else paint("grey" if label == "0" else "black")
        shown, hint = ([label], None) if size else ([], label)
        cells.append(element("i", shown, style=f"background:{fill};color:{ink}", title=hint))
    needed = count * max(widest, min(_widest(heads), 90)) + min(_widest(rows), 200)
    shape = f"--columns:{count};--size:{size or 10}px;--tall:{np.clip(170 // len(rows), 22, 70)}px"
    grid = element("div", cells, style=shape)
    return Drawing(
        element("div", [grid], class_="heat fit", style=f"font-size:{needed:.0f}px"), legend
    )


def _widest(texts: list[str]) -> float:
    return LETTER * max(map(text_width, texts), default=0) + 4


def _labels(values: Array) -> list[str]:
    if values.dtype.kind in "iu":
        return [
            f"{n / 1000:.0f}k" if n >= 10_000 and values.size > 25 else str(n) for n in values.flat
        ]
    rounded = values.round(2) if np.abs(values).max() >= 0.1 else values
    return [number(value, 3) for value in rounded.flat]
