"""Lay the scores out as GridSearchCV's `cv_results_`, and as out-of-fold predictions."""

import warnings
from collections import Counter
from typing import Any

import numpy as np
from sklearn.exceptions import FitFailedWarning

from foldwise.core.arrays import Array
from foldwise.search.scorers import SINGLE
from foldwise.search.settings import Setting
from foldwise.search.split_job import Split, SplitScores

# Indexed by setting, then by split.
AllScores = list[list[SplitScores]]


def report_failures(all_scores: AllScores, error_score: float | str) -> None:
    errors = Counter(each.fit_error for row in all_scores for each in row if each.fit_error)
    if not errors:
        return
    total = len(all_scores) * len(all_scores[0])
    details = "\n".join(f"{count} fits failed with:\n{error}" for error, count in errors.items())
    if errors.total() == total:
        raise ValueError(f"All the {total} fits failed.\n{details}")
    warnings.warn(
        f"{errors.total()} fits failed out of a total of {total}, and score {error_score}. "
        f"Set error_score='raise' to stop at the first.\n{details}",
        FitFailedWarning,
        stacklevel=3,
    )


def unpack_dict_scores(all_scores: AllScores) -> list[str]:
    """Spread the dicts that a lone callable returned, and give their keys, if it did."""
    names: list[str] = []
    for each in (each for row in all_scores for each in row):
        for side, scores in each.scores.items():
            if isinstance(scores.get(SINGLE), dict):
                each.scores[side] = scores[SINGLE]
                names = names or list(scores[SINGLE])
    return names


def cv_results(
    settings: list[Setting],
    all_scores: AllScores,
    metrics: list[str],
    sides: list[str],
    missing: Any,
) -> dict[str, Any]:
    results: dict[str, Any] = {}
    for name, field in (("fit_time", "fit_seconds"), ("score_time", "score_seconds")):
        seconds = np.array([[getattr(each, field) for each in row] for row in all_scores])
        results |= {f"mean_{name}": seconds.mean(axis=1), f"std_{name}": seconds.std(axis=1)}
    for name in dict.fromkeys(name for setting in settings for name in setting):
        results[f"param_{name}"] = _parameter_column(settings, name)
    results["params"] = settings
    for metric in metrics:
        for side in sides:
            cells = [
                each.scores.get(side, {}).get(metric, missing) for r in all_scores for each in r
            ]
            scores = np.array([np.asarray(cell).item() for cell in cells], dtype=float)
            results |= _score_columns(side, metric, scores.reshape(len(all_scores), -1))
    return results


def out_of_fold(all_scores: AllScores, splits: list[Split], rows: int, method: str) -> Array:
    """(settings, rows[, classes]). Each row has the prediction of the last split to test it."""
    made = [
        (position, test, each.kept, each.classes)
        for position, row in enumerate(all_scores)
        for (_, test), each in zip(splits, row, strict=True)
        if each.kept is not None and each.kept.ndim
    ]
    if not made:
        return np.full((len(all_scores), rows), np.nan)
    known = [classes for *_, classes in made if classes is not None]
    every_class = np.unique(np.concatenate(known)) if known and method != "predict" else None
    width = made[0][2].shape[1:]
    if every_class is not None and (method == "predict_proba" or len(every_class) > 2):
        width = every_class.shape
    is_numeric = all(kept.dtype.kind in "biuf" for _, _, kept, _ in made)
    stack = np.full((len(all_scores), rows, *width), np.nan, dtype=float if is_numeric else object)
    for position, test, kept, classes in made:
        if every_class is None or classes is None or len(classes) == len(every_class):
            stack[position, test] = kept
        elif method == "predict_proba":
            # A class that the training rows lacked has no chance. It has no decision value at all.
            stack[position, test] = 0.0
            stack[position, test[:, None], np.searchsorted(every_class, classes)] = kept
    return stack


def _parameter_column(settings: list[Setting], name: str) -> Array:
    values = {at: setting[name] for at, setting in enumerate(settings) if name in setting}
    is_numeric = all(
        isinstance(value, int | float | np.number | np.bool_) for value in values.values()
    )
    dtype = np.array(list(values.values())).dtype if is_numeric else object
    data, mask = np.empty(len(settings), dtype=dtype), np.ones(len(settings), dtype=bool)
    for position, value in values.items():
        data[position], mask[position] = value, False
    return np.ma.MaskedArray(data, mask)


def _score_columns(side: str, metric: str, scores: Array) -> dict[str, Array]:
    key, means = f"{side}_{metric}", scores.mean(axis=1)
    if not np.isfinite(means).all():
        warnings.warn(f"One or more of the {side} scores are non-finite: {means}", stacklevel=4)
    columns = {f"split{split}_{key}": scores[:, split] for split in range(scores.shape[1])}
    columns |= {f"mean_{key}": means, f"std_{key}": scores.std(axis=1)}
    if side == "test":
        # Equal scores share the best of their ranks. NaN sorts last.
        columns[f"rank_{key}"] = (np.searchsorted(np.sort(-means), -means) + 1).astype(np.int32)
    return columns
