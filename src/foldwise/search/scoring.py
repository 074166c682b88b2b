"""Score solutions on one query as they come, in stacks of bounded size."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from numbers import Number
from traceback import format_exc
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer

from foldwise.core.arrays import Array
from foldwise.search.path import PLAIN, Solution
from foldwise.search.scorers import PrecomputedEstimator, Scorer
from foldwise.search.settings import Estimator
from foldwise.search.stacked_metrics import STACKED_METRICS, StackedMetric

MOST_STACKED_VALUES = 2**19


@dataclass
class _Stack:
    """Predictions waiting for one metric, all from one kind of model."""

    metric: str
    method: str
    model: Estimator
    classes: Array | None
    truth: Array
    answers: dict[int, Array] = field(default_factory=dict)


class QueryScorer:
    """Scores solutions on one query: a split's test rows, or its training rows.

    `rows()` gives the untransformed rows, for scorers that want the real estimator.
    `options` holds each scorer's keyword arguments, such as sample weights.
    """

    def __init__(
        self,
        scorers: dict[str, Scorer],
        options: dict[str, dict[str, Any]],
        error_score: float | str,
        query: int,
        rows: Callable[[], Any],
        y: Any,
    ) -> None:
        self._scorers, self._options, self._error_score = scorers, options, error_score
        self._query, self._rows, self._y = query, rows, y
        self._stacks: dict[str, _Stack | None] = {}
        self._kind: tuple[Estimator, Array | None] = (None, None)
        self._scores: dict[int, dict[str, Any]] = defaultdict(dict)

    def add(self, solution: Solution, answer: Callable[[str], Any], *, real: bool) -> None:
        """Score `answer(method)`, the predictions. With `real`, scorers get the fitted model."""
        if not self._is_same_kind(solution):
            self.finish()
            self._kind = solution.model, solution.classes
            self._stacks = {name: self._new_stack(name, solution) for name in self._scorers}
        for name, stack in self._stacks.items():
            if stack is None:
                score = partial(self._ask_scorer, name, solution, answer, real)
                self._scores[solution.position][name] = self.guarded(score)
                continue
            self._scores[solution.position][name] = self._error_score
            made = self.guarded(partial(answer, stack.method))
            if made is not self._error_score:
                stack.answers[solution.position] = made = np.asarray(made)
                if len(stack.answers) * made.size >= MOST_STACKED_VALUES:
                    self._flush(name, stack)

    def finish(self) -> dict[int, dict[str, Any]]:
        """The scores by position and scorer. A callable's score may itself be a dict."""
        for name, stack in self._stacks.items():
            if stack and stack.answers:
                self._flush(name, stack)
        return self._scores

    def _is_same_kind(self, solution: Solution) -> bool:
        model, classes = self._kind
        return model is solution.model and classes is solution.classes

    def _metric_name(self, name: str, solution: Solution) -> Any:
        asked = self._scorers[name].asked
        if asked is None and solution.route != PLAIN:
            return "r2" if solution.classes is None else "accuracy"
        return asked

    def _new_stack(self, name: str, solution: Solution) -> _Stack | None:
        asked, model = self._metric_name(name, solution), solution.model
        metric = STACKED_METRICS.get(asked) if isinstance(asked, str) else None
        if metric is None or self._options[name] or metric.for_classes != is_classifier(model):
            return None
        method = next((method for method in metric.methods if hasattr(model, method)), None)
        truth = _truth(metric, np.asarray(self._y), solution.classes)
        if method is None or truth is None:
            return None
        return _Stack(asked, method, model, solution.classes, truth)

    def _ask_scorer(
        self, name: str, solution: Solution, answer: Callable[[str], Any], real: bool
    ) -> Any:
        scorer, options = self._scorers[name], self._options[name]
        truth = [] if self._y is None else [self._y]
        if real and solution.fitted and not scorer.reads_only_predictions:
            return _checked(scorer.call(solution.fitted(), self._rows(), *truth, **options))
        if scorer.asked is None and solution.route == PLAIN:
            return _checked(solution.respond(self._query, "score", *truth, **options))
        call = scorer.call if scorer.asked else get_scorer(self._metric_name(name, solution))
        stand_in = PrecomputedEstimator(solution.model, solution.classes, answer)
        return _checked(call(stand_in, None, *truth, **options))

    def _flush(self, name: str, stack: _Stack) -> None:
        for (position, made), score in zip(stack.answers.items(), _scores(stack), strict=True):
            if not np.isfinite(score):
                stand_in = PrecomputedEstimator(
                    stack.model, stack.classes, {stack.method: made}.get
                )
                score = self.guarded(partial(get_scorer(stack.metric), stand_in, None, self._y))
            self._scores[position][name] = score
        stack.answers.clear()

    def guarded(self, compute: Callable[[], Any]) -> Any:
        """The result, or `error_score` with a warning."""
        try:
            return compute()
        except Exception as error:
            if self._error_score == "raise" or isinstance(error, _NotANumber):
                raise
            warnings.warn(
                "Scoring failed. The score of these parameters on this split is set to "
                f"{self._error_score}.\n{format_exc()}",
                stacklevel=1,
            )
            return self._error_score


class _NotANumber(ValueError):
    """A mistake in the scorer, which `error_score` does not excuse."""


def _checked(score: Any) -> Any:
    for value in score.values() if isinstance(score, dict) else [score]:
        if not (isinstance(value, Number) or getattr(value, "size", None) == 1):
            raise _NotANumber(f"scoring must return a number, got {value!r}.")
    return score


def _truth(metric: StackedMetric, y: Array, classes: Array | None) -> Array | None:
    """The truth as a formula takes it, or None if the case is one for scikit-learn's scorer."""
    if y.ndim != 1 or len(y) < 2:
        return None
    if not metric.for_classes:
        return y.astype(float) if y.dtype.kind in "iuf" else None
    if not isinstance(classes, np.ndarray) or classes.ndim != 1 or len(classes) < 2:
        return None
    if (metric.two_classes and len(classes) != 2) or (metric.of_label_one and classes[1] != 1):
        return None
    codes, present = pd.factorize(y, sort=True)
    return codes if codes.min() >= 0 and present.tolist() == classes.tolist() else None


def _scores(stack: _Stack) -> Array:
    metric, undefined = STACKED_METRICS[stack.metric], np.full(len(stack.answers), np.nan)
    shape = stack.truth.shape
    if stack.method == "predict_proba" and stack.classes is not None:
        shape = (len(stack.truth), len(stack.classes))
    if any(made.shape != shape for made in stack.answers.values()):
        return undefined
    values = np.array(list(stack.answers.values()))
    if metric.for_classes and stack.method == "predict":
        values = _positions(values, np.asarray(stack.classes))
        if values.min() < 0:
            return undefined
    elif not _is_well_formed(values, stack.method):
        return undefined
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(metric.formula(stack.truth, values), dtype=float)


def _is_well_formed(values: Array, method: str) -> bool:
    if method == "predict_proba":
        return bool(values.dtype.kind == "f" and 0 <= values.min() <= values.max() <= 1)
    return bool(values.dtype.kind in "iuf" and np.isfinite(values).all())


def _positions(labels: Array, classes: Array) -> Array:
    """Each label's position among the classes, or -1."""
    codes, present = pd.factorize(labels.ravel(), use_na_sentinel=False)
    known = {label: position for position, label in enumerate(classes.tolist())}
    positions = np.array([known.get(label, -1) for label in present.tolist()])
    return np.asarray(positions[codes].reshape(labels.shape))
