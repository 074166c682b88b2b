"""Gradient-boosted trees."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.predictor import Matrix, Predictor


@dataclass
class BoostedTrees(Predictor):
    """A LightGBM model in its own text format, compressed. It gives raw scores."""

    packed: Matrix
    trees: int

    def __getstate__(self) -> dict[str, Any]:
        return {"packed": self.packed, "trees": self.trees}

    @cached_property
    def booster(self) -> Any:
        from lightgbm import Booster

        return Booster(model_str=zlib.decompress(self.packed.tobytes()).decode())

    def predict(self, X: Matrix) -> Matrix:
        return np.reshape(self.booster.predict(X, raw_score=True, num_threads=1), (len(X), -1))

    def work(self) -> Work:
        return Work({"predict.boosted_tree": self.trees})

    def contributions(self, X: Matrix) -> Matrix:
        return np.asarray(self.booster.feature_importance("gain"))

    def packages(self) -> set[str]:
        return {"lightgbm"}
