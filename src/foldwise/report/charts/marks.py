"""Figures, and the marks in them, as plain data.

A colour is a position in the palette, or "grey", "black" or "red". A mark without one takes the
next in turn. Marks with a label are listed in the legend.
"""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

Colour = int | Literal["grey", "black", "red"]
Marker = Literal["circle", "square", "triangle", "diamond", "cross", "plus", "ring"]
GROUP_MARKERS: tuple[Marker, ...] = ("circle", "triangle", "square", "diamond")


@dataclass(frozen=True)
class Series:
    x: ArrayLike
    y: ArrayLike
    label: str = ""
    colour: Colour | None = None


@dataclass(frozen=True, kw_only=True)
class Line(Series):
    """It breaks at NaN. With `dots`, each point is marked too."""

    dashed: bool = False
    dots: bool = False
    width: float = 2.0


@dataclass(frozen=True, kw_only=True)
class Points(Series):
    """`size` is a radius in pixels. Of very many points, a sample is drawn."""

    marker: Marker = "circle"
    size: float = 3.0


@dataclass(frozen=True)
class Columns(Series):
    """Upright bars from zero, as in a histogram."""


@dataclass(frozen=True, kw_only=True)
class Band(Series):
    """The area between `y` and `y_end`."""

    y_end: ArrayLike


@dataclass(frozen=True, kw_only=True)
class Contour(Series):
    """Where `values`, of shape (len(y), len(x)), crosses each of the `levels`."""

    values: ArrayLike
    levels: Sequence[float] = (0.0,)
    dashed: bool = False


@dataclass(frozen=True, kw_only=True)
class Regions(Series):
    """`classes`, of shape (len(y), len(x)), gives each grid point's position in the palette."""

    classes: ArrayLike


@dataclass(frozen=True, kw_only=True)
class Reference:
    """A dashed line right across the chart: at `x`, at `y`, or else the diagonal."""

    x: float | None = None
    y: float | None = None
    label: str = ""
    colour: Colour | None = "grey"


Mark = Series | Reference


@dataclass(frozen=True)
class Chart:
    """Marks on two axes. An axis holds numbers, or NumPy dates."""

    title: str
    x_label: str
    y_label: str
    marks: Sequence[Mark]
    _: KW_ONLY
    log_x: bool = False
    log_y: bool = False
    x_range: tuple[float, float] | None = None
    y_range: tuple[float, float] | None = None
    note: str = ""


@dataclass(frozen=True)
class Bars:
    """A level bar for each name. With `low` and `high`, a dot on its interval instead.

    Where any are `marked`, the others are grey.
    """

    title: str
    names: Sequence[str]
    values: ArrayLike
    label: str = ""
    _: KW_ONLY
    low: ArrayLike | None = None
    high: ArrayLike | None = None
    marked: Sequence[int] = ()
    note: str = ""


@dataclass(frozen=True)
class HeatMap:
    """A grid of numbers: blue above zero, orange below. `shades` colours it by other numbers."""

    title: str
    rows: Sequence[str]
    columns: Sequence[str]
    values: ArrayLike
    _: KW_ONLY
    x_label: str = ""
    y_label: str = ""
    shades: ArrayLike | None = None
    note: str = ""


Figure = Chart | Bars | HeatMap


def points_by_group(
    x: ArrayLike, y: ArrayLike, groups: ArrayLike, names: Sequence[str] = (), size: float = 3.0
) -> list[Points]:
    """Points for each group 0, 1, 2..., in the colour that `Regions` gives it and its own shape."""
    x, y, groups = np.asarray(x), np.asarray(y), np.asarray(groups, dtype=int)
    return [
        Points(
            x[groups == group],
            y[groups == group],
            names[group] if len(names) else "",
            group,
            marker=GROUP_MARKERS[group % len(GROUP_MARKERS)],
            size=size,
        )
        for group in np.unique(groups).tolist()
    ]
