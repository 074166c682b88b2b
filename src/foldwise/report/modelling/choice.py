"""The section on the choice of model: the leaderboard, validation curves and the learning curve."""

from numbers import Real
from typing import Any

import numpy as np

from foldwise.core.metrics import Metric
from foldwise.core.wording import as_text, number, percent, shortened
from foldwise.report.analysis.coefficients import linear_share
from foldwise.report.analysis.learning import LearningCurve, learning_curve
from foldwise.report.blocks import Block, Details, Figures, Heading, Note, Section, Table
from foldwise.report.charts.marks import Chart, Line, Mark, Reference
from foldwise.report.modelling.common import columns_by_importance, direction
from foldwise.result import Modelled
from foldwise.steps.selection.leaderboard import BLEND, Entry, Leaderboard

CURVES_IN_VIEW, MOST_CURVES = 6, 24
# A doubling of the rows that takes less than this off the loss is not worth collecting.
GAIN_WORTH_HAVING = 0.01


def choice_section(modelled: Modelled) -> Section:
    board, training = modelled.leaderboard, modelled.dataset.training
    metric = training.metric
    scored = {entry.name: entry.score for entry in board.entries if entry.status == "scored"}
    blocks: list[Block] = [
        f"Each family was scored by {len(training.folds)}-fold cross-validation (CV) on the "
        f"training rows alone, by {direction(metric)}.",
        why_chosen(scored, board.winner.name, len(board.weights)),
        _leaderboard(board),
    ]
    if any(entry.status == "dropped" for entry in board.entries):
        blocks.append(
            Note("A score in brackets is of one fold only: do not compare it with the rest.")
        )
    if board.left_out:
        left_out = Table(["Family", "Why"], list(board.left_out.items()))
        blocks.append(Details(f"Families not tried: {len(board.left_out)}", [left_out]))
    chosen_first = sorted(board.entries, key=lambda entry: entry.name not in board.weights)
    if curves := [c for entry in chosen_first if (c := _validation_curve(entry, metric))]:
        blocks += [
            Heading("Validation curves"),
            "Where both scores are poor, the model is too rigid. Where the training score keeps "
            "improving and the CV score turns back, it has begun to learn noise.",
            Note(
                "A curve has the plain scores of each setting, as a mean over the folds. The "
                "table's score can differ: it pools the folds, each with a setting and a "
                "calibration that were chosen on the others, so that no choice flatters it."
            ),
            Figures(curves[:CURVES_IN_VIEW], columns=min(len(curves), 3)),
        ]
    if rest := curves[CURVES_IN_VIEW:MOST_CURVES]:
        blocks.append(Details(f"{len(rest)} more", [Figures(rest, columns=3)]))
    if modelled.dataset.history:
        return Section("Model choice", blocks)
    names = [spec.name for spec in columns_by_importance(modelled)]
    curve = learning_curve(training, names, linear=linear_share(modelled.model) > 0.5)
    return Section("Model choice", [*blocks, Heading("Would more rows help?"), *_learning(curve)])


def why_chosen(scores: dict[str, float | None], winner: str, families: int) -> str:
    """`scores` are the CV scores, best first, and `families` counts those in the winner."""
    names = list(scores)
    ahead = names.index(winner)
    chosen = f"A blend of {families} families" if winner == BLEND else f"The family {winner}"
    if len(names) == 1:
        return f"{chosen} is chosen, as the only one with a score."
    other = names[0 if ahead else 1]
    beside = f"{number(scores[winner])} against {number(scores[other])} for {other}"
    if not ahead:
        return f"{chosen} is chosen, for the best score: {beside}."
    why = "--simple asks for the simplest model near the best"
    if winner == BLEND:
        why = "the best of many single scores is partly luck, and a blend is steadier"
    return (
        f"{chosen} is chosen, though it is in place {ahead + 1}: {beside}. That gap is within "
        f"noise; {why}."
    )


def _leaderboard(board: Leaderboard) -> Table:
    rows = [
        [
            entry.name,
            f"({number(entry.score)})" if entry.status == "dropped" else entry.score,
            None if entry.spread is None else f"± {number(entry.spread, 2)}",
            entry.train_score,
            percent(board.weights[entry.name]) if entry.name in board.weights else "",
            f"{entry.seconds:.1f}",
            _remarks(entry),
        ]
        for entry in board.entries
    ]
    header = ["Model", "CV", "Spread", "Training", "Weight", "Seconds", "Settings"]
    chosen = [i for i, entry in enumerate(board.entries) if entry.name == board.winner.name]
    return Table(header, rows, chosen, right=range(1, 6))


def _remarks(entry: Entry) -> str:
    settings = ", ".join(f"{name} {as_text(value)}" for name, value in entry.settings.items())
    if entry.status == "scored":
        return shortened("" if entry.name == BLEND else settings or entry.note, 160)
    return shortened(f"{entry.status}: {entry.note}", 400)


def _validation_curve(entry: Entry, metric: Metric) -> Chart | None:
    """The scores along the family's path, with its other settings as chosen."""
    path = entry.path
    if path is None or entry.status != "scored":
        return None

    def others(settings: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in settings.items() if name != path}

    trials = [
        trial
        for trial in entry.trials
        if trial.score is not None
        and isinstance(trial.settings.get(path), Real)
        and others(trial.settings).items() <= entry.settings.items()
    ]
    if len(trials) < 3:
        return None
    trials.sort(key=lambda trial: trial.settings[path])
    x = np.array([trial.settings[path] for trial in trials], dtype=float)
    cv = np.array([trial.score for trial in trials], dtype=float)
    train = np.array([trial.train_score for trial in trials], dtype=float)
    marks: list[Mark] = [Line(x, cv, "CV", dots=len(x) < 13)]
    if np.isfinite(train).any():
        marks.append(Line(x, train, "training", dots=len(x) < 13))
    if isinstance(entry.settings.get(path), Real):
        marks.append(Reference(x=entry.settings[path], label="chosen"))
    here = cv[x == entry.settings.get(path)]
    return Chart(
        entry.name,
        path,
        metric.title,
        marks,
        log_x=bool(x[0] > 0 and x[-1] >= 20 * x[0]),
        log_y=bool(cv.min() > 0 and cv.max() > 30 * cv.min()),
        note=f"{number(here[0])} here; {number(entry.score)} in the table." if len(here) else "",
    )


def _learning(curve: LearningCurve | None) -> list[Block]:
    if curve is None:
        return ["Yes. There are too few rows even to draw a learning curve."]
    step = f"from {curve.sizes[-2]:,} to {curve.sizes[-1]:,} rows"
    change = f"{'lowered' if curve.gain >= 0 else 'raised'} the {curve.metric.title}"
    seen = f"Going {step} {change} by {percent(abs(curve.gain))}"
    if curve.gain < GAIN_WORTH_HAVING:
        answer = f"Probably not much. {seen}. New columns are the better bet."
    elif not curve.clear:
        answer = f"It is hard to tell. {seen}, which could be chance."
    elif curve.reaches_all_rows:
        answer = f"Probably yes. {seen}, and the curve has not levelled off."
    else:
        answer = (
            f"Perhaps. {seen}, but the model had far more rows than this curve reaches, and "
            "each doubling gains less than the last."
        )
    marks = [
        Line(curve.sizes, curve.cv, "CV", dots=True),
        Line(curve.sizes, curve.train, "training", dots=True),
    ]
    note = f"It is drawn with {curve.model}, for speed: read its slope, not its height."
    title = curve.metric.title
    return [answer, Chart("Learning curve", "rows fitted", title, marks, log_x=True, note=note)]
