"""The errors of a regression, and how its prediction intervals hold."""

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.wording import number, percent
from foldwise.report.analysis.curves import binned_shares
from foldwise.report.blocks import Block, Figures, Heading, Tile, Tiles
from foldwise.report.charts.marks import Chart, Columns, Mark, Points, Reference
from foldwise.report.modelling.common import shares_marks
from foldwise.result import Modelled
from foldwise.steps.training.decisions.significance import spread_sample

MOST_POINTS = 1_200


def value_errors(modelled: Modelled) -> list[Block]:
    holdout, predicted = modelled.dataset.holdout, modelled.evaluation.predictions
    decision, name = modelled.model.decision, modelled.model.target.name
    y, residuals = holdout.y, holdout.y - predicted
    low, high = decision.interval(predicted, holdout.table)
    covered = (low <= y) & (y <= high)
    # The worst rows are always drawn, as a sample would hide just those.
    shown = np.union1d(spread_sample(len(y), MOST_POINTS), np.argsort(np.abs(residuals))[-10:])
    inside, outside = shown[covered[shown]], shown[~covered[shown]]
    sampled = f"{len(shown):,} of the rows, with the ten worst." if len(shown) < len(y) else ""

    def scatter(values: Array) -> list[Points]:
        return [
            Points(predicted[inside], values[inside], "within its interval"),
            Points(predicted[outside], values[outside], "outside", marker="triangle"),
        ]

    half, most = np.quantile(np.abs(residuals), [0.5, 0.9])
    narrow, usual, wide = np.quantile(high - low, [0.1, 0.5, 0.9])
    coverage = [
        Reference(y=decision.coverage, label="aim"),
        *shares_marks(binned_shares(predicted, covered), "covered"),
    ]
    return [
        f"Half of the hold-out rows are predicted to within {number(half, 3)}, and nine in ten "
        f"to within {number(most, 3)}.",
        Figures(
            [
                Chart(
                    "Predicted against actual",
                    "predicted",
                    f"actual {name}",
                    [Reference(), *scatter(y)],
                    note=sampled,
                ),
                Chart(
                    "Residuals",
                    "predicted",
                    "actual less predicted",
                    [Reference(y=0), *scatter(residuals)],
                    note="A curve or a slope here is a pattern that the model has missed.",
                ),
            ]
        ),
        Heading("Prediction intervals"),
        " ".join(decision.summary),
        Tiles(
            [
                Tile(
                    "Coverage", percent(covered.mean()), f"the aim is {percent(decision.coverage)}"
                ),
                Tile(
                    "Median width", usual, f"most are {number(narrow, 3)} to {number(wide, 3)} wide"
                ),
                Tile(
                    "Outside",
                    int((~covered).sum()),
                    f"{(y < low).sum():,} below and {(y > high).sum():,} above",
                ),
            ]
        ),
        Figures(
            [
                Chart("Coverage by predicted value", "predicted", "share covered", coverage),
                _histogram(residuals),
            ]
        ),
    ]


def _histogram(residuals: Array) -> Chart:
    reach = float(np.quantile(np.abs(residuals), 0.99)) or 1.0
    bins = 2 * int(np.clip(np.sqrt(len(residuals)) / 2, 3, 15)) + 1
    counts, edges = np.histogram(residuals.clip(-reach, reach), bins, (-reach, reach))
    marks: list[Mark] = [Columns((edges[1:] + edges[:-1]) / 2, counts), Reference(x=0)]
    note = "The outermost bars also hold the rows beyond them."
    return Chart("Sizes of the errors", "actual less predicted", "rows", marks, note=note)
