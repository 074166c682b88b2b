"""Lay out a figure for its share of the page's width."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import count

import numpy as np
from markupsafe import Markup

from foldwise.core.arrays import Array
from foldwise.core.wording import number, text_width
from foldwise.report.charts import marks
from foldwise.report.charts.axes import Axis, extent, placed
from foldwise.report.charts.shapes import shape, swatch
from foldwise.report.charts.svg import (
    GRID,
    LETTER,
    Drawing,
    canvas,
    element,
    paint,
    stroke,
    text,
    upright_text,
)

# Width and height by the number of figures in a row, so that text is one size throughout.
SIZES = {1: (760, 300), 2: (440, 290), 3: (287, 225), 4: (210, 190)}
BAR_ROW = 24


def draw(figure: marks.Figure, columns: int) -> Drawing:
    width, height = SIZES[columns]
    if isinstance(figure, marks.Bars):
        return _bars(figure, width)
    if isinstance(figure, marks.HeatMap):
        return _heat_map(figure, width, height)
    return _chart(figure, width, height)


def _chart(chart: marks.Chart, width: int, height: int) -> Drawing:
    top, foot = 8, 42 if chart.x_label else 24
    (across, whole_x), (up, whole_y) = _axis(chart, "x", 1), _axis(chart, "y", height - top - foot)
    if chart.equal:
        across, up = _equal(replace(across, length=width - 60), up)
    y_ticks = up.ticks(whole_y)
    left = (28 if chart.y_label else 10) + LETTER * max(map(len, y_ticks.values()), default=1)
    across = replace(across, length=min(width - left - 14, across.length if chart.equal else width))
    x_ticks = dict(enumerate(chart.x_names)) or across.ticks(whole_x)

    parts = []
    for value, label in y_ticks.items():
        y = up.pixel(value)
        parts += [stroke(0, y, across.length, y, GRID), text(label, -6, y, "end")]
    for place, label in x_ticks.items():
        x, room = across.pixel(place), across.length / len(x_ticks) if chart.x_names else 200
        parts += [stroke(x, 0, x, up.length, GRID), text(label, x, up.length + 12, room=room)]
    turn = count()
    colours = [paint(_colour(mark, turn)) for mark in chart.marks]
    shapes = [shape(m, colour, across, up) for m, colour in zip(chart.marks, colours, strict=True)]
    parts += [
        element("rect", width=across.length, height=up.length, fill="none", stroke="#c3cad4"),
        element("svg", shapes, width=across.length, height=up.length),  # clips what it holds
        text(chart.x_label, across.length / 2, up.length + 31, room=across.length),
        upright_text(chart.y_label, 8 - left, up.length / 2, room=up.length + 16),
    ]
    area = element("g", parts, transform=f"translate({left:.1f} {top})")
    legend = [
        (swatch(mark, colour), mark.label)
        for mark, colour in zip(chart.marks, colours, strict=True)
        if mark.label
    ]
    return Drawing(canvas(chart.title, width, height, [area]), legend)


def _colour(mark: marks.Mark, turn: Iterator[int]) -> marks.Colour:
    if mark.colour is not None:
        return mark.colour
    return "black" if isinstance(mark, marks.Contour | marks.Regions | marks.Labels) else next(turn)


def _axis(chart: marks.Chart, side: str, length: float) -> tuple[Axis, bool]:
    """The axis that holds every mark, and whether its values are all whole numbers."""
    log, given = getattr(chart, f"log_{side}"), getattr(chart, f"{side}_range")
    named = [getattr(mark, name, None) for mark in chart.marks for name in (side, f"{side}_end")]
    values = np.concatenate([[], *(placed(part, log) for part in named if part is not None)])
    whole = not log and np.array_equal(values, values.round(), equal_nan=True) and given is None
    has_grid = any(isinstance(mark, marks.Regions | marks.Contour) for mark in chart.marks)
    has_columns = any(isinstance(mark, marks.Columns) for mark in chart.marks)
    if given is not None:
        low, high = extent(placed(given, log), margin=0)
    elif side == "x" and (has_columns or chart.x_names):
        low, high = extent(values, margin=0.6 / max(len(np.unique(values)) - 1, 1))
    elif has_columns and not log:
        low, high = extent(np.r_[values, 0])
        low = low if (values < 0).any() else 0.0
    else:
        low, high = extent(values, margin=0 if has_grid else 0.04)
    return Axis(low, high, length, log, upward=side == "y"), bool(whole)


def _equal(across: Axis, up: Axis) -> tuple[Axis, Axis]:
    """Shorten one axis until a unit is as long on both."""
    scale = min(axis.length / (axis.high - axis.low) for axis in (across, up))

    def fitted(axis: Axis) -> Axis:
        length = max(scale * (axis.high - axis.low), axis.length / 3)
        middle, half = (axis.low + axis.high) / 2, length / scale / 2
        return replace(axis, low=middle - half, high=middle + half, length=length)

    return fitted(across), fitted(up)


def _room_for(names: Sequence[str], most: float) -> float:
    return min(LETTER * max((text_width(name[:200]) for name in names), default=0) + 6, most)


def _bars(bars: marks.Bars, width: int) -> Drawing:
    values = placed(bars.values, log=False)
    ranged = bars.low is not None and bars.high is not None
    lows, highs = (
        placed(np.zeros_like(values) if end is None else end, False)
        for end in (bars.low, bars.high)
    )
    room = _room_for(bars.names, 0.42 * width)
    labels = [number(value, 4 if ranged else 3) for value in values]
    length = width - room - _room_for(labels, 120) - 26
    axis = Axis(*extent(np.r_[values, lows, highs], margin=0.04 if ranged else 0), length)
    foot = BAR_ROW * len(values)

    parts = []
    for tick, label in axis.ticks().items():
        x = axis.pixel(tick)
        parts += [stroke(x, 0, x, foot, GRID), text(label, x, foot + 10)]
    spans = np.column_stack([axis.pixels(ends) for ends in (lows, values, highs)])
    for row, (name, label, (low, x, high)) in enumerate(
        zip(bars.names, labels, spans, strict=True)
    ):
        y = BAR_ROW * (row + 0.5)
        colour = paint("grey" if bars.marked and row not in bars.marked else 0)
        parts += [text(name, -10, y, "end", room), text(label, width - room - 14, y, "end")]
        if ranged and np.isfinite(low + high):
            parts.append(stroke(low, y, high, y, colour, 2))
        if ranged and np.isfinite(x):
            parts.append(element("circle", cx=x, cy=y, r=4.5, fill=colour))
        elif np.isfinite(x):
            parts.append(stroke(low, y, x, y, paint(1) if x < low else colour, 15))
    parts.append(text(bars.label, length / 2, foot + 28, room=width - room))
    area = element("g", parts, transform=f"translate({room + 12:.1f} 6)")
    return Drawing(canvas(bars.title, width, foot + (44 if bars.label else 26), [area]))


def _heat_map(heat: marks.HeatMap, width: int, height: int) -> Drawing:
    values = np.asarray(heat.values)
    shades = np.nan_to_num(np.asarray(values if heat.shades is None else heat.shades, dtype=float))
    shades = shades / (np.abs(shades).max(initial=0) or 1)
    room = _room_for(heat.rows, 0.3 * width)
    left = room + (32 if heat.y_label else 10)
    wide = min((width - left - 8) / len(heat.columns), 150)
    tall = float(np.clip((height - 50) / len(heat.rows), 20, 90))
    foot, right = tall * len(heat.rows), wide * len(heat.columns)
    turned = _room_for(heat.columns, 110) > wide and wide < 70
    depth = _room_for(heat.columns, 110) + 8 if turned else 20

    parts = [text(name, -6, tall * (i + 0.5), "end", room) for i, name in enumerate(heat.rows)]
    for j, name in enumerate(heat.columns):
        x = wide * (j + 0.5)
        parts.append(
            upright_text(name, x, foot + 6, depth, "end")
            if turned
            else text(name, x, foot + 11, room=wide)
        )
    parts += _cells(values, shades, wide, tall)
    parts.append(text(heat.x_label, right / 2, foot + depth + 11, room=right))
    parts.append(upright_text(heat.y_label, 8 - left, foot / 2, room=max(foot, 100)))
    area = element("g", parts, transform=f"translate({left:.1f} 8)")
    return Drawing(canvas(heat.title, width, foot + depth + (30 if heat.x_label else 10), [area]))


def _cells(values: Array, shades: Array, wide: float, tall: float) -> list[Markup]:
    cells = []
    for (i, j), shade in np.ndenumerate(shades):
        box = {"x": wide * j, "y": tall * i, "width": wide - 1, "height": tall - 1}
        colour, opacity = paint(int(shade < 0)), 0.04 + 0.96 * abs(shade)
        cells.append(element("rect", (), **box, fill=colour, opacity=opacity))
        value = values[i, j].item()
        label = number(round(value, 2) if np.abs(values).max() >= 0.1 else value, 3)
        if LETTER * len(label) <= wide + 4:
            ink = "#fff" if abs(shade) > 0.65 else paint("black" if value else "grey")
            cells.append(text(label, wide * (j + 0.5), tall * (i + 0.5), style=f"fill:{ink}"))
    return cells
