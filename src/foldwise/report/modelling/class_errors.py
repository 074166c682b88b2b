"""The errors of a classifier: confusion, ranking, calibration, gains and the threshold."""

import numpy as np

from foldwise.core.arrays import Array
from foldwise.core.metrics.cost import error_cost
from foldwise.core.shell import command
from foldwise.core.wording import percent
from foldwise.report.analysis.curves import Ranking, binned_shares, gains
from foldwise.report.blocks import Block, Figures, Heading, Note, Table
from foldwise.report.charts.marks import Chart, Figure, HeatMap, Line, Mark, Points, Reference
from foldwise.report.modelling.common import long_table, shares_marks
from foldwise.result import Modelled
from foldwise.runtime.decision import USUAL_THRESHOLD
from foldwise.steps.training.decisions.thresholds import Scored

UNIT = (-0.02, 1.02)
MOST_CONFUSED_CLASSES = 12
MOST_CURVES = 6


def class_errors(modelled: Modelled) -> list[Block]:
    model, evaluation, y = modelled.model, modelled.evaluation, modelled.dataset.holdout.y
    probabilities, confusion = evaluation.predictions, np.array(evaluation.confusion)
    names, positive = model.classes, model.positive
    commonest = np.argsort(-confusion.sum(axis=1), kind="stable")[:MOST_CURVES]
    drawn = sorted(commonest) if positive is None else [positive]
    rankings = {names[c]: Ranking.of(y == c, probabilities[:, c]) for c in drawn}
    rankings = {name: ranking for name, ranking in rankings.items() if ranking.has_both_classes}

    figures: list[Figure] = [_confusion(confusion, names), _calibration(y, probabilities, positive)]
    if rankings:
        figures += _ranking_curves(rankings, confusion, positive)
    # A large confusion matrix needs a row to itself.
    alone = figures[: len(names) > MOST_CURVES]
    blocks: list[Block] = [_in_words(confusion, names, positive), *alone]
    blocks.append(Figures(figures[len(alone) :]))
    if positive is None:
        return [*blocks, *model.decision.summary, *_by_class(modelled, confusion)]
    for name, ranking in rankings.items():
        blocks += _gains(ranking, name)
    return blocks + _threshold(modelled)


def _in_words(confusion: Array, names: list[str], positive: int | None) -> str:
    right = f"The model gives {np.trace(confusion):,} of {confusion.sum():,} rows the right class."
    if positive is not None:
        other = 1 - positive
        return (
            f"{right} Of the {confusion[positive].sum():,} that are '{names[positive]}', it finds "
            f"{confusion[positive, positive]:,} and misses {confusion[positive, other]:,}. "
            f"False alarms: {confusion[other, positive]:,}."
        )
    wrong = confusion - np.diag(np.diag(confusion))
    true, named = np.unravel_index(wrong.argmax(), wrong.shape)
    if not wrong.any():
        return right
    return (
        f"{right} Its commonest mistake is to take '{names[true]}' for '{names[named]}': "
        f"{wrong.max():,} of {wrong.sum():,}."
    )


def _confusion(confusion: Array, names: list[str]) -> HeatMap:
    mistakes = confusion.sum(axis=0) + confusion.sum(axis=1) - 2 * np.diag(confusion)
    kept = np.sort(np.argsort(-mistakes, kind="stable")[:MOST_CONFUSED_CLASSES])
    shares = confusion / np.maximum(confusion.sum(axis=1, keepdims=True), 1)
    signs = 2 * np.eye(len(names)) - 1
    cut = f" Only the {len(kept)} most confused classes." if len(kept) < len(names) else ""
    return HeatMap(
        "Confusion matrix",
        [names[c] for c in kept],
        [names[c] for c in kept],
        confusion[np.ix_(kept, kept)],
        x_label="predicted",
        y_label="actual",
        shades=(signs * shares)[np.ix_(kept, kept)],
        note=f"A row for each actual class. Blue is right and orange wrong.{cut}",
    )


def _calibration(y: Array, probabilities: Array, positive: int | None) -> Chart:
    named = probabilities.argmax(axis=1) if positive is None else np.full(len(y), positive)
    shares = binned_shares(probabilities[np.arange(len(y)), named], y == named)
    # A rare class has only small probabilities, which a full axis would squeeze into a corner.
    top = min(1.0, 1.1 * max(shares.x.max(), shares.high.max()))
    reach = (UNIT[0] * top, UNIT[1] * top)
    return Chart(
        "Calibration",
        "probability of the likeliest class" if positive is None else "probability given",
        "share that came true",
        [Reference(label="perfect"), *shares_marks(shares, "observed")],
        x_range=reach,
        y_range=reach,
        note="On the dashed line, a probability can be taken at its word.",
    )


def _ranking_curves(
    rankings: dict[str, Ranking], confusion: Array, positive: int | None
) -> list[Chart]:
    roc: list[Mark] = [Reference(label="" if positive is None else "chance")]
    precision: list[Mark] = []
    for name, whole in rankings.items():
        ranking, label = whole.thinned(), name if positive is None else ""
        roc.append(Line(np.r_[0, ranking.false_alarms], np.r_[0, ranking.recall], label))
        precision.append(Line(ranking.recall, ranking.precision, label))
    notes = ["Each class against the rest."] * 2
    if positive is not None:
        other, flagged = 1 - positive, confusion[:, positive]
        alarms, recall = (flagged / confusion.sum(axis=1))[[other, positive]]
        chance = confusion[positive].sum() / confusion.sum()
        precision.append(Reference(y=chance, label="chance"))
        roc.append(Points([alarms], [recall], "at the threshold", size=5))
        if flagged.any():
            right = flagged[positive] / flagged.sum()
            precision.append(Points([recall], [right], "at the threshold", size=5))
        notes = ["The nearer the top left, the better.", "The nearer the top right, the better."]
    elif len(confusion) > MOST_CURVES:
        notes = [f"The {len(rankings)} commonest classes, each against the rest."] * 2
    return [
        Chart(title, x, y, marks, x_range=UNIT, y_range=UNIT, note=note)
        for title, x, y, marks, note in (
            ("ROC curve", "false positive rate", "recall", roc, notes[0]),
            ("Precision-recall curve", "recall", "precision", precision, notes[1]),
        )
    ]


def _gains(ranking: Ranking, name: str) -> list[Block]:
    if not (found := gains(ranking)):
        return []
    lead = min(found, key=lambda gain: abs(gain.share - 0.1))
    rows = [
        [
            f"top {percent(gain.share)}",
            gain.rows,
            round(gain.hits),
            percent(gain.caught),
            percent(gain.hits / gain.rows),
            f"{gain.lift:.1f}×",
        ]
        for gain in found
    ]
    header = ["Ranked", "Rows", "Cases", "Share of all cases", "Precision", "Lift"]
    return [
        Heading("Gains: if you can act on only some rows"),
        f"The top {percent(lead.share)} catches {percent(lead.caught)} of the rows that are "
        f"'{name}', {lead.lift:.1f} times as many as a pick at random.",
        Table(header, rows, [found.index(lead)], range(1, 6)),
    ]


def _threshold(modelled: Modelled) -> list[Block]:
    decision, holdout = modelled.model.decision, modelled.dataset.holdout
    if decision.threshold is None:
        chosen = USUAL_THRESHOLD
        usual = (
            f"A row is given the likelier class, so the threshold is {USUAL_THRESHOLD}. To move "
            f"it, run again with {command('--require', 'recall>=0.9')}, or with --cost-fp and "
            "--cost-fn."
        )
        sentences = [*decision.summary, usual]
    else:
        chosen, sentences = decision.threshold, decision.summary
    positive = modelled.model.positive
    probability = modelled.evaluation.predictions[:, positive]
    scored = Scored(probability, holdout.y == positive, holdout.units, holdout.weight)
    problem = modelled.dataset.problem
    thresholds = sorted({0.1, 0.3, USUAL_THRESHOLD, 0.7, 0.9, chosen})
    shares = ("recall", "precision", "f1", "false_positives", "false_negatives")
    rows = []
    for threshold in thresholds:
        scores = scored.scores_at(threshold, error_cost(problem.cost_fp, problem.cost_fn))
        cost = [scores["cost"]] if "cost" in scores else []
        rows.append([f"{threshold:.3g}", *(percent(scores[name]) for name in shares), *cost])
    header = ["Threshold", "Recall", "Precision", "F1", "False alarms", "Misses", "Cost of a row"]
    return [
        Heading("The threshold"),
        " ".join(sentences),
        Table(header[: len(rows[0])], rows, [thresholds.index(chosen)], range(1, 7)),
        Note(
            "On the hold-out, which had no part in the choice. False alarms and misses are shares "
            "of all its rows."
        ),
    ]


def _by_class(modelled: Modelled, confusion: Array) -> list[Block]:
    y, probabilities = modelled.dataset.holdout.y, modelled.evaluation.predictions
    hits, true, named = np.diag(confusion), confusion.sum(axis=1), confusion.sum(axis=0)
    top = max(round(len(y) / 10), 1)
    rows = []
    for c in sorted(np.flatnonzero(true), key=lambda c: hits[c] / true[c]):
        # Only the rows at or above the cut need ranking, which matters with many classes.
        leading = probabilities[:, c] >= np.partition(probabilities[:, c], -top)[-top]
        caught = Ranking.of(y[leading] == c, probabilities[leading, c]).hits_among(top)
        precision = hits[c] / named[c] if named[c] else None
        shares = (hits[c] / true[c], precision, caught / true[c])
        rows.append([modelled.model.classes[c], int(true[c]), *map(percent, shares)])
    header = ["Class", "Rows", "Recall", "Precision", "Caught in its top 10%"]
    return [Heading("Class by class, weakest first"), *long_table(header, rows, 12, range(1, 5))]
