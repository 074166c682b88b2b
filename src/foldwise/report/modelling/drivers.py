"""The section on what drives the model: the columns and words that it leans on, and which way."""

from dataclasses import replace

import numpy as np

from foldwise.core.metrics import metric_named
from foldwise.core.wording import percent
from foldwise.report.analysis.coefficients import Coefficients, coefficients
from foldwise.report.analysis.effects import Effect, column_effects
from foldwise.report.analysis.words import TellingWords, telling_words
from foldwise.report.blocks import Block, Details, Figures, Heading, Note, Section
from foldwise.report.charts.axes import extent
from foldwise.report.charts.marks import Bars, Chart, Figure, HeatMap, Line
from foldwise.report.modelling.common import (
    MOST_TABLE_ROWS,
    columns_by_importance,
    level_names,
    long_table,
)
from foldwise.result import Modelled
from foldwise.runtime.model import SupervisedModel

MOST_BARS = 15
MOST_CLASSES = 5
MOST_WORDS, WORD_LISTS_IN_VIEW, MOST_WORD_LISTS = 8, 4, 24


def drivers_section(modelled: Modelled) -> Section:
    model, importance = modelled.model, modelled.evaluation.importance
    names, total = list(importance)[:MOST_BARS], len(model.columns)
    notes = [f"The leading {len(names)} of {total:,} columns."] if len(names) < total else []
    if len(importance) < total:
        notes.append(f"The {len(importance)} likeliest were measured.")
    blocks: list[Block] = [
        "Shuffling a column shows how much the model leans on it. Columns that say the same thing "
        "share the credit, and none of this proves a cause.",
        Bars(
            "Permutation importance, on the hold-out",
            names,
            [importance[name] for name in names],
            f"{metric_named(None, model.task).title} added by shuffling the column",
            note=" ".join(notes),
        ),
    ]
    leading = [c for c in columns_by_importance(modelled) if importance.get(c.name, 0) > 0]
    if effects := column_effects(model, modelled.dataset.holdout.table, leading):
        blocks += [
            Heading("The effect of the leading columns"),
            "The mean prediction when one column is set to each value and the rest stay as they "
            "are.",
            Figures(_on_one_scale([_effect(effect, model) for effect in effects])),
        ]
    blocks += _words(modelled)
    if linear := coefficients(model):
        blocks += [Heading("Coefficients"), *_coefficients(linear, model)]
    return Section("What drives it", blocks)


def _on_one_scale(figures: list[Figure]) -> list[Figure]:
    """So that a small effect looks small."""
    lines = [m.y for f in figures if isinstance(f, Chart) for m in f.marks if isinstance(m, Line)]
    reach = extent(np.concatenate([[], *lines]))
    return [replace(f, y_range=reach) if isinstance(f, Chart) else f for f in figures]


def _effect(effect: Effect, model: SupervisedModel) -> Figure:
    spec, means = effect.column, effect.means
    if model.task == "multiclass":
        shown = np.sort(np.argsort(-np.ptp(means, axis=0), kind="stable")[:MOST_CLASSES])
        series, label = {model.classes[c]: means[:, c] for c in shown}, "probability"
    elif model.positive is not None:
        series = {"": means[:, model.positive]}
        label = f"probability of '{model.classes[model.positive]}'"
    else:
        series, label = {"": means[:, 0]}, f"predicted {model.target.name}"
    if spec.type in ("number", "datetime"):
        lines = [Line(effect.values, y, name, dots=True) for name, y in series.items()]
        return Chart(spec.name, spec.name, label, lines)
    levels = level_names(effect.values, spec)
    if "" in series:
        order = np.argsort(-series[""], kind="stable")
        return Bars(spec.name, [levels[i] for i in order], series[""][order], label)
    shares = np.column_stack(list(series.values()))
    return HeatMap(spec.name, levels, list(series), shares, x_label="probability of each class")


def _words(modelled: Modelled) -> list[Block]:
    found = telling_words(modelled.model, modelled.dataset.training.rows.table, MOST_WORDS)
    importance = modelled.evaluation.importance
    found.sort(key=lambda words: -importance.get(words.column, 0))
    figures = [_word_bars(words) for words in found if words.raising or words.lowering]
    if not figures:
        return []
    blocks: list[Block] = [
        Heading("The telling words"),
        "The words that most raise (blue) and lower (orange) the score that the model gives a "
        "text. Compare the bars within one list only.",
        Figures(figures[:WORD_LISTS_IN_VIEW]),
    ]
    rest = figures[WORD_LISTS_IN_VIEW:MOST_WORD_LISTS]
    return [*blocks, Details(f"{len(rest)} more", [Figures(rest)])] if rest else blocks


def _word_bars(telling: TellingWords) -> Bars:
    words = [*telling.raising, *reversed(telling.lowering)]
    title = f"Words in {telling.column}: {telling.outcome}"
    return Bars(title, [word.text for word in words], [word.effect for word in words])


def _coefficients(linear: Coefficients, model: SupervisedModel) -> list[Block]:
    if model.task == "multiclass":
        moved, outputs = "each class's score (a log of odds)", model.classes[:8]
    elif model.positive is not None:
        moved, outputs = f"the log odds of '{model.classes[model.positive]}'", ["Coefficient"]
    else:
        moved = f"the logarithm of {model.target.name}" if linear.logged else model.target.name
        moved += f" per {model.blend.exposure}" if model.blend.exposure else ""
        outputs = ["Coefficient"]
    whose = f"The {linear.family} model"
    if linear.weight < 0.999:
        whose += f", which is {percent(linear.weight)} of the blend,"
    used = np.flatnonzero(linear.values.any(axis=1))
    header, names = ["Term", *outputs], {spec.name for spec in model.columns}
    rows = [[linear.terms[j], *linear.values[j, : len(outputs)]] for j in used[:MOST_TABLE_ROWS]]
    if model.task == "binary":
        header.append("Odds are multiplied by")
        rows = [[term, value, np.exp(min(float(value), 700))] for term, value in rows]
    intercept = ["(intercept)", *linear.intercept[: len(outputs)], ""][: len(header)]
    notes = ["The strongest terms come first. A blank number counts as its column's median."]
    if any(term not in names and term.rpartition(" (")[0] in names for term in linear.terms):
        notes.append(
            "Brackets name a measure that was made from a column, such as the share of a class "
            "among the training rows with the same value. Read its sign, not its size."
        )
    if unused := len(linear.terms) - len(used):
        notes.append(f"Terms with a coefficient of zero are not listed: {unused:,}.")
    if linear.fits > 1:
        notes.append(f"Each figure is the mean over the model's {linear.fits} fits.")
    if len(outputs) < linear.values.shape[1]:
        notes.append(f"The first {len(outputs)} classes are shown.")
    return [
        f"{whose} adds this much to {moved} for each unit of a term, in your own units.",
        *long_table(header, [intercept, *rows], 12, total=len(used) + 1),
        Note(" ".join(notes)),
    ]
