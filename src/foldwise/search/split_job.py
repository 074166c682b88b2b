"""One worker's job: fit and score some settings on one split."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import prod
from time import perf_counter
from traceback import format_exception
from typing import Any

import numpy as np
from joblib import wrap_non_picklable_objects
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags, indexable

from foldwise.core.arrays import Array
from foldwise.search.coded_columns import coded_columns
from foldwise.search.dispatch import solve
from foldwise.search.fold import FoldData, NotCovered, row_count, take_rows
from foldwise.search.path import PLAIN, Failure, Solution
from foldwise.search.scorers import Scorer
from foldwise.search.scoring import QueryScorer
from foldwise.search.settings import Estimator, Settings

Split = tuple[Array, Array]
MOST_CELLS_BY_VALUE = 1_000_000


@dataclass(frozen=True)
class SharedInputs:
    """What every job of one search shares. `score_params` has an entry for each scorer."""

    estimator: Estimator
    X: Any
    y: Any
    fit_params: dict[str, Any]
    scorers: dict[str, Scorer]
    score_params: dict[str, dict[str, Any]]
    error_score: float | str
    scores_train: bool
    kept_method: str | None

    def __getstate__(self) -> dict[str, Any]:
        """Send a small table to a worker by value.

        joblib would map it to a file, and clearing that up sleeps for as long as a search takes.
        """
        if prod(getattr(self.X, "shape", ())) > MOST_CELLS_BY_VALUE:
            return vars(self)
        return {**vars(self), "X": wrap_non_picklable_objects(self.X, keep_wrapper=False)}

    def with_coded_columns(self, splits: list[Split]) -> SharedInputs:
        """The same search, with a quicker stand-in for the pipeline's first step if it has one."""
        (name, first), *others = self.estimator.steps
        if not self.needs_fitted:
            with suppress(NotCovered):
                stand_in, X = coded_columns(first, self.X, [train for train, _ in splits])
                return replace(self, estimator=Pipeline([(name, stand_in), *others]), X=X)
        return self

    @property
    def needs_fitted(self) -> bool:
        """Whether a scorer has to be given the real estimator."""
        return any(
            not scorer.reads_only_predictions
            and (scorer.asked is not None or self.score_params[name])
            for name, scorer in self.scorers.items()
        )


@dataclass(slots=True)
class SplitScores:
    """One setting on one split. `scores` is keyed by "test" or "train", then by scorer."""

    route: str = PLAIN
    fit_error: str | None = None
    fit_seconds: float = 0.0
    score_seconds: float = 0.0
    scores: dict[str, dict[str, Any]] = field(default_factory=dict)
    kept: Array | None = None
    classes: Array | None = None


def run_split(inputs: SharedInputs, split: Split, settings: Settings) -> dict[int, SplitScores]:
    started = perf_counter()
    train, test = split
    sides = {"test": test, "train": train} if inputs.scores_train else {"test": test}
    rows_of = partial(_rows, inputs.X, train if _is_pairwise(inputs.estimator) else None)
    fold = FoldData(
        rows_of(train),
        take_rows(inputs.y, train),
        [cache(partial(rows_of, rows)) for rows in sides.values()],
        _for_rows(inputs.fit_params, inputs.X, train),
    )
    scorers = [
        QueryScorer(
            inputs.scorers,
            {name: _for_rows(each, inputs.X, rows) for name, each in inputs.score_params.items()},
            inputs.error_score,
            query,
            partial(rows_of, rows),
            take_rows(inputs.y, rows),
        )
        for query, rows in enumerate(sides.values())
    ]
    results, real = {}, inputs.needs_fitted
    for outcome in solve(inputs.estimator, settings, fold, need_fitted=real):
        if not isinstance(outcome, Failure):
            results[outcome.position] = _score(outcome, scorers, inputs.kept_method, real)
        elif inputs.error_score == "raise":
            raise outcome.error
        else:
            results[outcome.position] = SplitScores(
                fit_error="".join(format_exception(outcome.error))
            )
    for side, scorer in zip(sides, scorers, strict=True):
        for position, scores in scorer.finish().items():
            results[position].scores[side] = scores
    # Work that the settings shared is charged to them evenly.
    charged = sum(result.fit_seconds + result.score_seconds for result in results.values())
    share = (perf_counter() - started - charged) / len(results)
    for result in results.values():
        result.fit_seconds += share
    return results


def _score(
    solution: Solution, scorers: list[QueryScorer], kept_method: str | None, real: bool
) -> SplitScores:
    started = perf_counter()
    result = SplitScores(solution.route, fit_seconds=solution.own_seconds)
    answers = [cache(partial(solution.respond, query)) for query in range(len(scorers))]
    for scorer, answer in zip(scorers, answers, strict=True):
        scorer.add(solution, answer, real=real)
    if kept_method:
        kept = scorers[0].guarded(partial(answers[0], kept_method))
        result.kept, result.classes = np.asarray(kept), solution.classes
    result.score_seconds = perf_counter() - started
    return result


def _is_pairwise(estimator: Estimator) -> bool:
    return bool(get_tags(estimator).input_tags.pairwise)


def _rows(X: Any, columns: Array | None, rows: Array) -> Any:
    """A precomputed kernel is also cut down to the columns of the training rows."""
    if columns is None:
        return take_rows(X, rows)
    if getattr(X, "shape", None) != (row_count(X),) * 2:
        raise ValueError("X should be a square kernel matrix, as an array or a sparse matrix.")
    return getattr(X, "iloc", X)[np.ix_(rows, columns)]


def _for_rows(params: dict[str, Any], X: Any, rows: Array) -> dict[str, Any]:
    """The parameters, with those that have a value for each row cut down to `rows`."""

    def is_by_row(value: Any) -> bool:
        is_sequence = isinstance(value, list | tuple) or len(getattr(value, "shape", ())) > 0
        is_sequence = is_sequence or (hasattr(value, "__array__") and not hasattr(value, "shape"))
        return is_sequence and row_count(indexable(value)[0]) == row_count(X)

    return {
        name: take_rows(indexable(value)[0], rows) if is_by_row(value) else value
        for name, value in params.items()
    }
