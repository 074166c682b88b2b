"""Drawing a classifier on two features."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.report import Chart, Contour, Regions, points_by_group
from foldwise.report.charts.marks import Colour, Mark

GRID = 100


class Plane:
    """Labelled points X (m, 2), and a `grid` of points that covers them."""

    def __init__(
        self, X: Array, y: Array, names: Sequence[str], axes: Sequence[str] = ("x₁", "x₂")
    ) -> None:
        self.X, self.y, self.names, self.axes = X, y, names, axes
        margin = 0.06 * np.ptp(X, axis=0)
        self.xs, self.ys = np.linspace(X.min(axis=0) - margin, X.max(axis=0) + margin, GRID).T
        self.grid = np.column_stack([along.ravel() for along in np.meshgrid(self.xs, self.ys)])

    def regions(self, predict: Callable[[Array], Array]) -> Regions:
        return Regions(self.xs, self.ys, classes=predict(self.grid).reshape(GRID, GRID))

    def contour(
        self, score: Callable[[Array], Array], colour: Colour = "black", **style: Any
    ) -> Contour:
        values = score(self.grid).reshape(GRID, GRID)
        return Contour(self.xs, self.ys, colour=colour, values=values, **style)

    def boundary(self, model: Any) -> list[Mark]:
        """The regions of a two-class model, and the line where its score is 0."""
        return [self.regions(model.predict), self.contour(model.decision_function)]

    def chart(self, title: str, *marks: Mark, note: str = "") -> Chart:
        """The points, over any regions and under all other marks."""
        under = [mark for mark in marks if isinstance(mark, Regions)]
        over = [mark for mark in marks if not isinstance(mark, Regions)]
        points = points_by_group(self.X[:, 0], self.X[:, 1], self.y, self.names)
        return Chart(
            title,
            self.axes[0],
            self.axes[1],
            [*under, *points, *over],
            x_range=(self.xs[0], self.xs[-1]),
            y_range=(self.ys[0], self.ys[-1]),
            note=note,
        )

    def agreement(self, ours: Any, theirs: Any) -> float:
        """The share of the grid on which two models predict alike."""
        return float(np.mean(ours.predict(self.grid) == theirs.predict(self.grid)))
