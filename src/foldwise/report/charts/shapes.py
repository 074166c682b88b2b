"""The SVG of each kind of mark, in the pixels of a chart's plotting area."""

from itertools import pairwise

import numpy as np
from markupsafe import Markup

from foldwise.core.arrays import Array
from foldwise.report.charts import marks
from foldwise.report.charts.axes import Axis
from foldwise.report.charts.svg import element, paint, text

MOST_POINTS = 1_500
DASHES = "5 4"
# Outlines around a point, with r for its radius and d for its diameter.
OUTLINES = {
    "circle": "m-{r} 0a{r} {r} 0 1 0 {d} 0a{r} {r} 0 1 0-{d} 0",
    "square": "m-{r}-{r}h{d}v{d}h-{d}z",
    "triangle": "m0-{r}l{r} {d}h-{d}z",
    "diamond": "m0-{r}l{r} {r}-{r} {r}-{r}-{r}z",
    "cross": "m-{r}-{r}l{d} {d}m0-{d}l-{d} {d}",
    "plus": "m-{r} 0h{d}m-{r}-{r}v{d}",
}


def shape(mark: marks.Mark, colour: str, across: Axis, up: Axis) -> Markup:
    if isinstance(mark, marks.Reference):
        return _outline(_reference(mark, across, up), colour, 1.2, dashed=True)
    x, y = across.pixels(mark.x), up.pixels(mark.y)
    match mark:
        case marks.Line():
            line = _outline(_polyline(x, y), colour, mark.width, mark.dashed)
            return line + _points(x, y, colour, "circle", 2.6) if mark.dots else line
        case marks.Points():
            return _points(x, y, colour, mark.marker, mark.size)
        case marks.Columns():
            return _columns(x, y, up.length if up.log else up.pixel(0), colour)
        case marks.Labels():
            spots = zip(mark.texts, x, y - 11, strict=True)
            return Markup().join(
                text(*spot, room=140) for spot in spots if np.isfinite(spot[1:]).all()
            )
        case marks.Band():
            x, y = np.r_[x, x[::-1]], np.r_[y, up.pixels(mark.y_end)[::-1]]
            known = np.isfinite(x + y)
            return element("path", d=_polyline(x[known], y[known]), fill=colour, opacity=0.18)
        case marks.Segments():
            ends = np.column_stack([x, y, across.pixels(mark.x_end), up.pixels(mark.y_end)])
            return _outline(_strokes(ends), colour, 1.3)
        case marks.Contour():
            values = np.asarray(mark.values, dtype=float)
            lines = [line for level in mark.levels for line in contour_lines(x, y, values - level)]
            path = "".join(_polyline(*line.T) for line in lines)
            return _outline(path, colour, 1.6, mark.dashed)
        case marks.Regions():
            return _regions(x, y, np.asarray(mark.classes, dtype=int))
    raise TypeError(f"{type(mark).__name__} cannot be drawn.")


def swatch(mark: marks.Mark, colour: str) -> Markup:
    """The mark's sign in the legend."""
    if isinstance(mark, marks.Points):
        sign = _points(np.array([10.0]), np.array([6.0]), colour, mark.marker, 4)
    elif isinstance(mark, marks.Band | marks.Columns):
        faint = 0.25 if isinstance(mark, marks.Band) else None
        sign = element("rect", x=3, y=1, width=14, height=10, fill=colour, opacity=faint)
    else:
        dashed = getattr(mark, "dashed", isinstance(mark, marks.Reference))
        sign = _outline("M0 6h20", colour, 2, dashed)
    return element("svg", [sign], width=20, height=12, aria_hidden="true")


def contour_lines(x: Array, y: Array, values: Array) -> list[Array]:
    """The lines on which a grid crosses zero, each as (points, 2), by marching squares."""
    above = values > 0
    corners = above[:-1, :-1].astype(int) + above[:-1, 1:] + above[1:, 1:] + above[1:, :-1]
    # A crossing is named by the two grid points that it lies between.
    joined: dict[tuple[tuple[int, int], ...], list[tuple[tuple[int, int], ...]]] = {}
    for i, j in np.argwhere(corners % 4 > 0).tolist():
        around = [(i, j), (i, j + 1), (i + 1, j + 1), (i + 1, j), (i, j)]
        crossed = [tuple(sorted(e)) for e in pairwise(around) if above[e[0]] != above[e[1]]]
        for one, other in zip(crossed[::2], crossed[1::2], strict=True):
            joined.setdefault(one, []).append(other)
            joined.setdefault(other, []).append(one)

    def point(a: tuple[int, int], b: tuple[int, int]) -> tuple[float, float]:
        share = values[a] / (values[a] - values[b])
        return x[a[1]] + share * (x[b[1]] - x[a[1]]), y[a[0]] + share * (y[b[0]] - y[a[0]])

    lines = []
    for start in sorted(joined, key=lambda crossing: len(joined[crossing])):  # loose ends first
        line = [start]
        while joined[line[-1]]:
            line.append(joined[line[-1]].pop())
            joined[line[-1]].remove(line[-2])
        if len(line) > 1:
            lines.append(np.array([point(*crossing) for crossing in line]))
    return lines


def _outline(path: str, colour: str, width: float, dashed: bool = False) -> Markup:
    return element(
        "path",
        d=path,
        fill="none",
        stroke=colour,
        stroke_width=width,
        stroke_linejoin="round",
        stroke_dasharray=DASHES if dashed else None,
    )


def _polyline(x: Array, y: Array) -> str:
    """Points that fall on the pixel before them are left out, so a long line stays small."""
    known = np.isfinite(x + y)
    starts = known & ~np.r_[False, known[:-1]]
    moved = np.diff(np.round([x, y]), prepend=np.inf).any(axis=0)
    kept = starts | (known & moved)
    steps = zip(np.where(starts, "M", "L")[kept], x[kept], y[kept], strict=True)
    return "".join(f"{step}{a:.1f} {b:.1f}" for step, a, b in steps)


def _strokes(ends: Array) -> str:
    known = ends[np.isfinite(ends).all(axis=1)]
    return "".join("M{:.1f} {:.1f}L{:.1f} {:.1f}".format(*row) for row in known)


def _reference(mark: marks.Reference, across: Axis, up: Axis) -> str:
    if mark.x is not None:
        ends = [across.pixel(mark.x), 0, across.pixel(mark.x), up.length]
    elif mark.y is not None:
        ends = [0, up.pixel(mark.y), across.length, up.pixel(mark.y)]
    else:
        low, high = (10**end if across.log else end for end in (across.low, across.high))
        ends = [0, up.pixel(low), across.length, up.pixel(high)]
    return _strokes(np.array([ends]))


def _points(x: Array, y: Array, colour: str, marker: str, size: float) -> Markup:
    spots = np.column_stack([x, y])[np.isfinite(x + y)]
    if len(spots) > MOST_POINTS:
        spots = np.random.default_rng(0).choice(spots, MOST_POINTS, replace=False)
    radius = size * {"triangle": 1.15, "diamond": 1.3, "square": 0.9}.get(marker, 1)
    outline = OUTLINES.get(marker, OUTLINES["circle"]).format(r=f"{radius:g}", d=f"{2 * radius:g}")
    paths = [Markup("".join(f'<path d="M{a:.1f} {b:.1f}{outline}"/>' for a, b in spots))]
    if marker in ("cross", "plus", "ring"):
        width = 1.3 if marker == "ring" else max(size / 2.5, 1.3)
        return element("g", paths, fill="none", stroke=colour, stroke_width=width)
    return element(
        "g", paths, fill=colour, fill_opacity=float(np.interp(len(spots), [20, 900], [0.9, 0.35]))
    )


def _columns(x: Array, y: Array, foot: float, colour: str) -> Markup:
    gaps = np.diff(np.unique(x[np.isfinite(x)]))
    width = 0.88 * gaps.min() if len(gaps) else 30.0
    tops = np.column_stack([x - width / 2, y])[np.isfinite(x + y)]
    path = "".join(f"M{a:.1f} {foot:.1f}V{b:.1f}h{width:.1f}V{foot:.1f}z" for a, b in tops)
    return element("path", d=path, fill=colour, opacity=0.8)


def _regions(x: Array, y: Array, classes: Array) -> Markup:
    """Each run of one class along a grid row is one rectangle."""
    left, top = (np.r_[v[0], (v[1:] + v[:-1]) / 2, v[-1]].round(1) for v in (x, y))
    paths: dict[int, list[str]] = {}
    for i, row in enumerate(classes):
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(row)) + 1), len(row)]):
            box = f"M{left[start]} {top[i]}H{left[end]}V{top[i + 1]}H{left[start]}z"
            paths.setdefault(int(row[start]), []).append(box)
    return Markup().join(
        element("path", d="".join(boxes), fill=paint(position), opacity=0.16)
        for position, boxes in paths.items()
    )
