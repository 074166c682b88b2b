"""Resolve the `scoring` argument, and let a scorer read predictions that are already made."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import signature
from typing import Any

from sklearn.metrics import check_scoring, get_scorer
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from foldwise.core.arrays import Array
from foldwise.search.path import RESPONSES
from foldwise.search.settings import Estimator

SINGLE = "score"
_MADE_SCORER = type(get_scorer("accuracy"))


@dataclass(frozen=True)
class Scorer:
    """One scorer. `asked` is as given: a name, a callable, or None for the estimator's `score`."""

    asked: Any
    call: Callable[..., Any]

    @property
    def reads_only_predictions(self) -> bool:
        """Whether make_scorer made it. Any other callable may look inside the estimator."""
        return type(self.call) is _MADE_SCORER

    def takes_sample_weight(self, estimator: Estimator) -> bool:
        if self.reads_only_predictions:
            made: Any = self.call
            return "sample_weight" in made.get_metadata_routing().score.requests
        function = estimator.score if self.asked is None else self.call
        return "sample_weight" in signature(function).parameters

    def requested(self, params: dict[str, Any]) -> dict[str, Any]:
        """Under metadata routing, this scorer's share of what was routed to several."""
        mapping = MethodMapping().add(caller="score", callee="score")
        router = MetadataRouter(owner="PathSearchCV").add(scorer=self.call, method_mapping=mapping)
        return dict(router.route_params(caller="score", params=params).scorer.score)


def names_several(scoring: Any) -> bool:
    return isinstance(scoring, list | tuple | set | dict)


def scorers_of(estimator: Estimator, scoring: Any) -> dict[str, Scorer]:
    whole = check_scoring(estimator, scoring)  # Also refuses an ill-formed list.
    if not names_several(scoring):
        return {SINGLE: Scorer(scoring, whole)}
    asked = scoring if isinstance(scoring, dict) else {name: name for name in scoring}
    return {name: Scorer(each, check_scoring(estimator, each)) for name, each in asked.items()}


class PrecomputedEstimator:
    """Looks like the fitted model to a scorer, and answers with predictions already made."""

    def __init__(
        self, model: Estimator, classes: Array | None, answer: Callable[[str], Any]
    ) -> None:
        self._model, self._answer = model, answer
        if classes is not None:
            self.classes_ = classes

    def __sklearn_tags__(self) -> Any:
        return get_tags(self._model)

    def __getattr__(self, method: str) -> Callable[[Any], Any]:
        if method not in RESPONSES or not hasattr(self._model, method):
            raise AttributeError(method)

        def respond(X: Any) -> Any:
            return self._answer(method)

        respond.__name__ = method
        return respond
