"""The section on errors: how the model errs on the hold-out, and where."""

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics import metric_named
from foldwise.core.wording import number, percent
from foldwise.report.analysis.segments import worst_segments
from foldwise.report.blocks import Block, Heading, Note, Section, Table, Tag
from foldwise.report.modelling.class_errors import class_errors
from foldwise.report.modelling.common import capitalised, columns_by_importance
from foldwise.report.modelling.value_errors import value_errors
from foldwise.result import Modelled


def errors_section(modelled: Modelled) -> Section:
    errors = class_errors(modelled) if modelled.model.classes else value_errors(modelled)
    if weight := modelled.dataset.training.options.weight:
        errors.insert(
            1, Note(f"The plots count each row once. The scores are weighted by {weight}.")
        )
    return Section(
        "Errors", [*errors, Heading("The segments where it is worst"), *_segments(modelled)]
    )


def _segments(modelled: Modelled) -> list[Block]:
    holdout, evaluation = modelled.dataset.holdout, modelled.evaluation
    losses = metric_named(None, modelled.model.task).objective.row_losses(
        holdout.y, evaluation.predictions
    )
    columns = columns_by_importance(modelled)
    segments = worst_segments(holdout.table, columns, losses, holdout.units)
    if not segments:
        return ["No part of the hold-out is both large enough to judge and worse than the rest."]

    def scores(rows: Array | slice) -> list[object]:
        if evaluation.decided is not None:
            wrong = evaluation.decided[rows] != holdout.y[rows]
            return [losses[rows].mean(), percent(wrong.mean())]
        bias = (holdout.y[rows] - evaluation.predictions[rows]).mean()
        return [np.sqrt(losses[rows].mean()), f"{'+' if bias > 0 else ''}{number(bias, 3)}"]

    rows = [
        [
            f"{segment.column} {segment.condition}",
            len(segment.rows),
            percent(len(segment.rows) / len(holdout)),
            *scores(segment.rows),
            Tag("clearly worse", "warn") if segment.beyond_chance else Tag("may be chance"),
        ]
        for segment in segments
    ]
    rows.append(["The whole hold-out", len(holdout), "100%", *scores(slice(None)), ""])
    loss = capitalised(metric_named(None, modelled.model.task).title)
    second = "Wrong class" if modelled.model.classes else "Actual less predicted"
    return [
        Table(["Segment", "Rows", "Share", loss, second, ""], rows, [len(segments)], range(1, 5)),
        Note("Some segment is always worst. The last column allows for how many were looked at."),
    ]
