"""The SVG of each kind of mark. Paths stretch with the plotting area; points keep their size."""

from itertools import pairwise

import numpy as np
from contourpy import contour_generator
from markupsafe import Markup

from foldwise.core.arrays import Array
from foldwise.report.charts import marks
from foldwise.report.charts.axes import Axis
from foldwise.report.charts.markup import element, paint

# Paths are drawn in a square of this side, from its top left corner.
SIDE = 1000
MOST_POINTS = 1_500
DASHES = "5 4"
# Outlines around a point, with r for its radius and d for its diameter.
OUTLINES = {
    "square": "m-{r}-{r}h{d}v{d}h-{d}z",
    "triangle": "m0-{r}l{r} {d}h-{d}z",
    "diamond": "m0-{r}l{r} {r}-{r} {r}-{r}-{r}z",
    "cross": "m-{r}-{r}l{d} {d}m0-{d}l-{d} {d}",
    "plus": "m-{r} 0h{d}m-{r}-{r}v{d}",
}


def shape(mark: marks.Mark, colour: str, across: Axis, up: Axis) -> Markup:
    if isinstance(mark, marks.Reference):
        return _outline(_reference(mark, across, up), colour, 1.2, dashed=True)
    x, y = SIDE * across.shares(mark.x), SIDE * (1 - up.shares(mark.y))
    match mark:
        case marks.Line():
            line = _outline(_polyline(x, y), colour, mark.width, mark.dashed)
            return line + _points(x, y, colour, "circle", 2.6) if mark.dots else line
        case marks.Points():
            return _points(x, y, colour, mark.marker, mark.size)
        case marks.Columns():
            return _columns(x, y, SIDE if up.log else SIDE * (1 - up.share(0)), colour)
        case marks.Band():
            x, y = np.r_[x, x[::-1]], np.r_[y, SIDE * (1 - up.shares(mark.y_end)[::-1])]
            known = np.isfinite(x + y)
            return _path(_polyline(x[known], y[known]), fill=colour, opacity=0.18)
        case marks.Contour():
            grid = contour_generator(x, y, np.asarray(mark.values, dtype=float))
            lines = (np.asarray(line) for level in mark.levels for line in grid.lines(level))
            return _outline("".join(_polyline(*line.T) for line in lines), colour, 1.6, mark.dashed)
        case marks.Regions():
            return _regions(x, y, np.asarray(mark.classes, dtype=int))
    raise TypeError(f"{type(mark).__name__} cannot be drawn.")


def swatch(mark: marks.Mark, colour: str) -> Markup:
    """The mark's sign in the legend."""
    if isinstance(mark, marks.Points):
        sign = _points(np.array([SIDE / 2]), np.array([SIDE / 2]), colour, mark.marker, 4)
    elif isinstance(mark, marks.Band | marks.Columns):
        faint = 0.25 if isinstance(mark, marks.Band) else None
        sign = element("rect", x=3, y=1, width=14, height=10, fill=colour, opacity=faint)
    else:
        dashed = getattr(mark, "dashed", isinstance(mark, marks.Reference))
        sign = _outline(f"M0 {SIDE // 2}h{SIDE}", colour, 2, dashed)
    return element("svg", [sign], width=20, height=12, aria_hidden="true")


def _path(steps: str, **style: object) -> Markup:
    path = element("path", (), d=steps, vector_effect="non-scaling-stroke", **style)
    return element("svg", [path], viewBox=f"0 0 {SIDE} {SIDE}", preserveAspectRatio="none")


def _outline(steps: str, colour: str, width: float, dashed: bool = False) -> Markup:
    return _path(
        steps,
        fill="none",
        stroke=colour,
        stroke_width=width,
        stroke_linejoin="round",
        stroke_dasharray=DASHES if dashed else None,
    )


def _polyline(x: Array, y: Array) -> str:
    """Points that fall on the one before them are left out, so a long line stays small."""
    known = np.isfinite(x + y)
    starts = known & ~np.r_[False, known[:-1]]
    moved = np.diff(np.round([x, y]), prepend=np.inf).any(axis=0)
    kept = starts | (known & moved)
    steps = zip(np.where(starts, "M", "L")[kept], x[kept], y[kept], strict=True)
    return "".join(f"{step}{a:.1f} {b:.1f}" for step, a, b in steps)


def _reference(mark: marks.Reference, across: Axis, up: Axis) -> str:
    ends = np.array([across.low, across.high])
    x, y = np.array([0.0, 1.0]), up.shares(10**ends if across.log else ends)
    if mark.x is not None:
        x, y = across.shares([mark.x, mark.x]), x
    elif mark.y is not None:
        y = up.shares([mark.y, mark.y])
    return _polyline(SIDE * x, SIDE * (1 - y))


def _points(x: Array, y: Array, colour: str, marker: str, size: float) -> Markup:
    spots = np.column_stack([x, y])[np.isfinite(x + y)] * 100 / SIDE
    if len(spots) > MOST_POINTS:
        spots = np.random.default_rng(0).choice(spots, MOST_POINTS, replace=False)
    radius = size * {"triangle": 1.15, "diamond": 1.3, "square": 0.9}.get(marker, 1)
    point = f'<circle cx="{{:.1f}}%" cy="{{:.1f}}%" r="{radius:g}"/>'
    if marker in OUTLINES:
        outline = OUTLINES[marker].format(r=f"{radius:g}", d=f"{2 * radius:g}")
        point = f'<svg x="{{:.1f}}%" y="{{:.1f}}%" overflow="visible"><path d="{outline}"/></svg>'
    points = [Markup("".join(point.format(*spot) for spot in spots))]
    if marker in ("cross", "plus", "ring"):
        width = 1.3 if marker == "ring" else max(size / 2.5, 1.3)
        return element("g", points, fill="none", stroke=colour, stroke_width=width)
    opacity = np.interp(len(spots), [20, 900], [0.9, 0.35])
    return element("g", points, fill=colour, fill_opacity=f"{opacity:.2f}")


def _columns(x: Array, y: Array, foot: float, colour: str) -> Markup:
    gaps = np.diff(np.unique(x[np.isfinite(x)]))
    width = 0.88 * gaps.min() if len(gaps) else SIDE / 10
    tops = np.column_stack([x - width / 2, y])[np.isfinite(x + y)]
    steps = "".join(f"M{a:.1f} {foot:.1f}V{b:.1f}h{width:.1f}V{foot:.1f}z" for a, b in tops)
    return _path(steps, fill=colour, opacity=0.8)


def _regions(x: Array, y: Array, classes: Array) -> Markup:
    """Each run of one class along a grid row is one rectangle."""
    left, top = (np.r_[v[0], (v[1:] + v[:-1]) / 2, v[-1]].round(1) for v in (x, y))
    paths: dict[int, list[str]] = {}
    for i, row in enumerate(classes):
        for start, end in pairwise([0, *(np.flatnonzero(np.diff(row)) + 1), len(row)]):
            box = f"M{left[start]} {top[i]}H{left[end]}V{top[i + 1]}H{left[start]}z"
            paths.setdefault(int(row[start]), []).append(box)
    return Markup().join(
        _path("".join(boxes), fill=paint(position), opacity=0.16)
        for position, boxes in paths.items()
    )
