"""PathSearchCV: GridSearchCV's results from shared work."""

import warnings
from functools import partial
from numbers import Integral, Real
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import is_classifier
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import get_tags, indexable
from sklearn.utils.metadata_routing import process_routing

from foldwise.search import results
from foldwise.search.fold import row_count
from foldwise.search.path import PLAIN
from foldwise.search.refitting import fit_leading_steps, refitted, shared_step_count
from foldwise.search.scheduling import run_search
from foldwise.search.scorers import SINGLE, Scorer, names_several, scorers_of
from foldwise.search.settings import Estimator, without
from foldwise.search.split_job import SharedInputs, Split

KEPT_METHODS = ("predict_proba", "decision_function", "predict")


class PathSearchCV(GridSearchCV):
    """An exhaustive search by cross-validation that shares work between its candidates.

    It takes GridSearchCV's arguments and gives its attributes and methods. Each distinct
    preprocessing is fitted once a fold, and the model's settings are solved together where a path
    covers them; any other is fitted plainly.

    Parameters
    ----------
    keep_predictions : bool or {"predict", "predict_proba", "decision_function"}, default=False
        Keep every candidate's out-of-fold predictions. True takes probabilities where the
        estimator has them, else decision values, else predictions.

    Attributes
    ----------
    oof_predictions_ : ndarray of shape (candidates, rows) or (candidates, rows, classes)
        With `keep_predictions`. NaN for a row that no split tested, or whose fit failed.
    routes_ : list of str
        For each candidate, the path that solved it, or "plain" if any split took a plain fit.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> search = PathSearchCV(Ridge(), {"alpha": [0.001, 0.1, 10]})
    >>> search.fit(*load_diabetes(return_X_y=True)).best_params_
    {'alpha': 0.001}
    """

    def __init__(
        self,
        estimator: Estimator,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        keep_predictions: bool | str = False,
    ) -> None:
        super().__init__(
            estimator,
            param_grid,
            scoring=scoring,
            n_jobs=n_jobs,
            refit=refit,
            cv=cv,
            verbose=verbose,
            pre_dispatch=pre_dispatch,
            error_score=error_score,
            return_train_score=return_train_score,
        )
        self.keep_predictions = keep_predictions

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Search, then refit. `groups` goes to the splitter and other `params` to the estimator."""
        self._check_arguments()
        scorers = scorers_of(self.estimator, self.scoring)
        if names_several(self.scoring):
            self._check_refit_names(list(scorers))
        X, y = indexable(X, y)
        fit_params, split_params, score_params = self._routed(params, scorers)
        splits = self._splits(X, y, split_params)
        candidates = list(ParameterGrid(self.param_grid))
        if not (candidates and splits):
            raise ValueError("No fits were performed: there are no candidates or no splits.")
        if self.verbose:
            print(f"Fitting {len(splits)} folds for each of {len(candidates)} candidates")

        settings, method = dict(enumerate(candidates)), self._kept_method()
        inputs = SharedInputs(
            self.estimator,
            X,
            y,
            fit_params,
            scorers,
            score_params,
            self.error_score,
            self.return_train_score,
            method,
        )
        shared = shared_step_count(inputs, settings)
        by_split, leading = run_search(
            inputs.with_coded_columns(splits) if shared else inputs,
            splits,
            settings,
            self.n_jobs,
            self.pre_dispatch,
            # The refit needs these steps whichever setting wins.
            meanwhile=partial(fit_leading_steps, inputs, shared if self.refit else 0),
        )
        all_scores = [[of_split[position] for of_split in by_split] for position in settings]

        for stale in [name for name in vars(self) if name.endswith("_")]:
            delattr(self, stale)
        self._tabulate(candidates, all_scores, scorers)
        if method:
            self.oof_predictions_ = results.out_of_fold(all_scores, splits, row_count(X), method)
        if self.refit or not self.multimetric_:
            self._choose()
        if self.refit:
            started = perf_counter()
            self.best_estimator_ = refitted(inputs, self.best_params_, leading)
            self.refit_time_ = perf_counter() - started
            if hasattr(self.best_estimator_, "feature_names_in_"):
                self.feature_names_in_ = self.best_estimator_.feature_names_in_
        return self

    def set_callbacks(self, *callbacks: Any) -> Self:
        """Ignore the callbacks, with a warning: they follow single fits, which a path lacks."""
        if callbacks:
            warnings.warn("PathSearchCV does not call callbacks.", stacklevel=2)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = get_tags(self.estimator).target_tags.multi_output
        return tags

    def _check_arguments(self) -> None:
        flag = bool | np.bool_
        rules = {
            "estimator": (hasattr(self.estimator, "fit"), "an object with a fit method"),
            "refit": (
                isinstance(self.refit, flag | str) or callable(self.refit),
                "a bool, a scorer's name or a callable",
            ),
            "error_score": (
                isinstance(self.error_score, Real) or self.error_score == "raise",
                "a number or 'raise'",
            ),
            "n_jobs": (self.n_jobs is None or isinstance(self.n_jobs, Integral), "an int or None"),
            "return_train_score": (isinstance(self.return_train_score, flag), "a bool"),
            "keep_predictions": (
                isinstance(self.keep_predictions, flag) or self.keep_predictions in KEPT_METHODS,
                f"a bool or one of {KEPT_METHODS}",
            ),
        }
        for name, (is_met, expected) in rules.items():
            if not is_met:
                raise ValueError(
                    f"The '{name}' parameter of PathSearchCV must be {expected}. "
                    f"Got {getattr(self, name)!r} instead."
                )

    def _check_refit_names(self, metrics: list[str]) -> None:
        if not (self.refit is False or callable(self.refit) or self.refit in metrics):
            raise ValueError(
                "For multi-metric scoring, the parameter refit must be set to a scorer key "
                f"({', '.join(metrics)}), a callable or False. Got {self.refit!r} instead."
            )

    def _routed(
        self, params: dict[str, Any], scorers: dict[str, Scorer]
    ) -> tuple[dict[str, Any], dict[str, Any], dict[str, dict[str, Any]]]:
        """The parameters for the estimator, for the splitter, and for each scorer."""
        if get_config()["enable_metadata_routing"]:
            routed = process_routing(self, "fit", **params)
            scored: dict[str, Any] = dict(routed.scorer.score)
            by_scorer = dict.fromkeys(scorers, scored)
            if names_several(self.scoring):
                by_scorer = {name: each.requested(scored) for name, each in scorers.items()}
            return dict(routed.estimator.fit), dict(routed.splitter.split), by_scorer
        by_scorer = {name: {} for name in scorers}
        if params.get("sample_weight") is not None:
            for name, scorer in scorers.items():
                if scorer.takes_sample_weight(self.estimator):
                    by_scorer[name] = {"sample_weight": params["sample_weight"]}
                else:
                    message = f"The scoring {scorer.call} does not support sample_weight."
                    warnings.warn(message, stacklevel=3)
        return without(params, ["groups"]), {"groups": params.get("groups")}, by_scorer

    def _splits(self, X: Any, y: Any, split_params: dict[str, Any]) -> list[Split]:
        splitter = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        positions = np.arange(row_count(X))
        # Indexing turns lists and masks alike into positions.
        return [(positions[a], positions[b]) for a, b in splitter.split(X, y, **split_params)]

    def _kept_method(self) -> str | None:
        if isinstance(self.keep_predictions, str):
            return self.keep_predictions
        offered = (method for method in KEPT_METHODS if hasattr(self.estimator, method))
        return next(offered, "predict") if self.keep_predictions else None

    def _tabulate(
        self,
        candidates: list[dict[str, Any]],
        all_scores: results.AllScores,
        scorers: dict[str, Scorer],
    ) -> None:
        results.report_failures(all_scores, self.error_score)
        returned = results.unpack_dict_scores(all_scores) if callable(self.scoring) else []
        if returned:
            self._check_refit_names(returned)
        is_listed = names_several(self.scoring)
        self.multimetric_ = is_listed or bool(returned)
        calls = {name: scorer.call for name, scorer in scorers.items()}
        self.scorer_ = calls if is_listed else calls[SINGLE]
        self.n_splits_ = len(all_scores[0])
        routes = [{each.route for each in row} for row in all_scores]
        self.routes_ = [PLAIN if PLAIN in taken else taken.pop() for taken in routes]
        sides = ["test", "train"] if self.return_train_score else ["test"]
        metrics = returned or list(scorers)
        self.cv_results_ = results.cv_results(
            candidates, all_scores, metrics, sides, self.error_score
        )

    def _choose(self) -> None:
        columns = self.cv_results_
        if callable(self.refit):
            self.best_index_ = self.refit(columns)
            if not isinstance(self.best_index_, Integral):
                raise TypeError("best_index_ returned is not an integer")
            if not 0 <= int(self.best_index_) < len(columns["params"]):
                raise IndexError("best_index_ index out of range")
        else:
            metric = self.refit if self.multimetric_ else SINGLE
            self.best_index_ = columns[f"rank_test_{metric}"].argmin()
            self.best_score_ = columns[f"mean_test_{metric}"][self.best_index_]
        self.best_params_ = columns["params"][self.best_index_]
