"""The errors of a regression, and how its prediction intervals and its totals hold."""

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.wording import number, percent
from foldwise.report.analysis.curves import binned_shares
from foldwise.report.blocks import Block, Details, Figures, Heading, Table, Tile, Tiles
from foldwise.report.charts.marks import Band, Chart, Columns, Line, Mark, Points, Reference
from foldwise.report.modelling.common import shares_marks, span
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
        *_totals(modelled),
    ]


def _totals(modelled: Modelled) -> list[Block]:
    whole, deciles = modelled.evaluation.total, modelled.evaluation.totals
    if whole is None or not deciles:
        return []
    actual, low, high, predicted = np.array(
        [[t.actual.value, t.actual.low, t.actual.high, t.predicted] for t in [*deciles, whole]]
    ).T
    within = (low <= predicted) & (predicted <= high)
    x, name = np.arange(1, len(deciles) + 1), modelled.model.target.name
    marks = [
        Band(x, low[:-1], "95% interval", 0, y_end=high[:-1]),
        Line(x, actual[:-1], "actual", 0, dots=True),
        Line(x, predicted[:-1], "predicted", 1, dots=True),
    ]
    ranked = "rate" if modelled.dataset.training.options.exposure else "value"
    rows = [
        [str(decile), t.rows, t.predicted, t.actual.value, span(t.actual)]
        for decile, t in zip([*x, "all"], [*deciles, whole], strict=True)
    ]
    header = ["Decile", "Rows", "Predicted", "Actual", "95% interval"]
    return [
        Heading("Do the totals add up?"),
        f"The predictions for the hold-out sum to {number(whole.predicted)}, and the actual "
        f"values to {number(whole.actual.value)}: a gap that is "
        f"{'within' if within[-1] else 'beyond'} chance. It is within chance in "
        f"{within[:-1].sum()} of the {len(deciles)} deciles.",
        Chart("Totals by decile", f"decile of the predicted {ranked}", f"total {name}", marks),
        Details("The totals in figures", [Table(header, rows, [len(deciles)], range(1, 5))]),
    ]


def _histogram(residuals: Array) -> Chart:
    reach = float(np.quantile(np.abs(residuals), 0.99)) or 1.0
    bins = 2 * int(np.clip(np.sqrt(len(residuals)) / 2, 3, 15)) + 1
    counts, edges = np.histogram(residuals.clip(-reach, reach), bins, (-reach, reach))
    marks: list[Mark] = [Columns((edges[1:] + edges[:-1]) / 2, counts), Reference(x=0)]
    note = "The outermost bars also hold the rows beyond them."
    return Chart("Sizes of the errors", "actual less predicted", "rows", marks, note=note)
