"""Gradient-boosted trees, by LightGBM."""

import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.core.arrays import Array
from foldwise.families.learner import FitInputs, FittedPath, Shape
from foldwise.families.staged import StagedLearner
from foldwise.runtime.costs import Work
from foldwise.runtime.predictors import BoostedTrees

MOST_ROUNDS, FEWEST_ROUNDS = 3000, 40
SMALLEST_RATE = 0.03
# From each share of the rounds on, this multiple of the mean learning rate.
WARM_UP = ((0, 0.35), (0.2, 0.7), (0.35, 1.25))
REPEATABLE = {"num_threads": 1, "deterministic": True, "force_col_wise": True, "verbose": -1}


class Boosting(StagedLearner):
    """The fewer rounds the work allows, the larger each step.

    `total_rate` is the learning rate times the rounds that the longest model should attain.
    """

    path = "rounds"
    keeps_directions = True

    def __init__(
        self,
        shape: Shape,
        total_rate: float = 40,
        power: float | None = None,
        most_rounds: int = MOST_ROUNDS,
        **parameters: Any,
    ) -> None:
        self.power = power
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
        self.step_work = self._round_work(shape)
        step = self.step_work.seconds
        rounds = int(np.clip(shape.seconds / step, FEWEST_ROUNDS, most_rounds))
        rate = np.clip(total_rate / rounds, SMALLEST_RATE, 0.3)
        # Noisy targets stop early, and gain most from small steps. So a large rate starts small.
        is_warmed = rate > 1.5 * SMALLEST_RATE and "learning_rate" not in parameters
        self.rates = (
            {
                int(start * rounds): float(max(SMALLEST_RATE, share * rate))
                for start, share in WARM_UP
            }
            if is_warmed
            else {}
        )
        self.parameters.setdefault("learning_rate", round(float(rate), 3))
        self.robust = not shape.objective.estimates_mean
        super().__init__(shortest=8, earliest_stop=min(150, int(0.1 / step)), longest=rounds)
        for setting in self.settings:
            setting |= {key: self.parameters[key] for key in ("learning_rate", "num_leaves")}

    def _round_work(self, shape: Shape) -> Work:
        of = self.parameters
        leaves = max(2, min(of["num_leaves"], shape.rows / of["min_data_in_leaf"] / 1.5))
        columns = shape.width * of["feature_fraction"]
        bins = min(of["max_bin"], 20 + shape.rows / 60) * (0.4 if of.get("extra_trees") else 1)
        levels, idle = shape.rows * np.log2(leaves), max(0, shape.width - 100)
        tree = {
            "boosting.row": shape.rows,
            "boosting.level_row": levels,
            "boosting.level_cell": levels * columns,
            "boosting.leaf": leaves,
            "boosting.bin": leaves * columns * bins,
            # Columns that a tree does not draw still cost their bookkeeping.
            "boosting.idle_column": idle,
            "boosting.idle_leaf_column": idle * leaves,
        }
        return Work({"boosting.round": 1}) + Work(tree) * shape.outputs

    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath:
        import lightgbm

        parameters = self.parameters | self._objective(inputs.classes) | REPEATABLE
        parameters["seed"] = (parameters["seed"] + inputs.replicate) % 2**31
        if inputs.directions is not None:
            parameters["monotone_constraints"] = inputs.directions.tolist()
        weight = None if inputs.weight is None else inputs.relative_weight()
        rows = lightgbm.Dataset(inputs.X, inputs.y, weight=weight, params=parameters)
        booster = lightgbm.Booster(parameters, rows)

        def stages() -> Iterator[list[Array]]:
            raw: list[Any] = [0.0] * len(inputs.queries)
            done = 0
            for checkpoint in wanted:
                for number in range(done, self.lengths[checkpoint]):
                    if number in self.rates:
                        booster.reset_parameter({"learning_rate": self.rates[number]})
                    booster.update()
                    if inputs.is_late:
                        break
                # A round with nothing left to split adds no tree.
                start, done = counts[-1], self.lengths[checkpoint]
                counts.append(booster.current_iteration())
                for at, query in enumerate(inputs.queries if counts[-1] > start else []):
                    added = booster.predict(
                        query, start, counts[-1] - start, raw_score=True, num_threads=1
                    )
                    raw[at] = raw[at] + np.reshape(added, (len(query), -1))
                yield list(raw)

        counts = [0]
        outputs = self.outputs_until_stop(inputs, wanted, stages())
        return FittedPath(outputs, (booster.model_to_string(), counts[1:], max(1, inputs.classes)))

    def model_at(self, fitted: Any, position: int) -> BoostedTrees:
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
        if self.power is not None:
            named = {1.0: {"objective": "poisson"}, 2.0: {"objective": "gamma"}}
            tweedie: dict[str, Any] = {"objective": "tweedie", "tweedie_variance_power": self.power}
            objective: dict[str, Any] = named.get(self.power, tweedie)
            # A leaf of zeros would otherwise step towards minus infinity.
            return objective | {"max_delta_step": 2}
        return {"objective": "huber", "alpha": 0.3} if self.robust else {"objective": "regression"}
