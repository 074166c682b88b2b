"""Gradient-boosted trees, by LightGBM."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.families.learner import Lesson, Shape, Walk
from foldwise.families.staged import StagedLearner
from foldwise.runtime.predictors import BoostedTrees

MOST_ROUNDS, FEWEST_ROUNDS = 2000, 40
REPEATABLE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}


class Boosting(StagedLearner):
    """The fewer rounds the work allows, the larger each step.

    `reach` is the learning rate times the rounds that the longest model should attain.
    """

    path = "rounds"

    def __init__(self, shape: Shape, reach: float = 40, **parameters: Any) -> None:
        self.parameters = {
            "num_leaves": 31,
            "min_data_in_leaf": int(np.clip(shape.rows // 100, 3, 20)),
            "max_bin": 63 if shape.rows < 2000 or shape.width > 300 else 255,
            "feature_fraction": 0.6,
            "min_data_in_bin": 1,
            "lambda_l2": 1 if shape.classes > 2 else 0,
            "seed": shape.seed,
        } | parameters
        share = self.parameters["feature_fraction"]
        # A tree needs a few columns to choose from, and gains little from hundreds.
        self.parameters["feature_fraction"] = min(
            1, np.clip(share * shape.width, 3, 400) / shape.width
        )
        step = self.seconds_a_step(shape)
        rounds = int(np.clip(shape.seconds / step, FEWEST_ROUNDS, MOST_ROUNDS))
        rate = np.clip(reach / rounds, 0.03, 0.3)
        self.parameters.setdefault("learning_rate", round(float(rate), 3))
        self.robust = shape.metric == "mae"
        super().__init__(shortest=8, surely=min(150, int(0.1 / step)), longest=rounds)
        for setting in self.settings:
            setting |= {key: self.parameters[key] for key in ("learning_rate", "num_leaves")}

    def seconds_a_step(self, shape: Shape) -> float:
        of = self.parameters
        leaves = max(2, min(of["num_leaves"], shape.rows / of["min_data_in_leaf"] / 1.5))
        columns = shape.width * of["feature_fraction"]
        bins = min(of["max_bin"], 20 + shape.rows / 60) * (0.4 if of.get("extra_trees") else 1)
        of_rows = shape.rows * (1.5e-8 + np.log2(leaves) * (3e-9 + 2.5e-10 * columns))
        of_leaves = leaves * (7e-6 + columns * bins * 2.5e-9)
        # Columns that a tree does not draw still cost their bookkeeping.
        of_width = max(0, shape.width - 100) * (8e-7 + leaves * 4.5e-8)
        return float(3e-5 + shape.outputs * (of_rows + of_leaves + of_width))

    def walk(self, lesson: Lesson, wanted: list[int]) -> Walk:
        import lightgbm

        parameters = self.parameters | self._objective(lesson.classes) | REPEATABLE
        parameters["seed"] = (parameters["seed"] + lesson.copy) % 2**31
        rows = lightgbm.Dataset(lesson.X, lesson.y, params=parameters)
        booster = lightgbm.Booster(parameters, rows)

        def stages() -> Iterator[list[Array]]:
            raw: list[Any] = [0.0] * len(lesson.queries)
            done = 0
            for rung in wanted:
                for _ in range(self.lengths[rung] - done):
                    booster.update()
                    if lesson.is_late:
                        break
                # A round with nothing left to split adds no tree.
                start, done = counts[-1], self.lengths[rung]
                counts.append(booster.current_iteration())
                for at, query in enumerate(lesson.queries if counts[-1] > start else []):
                    added = booster.predict(
                        query, start, counts[-1] - start, raw_score=True, num_threads=1
                    )
                    raw[at] = raw[at] + np.reshape(added, (len(query), -1))
                yield list(raw)

        counts = [0]
        outputs = self.climb(lesson, wanted, stages())
        return Walk(outputs, (booster.model_to_string(), counts[1:], max(1, lesson.classes)))

    def estimator(self, fitted: Any, position: int) -> BoostedTrees:
        import lightgbm

        text, counts, classes = fitted
        rounds = counts[position]
        if rounds < counts[-1]:
            text = lightgbm.Booster(model_str=text).model_to_string(num_iteration=rounds)
        packed = np.frombuffer(zlib.compress(text.encode(), 1), dtype=np.uint8)
        return BoostedTrees(packed, trees=rounds * (classes if classes > 2 else 1))

    def _objective(self, classes: int) -> dict[str, Any]:
        if classes > 2:
            # Rare classes have tiny curvature, which would make their steps explode.
            return {"objective": "multiclass", "num_class": classes, "max_delta_step": 4}
        if classes:
            return {"objective": "binary", "max_delta_step": 4}
        return {"objective": "huber", "alpha": 0.3} if self.robust else {"objective": "regression"}
