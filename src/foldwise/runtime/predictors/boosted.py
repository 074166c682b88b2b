"""Gradient-boosted trees."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.lightgbm_library import raw_scorer
from foldwise.runtime.predictors.predictor import Matrix, Predictor


@dataclass
class BoostedTrees(Predictor):
    """A LightGBM model in its own text format, compressed. It gives raw scores."""

    packed: Matrix
    trees: int

    def __getstate__(self) -> dict[str, Any]:
        return {"packed": self.packed, "trees": self.trees}

    @cached_property
    def _raw_scores(self) -> Callable[[Matrix], Matrix]:
        return raw_scorer(zlib.decompress(self.packed.tobytes()))

    def predict(self, X: Matrix) -> Matrix:
        return self._raw_scores(X)

    def work(self) -> Work:
        return Work({"predict.boosted_tree": self.trees})

    def contributions(self, X: Matrix) -> Matrix:
        from lightgbm import Booster

        booster = Booster(model_str=zlib.decompress(self.packed.tobytes()).decode())
        return np.asarray(booster.feature_importance("gain"))

    def packages(self) -> set[str]:
        return {"lightgbm"}
