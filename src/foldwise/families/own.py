"""A user's scikit-learn estimator as a family."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from foldwise.core.errors import InputError
from foldwise.core.training import Training
from foldwise.families.family import Family
from foldwise.families.grid import ONE_FIT, Grid, final_step
from foldwise.families.learner import Shape
from foldwise.runtime.features import Encoder

# Settings of scikit-learn, LightGBM, XGBoost and CatBoost that may name columns by position.
BY_POSITION = {
    "cat_column",
    "cat_feature",
    "cat_features",
    "categorical_column",
    "categorical_feature",
    "categorical_features",
    "cegb_penalty_feature_coupled",
    "cegb_penalty_feature_lazy",
    "discrete_features",
    "feature_contri",
    "feature_contrib",
    "feature_penalty",
    "feature_types",
    "feature_weights",
    "ignored_features",
    "interaction_constraints",
    "interaction_cst",
    "max_bin_by_feature",
    "mc",
    "monotone_constraint",
    "monotone_constraints",
    "monotonic_cst",
    "text_features",
}


def own_family(
    estimator: Any,
    grid: dict[str, Any] | list[dict[str, Any]] | None = None,
    name: str | None = None,
    encoder: str = "linear",
) -> Family:
    """A scikit-learn estimator of your own as a candidate, for `Problem(models=[...])`.

    It gets every training row, as a DataFrame: the named encoder's features under their names, or
    with `encoder="table"` the typed columns themselves.
    """
    settings = [*estimator.get_params().items()]
    settings += [item for setting in ParameterGrid(grid or {}) for item in setting.items()]
    return Family(
        name or type(final_step(estimator)[1]).__name__,
        partial(_learner, estimator, grid or {}),
        encoder,
        complexity=10,
        named_columns=True,
        by_position=next((key for key, value in settings if _is_by_position(key, value)), None),
    )


def check_positions(family: Family, encoder: Encoder, training: Training) -> None:
    """Refuse a setting by position, unless the encoder leaves the columns in their places."""
    if family.by_position is None:
        return
    fitted = copy(encoder).fit(training.columnar, training.rows.y)
    received, users = fitted.get_feature_names_out().tolist(), list(training.rows.table)
    if received == users[: len(received)]:
        return
    at = next(j for j, name in enumerate(received) if users[j : j + 1] != [name])
    raise InputError(
        f"{family.name} sets {family.by_position} by position, but its columns are not in the "
        f"table's positions: number {at} is '{received[at]}'.",
        "Give the setting by column name, use --increasing or --decreasing with the built-in "
        'families, or pass the features alone to own_family(estimator, encoder="table").',
    )


def _is_by_position(key: str, value: Any) -> bool:
    name = key.rpartition("__")[2]
    if name == "transformers":
        return any(_holds_positions(columns) for *_, columns in value)
    return name in BY_POSITION and _holds_positions(value)


def _holds_positions(value: Any) -> bool:
    if isinstance(value, str):
        # LightGBM and XGBoost also take a list of numbers as text.
        return any(map(str.isdigit, value)) and not any(map(str.isalpha, value))
    if isinstance(value, slice):
        return _holds_positions([value.start, value.stop])
    if isinstance(value, dict | list | tuple | set | range | np.ndarray):
        return any(not isinstance(each, str) and _holds_positions(each) for each in value)
    return isinstance(value, int | float | np.number | np.bool_)


def _learner(estimator: Any, grid: Any, shape: Shape) -> Grid:
    given = estimator.get_params().items()
    seeds = {k: shape.seed for k, value in given if k.endswith("random_state") and value is None}
    threads = {key: 1 for key, value in given if key.endswith("n_jobs") and value}
    method = "predict"
    if shape.classes:
        method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    path = next(iter(grid)).rpartition("__")[2] if isinstance(grid, dict) and grid else None
    model = clone(estimator).set_params(**seeds, **threads)
    learner = Grid(model, grid, ONE_FIT, method, path=path, standardises_target=False)
    learner.repeats_rows = False
    return learner
