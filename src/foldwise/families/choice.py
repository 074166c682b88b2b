"""Size the families to a table, and leave out those that would be too slow on it."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.budget import Budget
from foldwise.core.errors import InputError, listed, unknown_name
from foldwise.core.model_options import ModelOptions
from foldwise.core.training import Training
from foldwise.families.catalogue import FAMILIES
from foldwise.families.family import Candidate, Family
from foldwise.families.forecasting import FORECASTING_FAMILIES
from foldwise.families.own import check_positions, own_family
from foldwise.families.suitability import is_in_portfolio, is_monotone, shape_of, why_unsuited
from foldwise.runtime.features import Encoder

# Reference seconds of one core for the whole search, by the number of training rows.
WORK_BY_ROWS = {200: 10.0, 1_000: 24.0, 4_000: 42.0, 30_000: 70.0, 100_000: 100.0, 800_000: 200.0}
MOST_MATRIX_BYTES = 210e6
ROWS_FOR_WIDTH = 5000
# A default family may learn from a sample of a large table, if the sample is at least this large.
FAIR_SAMPLE = 30_000
# A table lacks these encoders unless it has what they read.
NEEDED_COLUMNS = {
    "text": "a column of text",
    "generated": "several columns",
    "smooth_generated": "several columns",
}


@dataclass(frozen=True)
class Choice:
    """`work` bounds the search, in reference seconds. `widths` are those of the encoders."""

    candidates: list[Candidate]
    left_out: dict[str, str]
    work: float
    encoders: dict[str, Encoder]
    widths: dict[str, int]
    budget: Budget | None = None


def named_families(options: ModelOptions) -> list[Family]:
    """The families of `--models`, or the default portfolio."""
    catalogue = FORECASTING_FAMILIES if options.horizon else FAMILIES
    if not options.models:
        return [family for family in catalogue.values() if family.by_default]
    families: dict[str, Family] = {}
    for model in options.models:
        family = replace(_family(model, catalogue), after=None)
        if family.name in families and not isinstance(model, str):
            family = replace(family, name=f"{family.name}_{len(families) + 1}")
        families[family.name] = family
    return list(families.values())


def _family(model: Any, catalogue: dict[str, Family]) -> Family:
    if isinstance(model, Family):
        return model
    if isinstance(model, str):
        known = catalogue.get(model) or catalogue.get(model.casefold())
        if known is None:
            raise unknown_name("model", model, catalogue)
        return known
    if isinstance(model, type) or not hasattr(model, "fit") or not hasattr(model, "get_params"):
        raise InputError(
            f"{model!r:.80} is neither a family's name nor a scikit-learn estimator.",
            "Give names, estimators such as Ridge(), or foldwise.families.own_family(...).",
        )
    return own_family(model)


def fitting_families(training: Training) -> tuple[list[Family], dict[str, str]]:
    """The families that suit the problem, and why each other one that was wanted does not."""
    if is_monotone(training) and len(training.target.classes) > 2:
        raise InputError(
            "--increasing and --decreasing need a number or two classes to move, and "
            f"'{training.target.name}' has {len(training.target.classes)} classes.",
            "Leave them out, or give --task regression if the classes are numbers in order.",
        )
    wanted = named_families(training.options)
    if not training.options.models:
        wanted = [family for family in wanted if is_in_portfolio(family, training)]
    unfit = {f.name: why for f in wanted if (why := why_unsuited(f, training))}
    if len(unfit) == len(wanted):
        fitting = [name for name, f in FAMILIES.items() if not why_unsuited(f, training)]
        raise InputError(
            "No model can run: " + "; ".join(f"{n} ({why})" for n, why in unfit.items()) + ".",
            f"Choose --models from {listed(fitting, 30)}, or set --task.",
        )
    return [family for family in wanted if family.name not in unfit], unfit


def choose_candidates(training: Training, encoders: dict[str, Encoder]) -> Choice:
    """The families that suit the target, each sized to its share of the table's usual work."""
    families, choice = usual_plan(training, encoders)
    return with_candidates(choice, families, training)


def usual_plan(training: Training, encoders: dict[str, Encoder]) -> tuple[list[Family], Choice]:
    """The families to size, and a choice that has the usual work but no candidates yet."""
    families, left_out = fitting_families(training)
    if not training.options.models:
        families = [family for family in families if family.encoder in encoders]
    asked = {family.encoder for family in families} | {"linear"}
    widths = {name: _width(each, training) for name, each in encoders.items() if name in asked}
    work = _planned_work(training, max(widths.values()))
    return families, Choice([], left_out, work, encoders, widths)


def with_candidates(choice: Choice, families: list[Family], training: Training) -> Choice:
    """`choice` with each of `families` among its candidates, or among those left out."""
    is_named = bool(training.options.models)
    candidates, left_out = list(choice.candidates), dict(choice.left_out)
    for family in families:
        share = max(family.share, 1 / max(len(families), 2)) if is_named else family.share
        is_needed = is_named or family.essential > 0
        found = sized(replace(family, share=share), training, choice, is_needed)
        if isinstance(found, str):
            left_out[family.name] = found
        else:
            candidates.append(found)
    if not candidates:
        reasons = "; ".join(f"{name} ({why})" for name, why in left_out.items())
        raise InputError(f"No model can run: {reasons}.", "Name other families with --models.")
    return replace(choice, candidates=candidates, left_out=left_out)


def sized(family: Family, training: Training, choice: Choice, is_needed: bool) -> Candidate | str:
    """The family as a candidate within its share of the work, or the reason why it is not one."""
    if family.encoder in NEEDED_COLUMNS and family.encoder not in choice.encoders:
        return f"it needs {NEEDED_COLUMNS[family.encoder]}"
    if family.encoder not in choice.widths:
        raise unknown_name("encoder", family.encoder, choice.encoders)
    encoder, width = choice.encoders[family.encoder], choice.widths[family.encoder]
    encoder = replace(encoder, named=True) if family.named_columns else encoder
    check_positions(family, encoder, training)
    seconds = choice.work * family.share / min(len(training.folds), 5)
    shape = shape_of(training, width, seconds)
    rows = shape.rows

    def on(count: int) -> Candidate:
        fewer = replace(shape, rows=count)
        return Candidate(
            name=family.name,
            learner=family.build(fewer),
            encoder=encoder,
            shape=fewer,
            complexity=family.complexity,
            after=family.after,
            log_target=family.log_target,
            sampled=count < rows,
        )

    unbounded = on(rows)
    row_bytes = (4 if encoder.view == "trees" else 8) * width + 8 * unbounded.learner.built_width
    candidate = on(min(rows, max(500, int(MOST_MATRIX_BYTES / row_bytes))))
    whole = unbounded.seconds() * len(training.folds)
    # What the user named may take longer than a member of the portfolio, unless a budget binds.
    patience = 4 if training.options.models and choice.budget is None else 1.5
    limit = patience * seconds + encoder.seconds(0, width)
    while candidate.seconds() > limit and candidate.shape.rows > 500:
        candidate = on(int(candidate.shape.rows * 0.8))
    is_fair = candidate.shape.rows >= min(rows, FAIR_SAMPLE)
    if is_needed or (is_fair and candidate.seconds() <= limit):
        return candidate
    return f"too slow for {rows:,} rows of {width:,} encoded columns (about {whole:,.0f} s of work)"


def _planned_work(training: Training, width: int) -> float:
    rows = len(training.rows)
    sizes, seconds = np.log(list(WORK_BY_ROWS)), np.log(list(WORK_BY_ROWS.values()))
    # A very wide table is as much work as a longer one.
    effective = rows * max(1, width / 200)
    return float(np.exp(np.interp(np.log(effective), sizes, seconds)))


def _width(encoder: Encoder, training: Training) -> int:
    count = min(ROWS_FOR_WIDTH, max(200, 2_000_000 // len(training.features)))
    some = np.unique(np.linspace(0, len(training.rows) - 1, count).astype(int))
    return encoder.planned_width(training.columnar.take(some), training.rows.y[some])
