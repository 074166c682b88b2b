"""A small neural network, after RealMLP (Holzmüller, Grinsztajn and Steinwart, 2024).

Measures get learned periodic or fixed piecewise-linear embeddings, and every input a learned
scale. The layers are trained by SOAP, and the model is a running mean of their weights.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from foldwise.core.arrays import Array
from foldwise.families.knots import quantile_spans, sorted_sample
from foldwise.families.learner import FitInputs, FittedPath, Shape
from foldwise.families.optimisers import LONGEST_ROTATED, Adam, Soap
from foldwise.families.staged import StagedLearner
from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.network import Network, with_ramps

MOST_EMBEDDED = 160
FEWEST_STEPS, MOST_EPOCHS = 200, 250
WARM_UP_STEPS = 20
AVERAGED_EVERY = 4
# The scales and waves learn this many times faster than the layers.
INPUT_RATE = 4


@dataclass(frozen=True)
class Recipe:
    """`ramps` and `waves` count the inputs added for each measure; the waves' frequencies start
    between 1 and `highest`. `decay` shrinks the layers, and `sparsity` the inputs' scales.
    """

    hidden: tuple[int, ...] = (128, 128)
    ramps: int = 0
    waves: int = 0
    highest: float = 25
    dropout: float = 0
    rate: float = 1e-2
    decay: float = 0.3
    sparsity: float = 0.02


class SmallNetwork(StagedLearner):
    """The running mean makes every checkpoint a fair stop, though the rate falls only late."""

    path = "steps"
    gains_from_seeds = True

    def __init__(self, shape: Shape, **recipe: Any) -> None:
        self.seed, self.recipe = shape.seed, Recipe(**recipe)
        self.batch = 128 if shape.rows < 4000 else 256
        embedded = min(MOST_EMBEDDED, (self.recipe.ramps + self.recipe.waves) * shape.width)
        layers = list(pairwise([shape.width + embedded, *self.recipe.hidden, shape.outputs]))
        weights = sum(a * b for a, b in layers)
        rotated = sum(a * b * side for a, b in layers for side in (a, b) if side <= LONGEST_ROTATED)
        units = sum(a for a, _ in layers)
        of_row = Work({"network.product": weights, "network.unit": units})
        of_step = Work({"network.step": 1, "network.weight": weights, "network.rotation": rotated})
        self.step_work = of_step + of_row * self.batch
        affordable = shape.seconds / self.step_work.seconds
        longest = int(max(FEWEST_STEPS, min(affordable, MOST_EPOCHS * shape.rows / self.batch)))
        super().__init__(shortest=20, earliest_stop=150, longest=longest)

    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath:
        queries = [query.astype(np.float32) for query in inputs.queries]
        networks = []

        def stages() -> Iterator[list[Array]]:
            for network in self._train(inputs, [self.lengths[at] for at in wanted]):
                networks.append(network)
                yield [network.predict(query) for query in queries]

        return FittedPath(self.outputs_until_stop(inputs, wanted, stages()), networks)

    def _train(self, inputs: FitInputs, stops: list[int]) -> Iterator[Network]:
        recipe, random = self.recipe, np.random.default_rng([self.seed, inputs.replicate])
        targets = (inputs.targets() + 1) / 2 if inputs.classes else inputs.targets()
        X, targets = inputs.X.astype(np.float32), targets.astype(np.float32)
        batch = min(self.batch, len(X))
        weight = (inputs.relative_weight()[:, None] / batch).astype(np.float32)
        model = Trainable(recipe, X, targets, inputs.classes, random)
        X = with_ramps(X, model.ramps)
        optimisers = [*map(Adam, model.parameters[:2]), *map(Soap, model.parameters[2:])]
        means = [each.copy() for each in model.parameters]
        # Random numbers cost more than the layers do, so masks are windows on one table.
        draws = random.random((batch + 1024, max(recipe.hidden)), dtype=np.float32)
        masks = (draws >= recipe.dropout) / np.float32(1 - recipe.dropout)
        for step, rows in enumerate(_batches(len(X), batch, random), start=1):
            starts = random.integers(1024, size=len(recipe.hidden))
            kept = [masks[s : s + batch, :n] for s, n in zip(starts, recipe.hidden, strict=True)]
            gradients = model.gradients(X[rows], targets[rows], weight[rows], kept)
            rate = recipe.rate * min(1, step / WARM_UP_STEPS, 2.02 - 2 * step / self.lengths[-1])
            model.descend([o.step(g) for o, g in zip(optimisers, gradients, strict=True)], rate)
            if step % AVERAGED_EVERY == 0:
                for mean, each in zip(means, model.parameters, strict=True):
                    mean += min(1, 6 * AVERAGED_EVERY / step) * (each - mean)
            if step in stops or inputs.is_late:
                yield model.network(means)


class Trainable:
    """`parameters` are the inputs' scales, the waves' frequencies and phases, and then each
    layer's weights, with its biases as the last row.
    """

    def __init__(
        self, recipe: Recipe, X: Array, targets: Array, classes: int, random: np.random.Generator
    ) -> None:
        self.recipe, self.classes = recipe, classes
        ordered = sorted_sample(X)
        measures = np.flatnonzero((np.diff(ordered, axis=0) > 0).sum(axis=0) > 3)
        room = MOST_EMBEDDED // max(len(measures), 1)
        measures = measures if room > 1 else measures[:0]
        self.ramps = quantile_spans(ordered, measures, min(recipe.ramps, room))
        each = min(recipe.waves, room)
        self.waved = np.repeat(measures, each)
        # Few waves cannot cover a wide band of frequencies.
        frequencies = np.tile(
            np.geomspace(1, min(recipe.highest, each**1.5 + 1), each), len(measures)
        )
        frequencies *= random.lognormal(0, 0.15, len(frequencies))
        waves = np.array([frequencies, random.uniform(0, 2 * np.pi, len(frequencies))])
        scales = np.append(np.ones(X.shape[1] + len(self.ramps)), frequencies.clip(1) ** -0.5)
        sizes = [len(scales), *recipe.hidden]
        layers = [random.normal(size=(a + 1, b)) / np.sqrt(a) for a, b in pairwise(sizes)]
        layers.append(np.zeros((sizes[-1] + 1, targets.shape[1])))
        for layer in layers:
            layer[-1] = 0
        if classes:
            shares = targets.mean(axis=0)
            layers[-1][-1] = np.log(shares / (1 - shares if classes == 2 else 1))
        self.parameters = [each.astype(X.dtype) for each in (scales, waves, *layers)]

    def gradients(self, X: Array, targets: Array, weight: Array, kept: list[Array]) -> list[Array]:
        """Of the weighted sum of log losses, or of half the squared errors. `X` has its ramps."""
        scales, waves, *layers = self.parameters
        waved = X[:, self.waved]
        angles = waved * waves[0] + waves[1]
        embedded = np.hstack([X, np.cos(angles)])
        signals, gates = [embedded * scales], []
        for layer, mask in zip(layers, kept, strict=False):
            signal = signals[-1] @ layer[:-1]
            signal += layer[-1]
            gates.append(mask * (signal > 0))
            signal *= gates[-1]
            signals.append(signal)
        output = signals[-1] @ layers[-1][:-1] + layers[-1][-1]
        if self.classes == 2:
            output = expit(output.clip(-30, 30))
        elif self.classes:
            output = np.exp(np.maximum(output - output.max(axis=1, keepdims=True), -30))
            output /= output.sum(axis=1, keepdims=True)
        error, of_layers = (output - targets) * weight, []
        for at in reversed(range(len(layers))):
            of_layers.append(np.vstack([signals[at].T @ error, error.sum(axis=0)]))
            error = np.dot(error, layers[at][:-1].T)
            if at:
                error *= gates[at - 1]
        of_angles = error[:, X.shape[1] :] * np.sin(angles)
        of_waves = np.array([np.einsum("ij,ij->j", of_angles, waved), of_angles.sum(axis=0)])
        of_scales = np.einsum("ij,ij->j", error, embedded)
        return [of_scales, of_waves * -scales[X.shape[1] :], *reversed(of_layers)]

    def descend(self, steps: list[Array], rate: float) -> None:
        scales, waves, *layers = self.parameters
        scales -= INPUT_RATE * rate * (steps[0] + self.recipe.sparsity)
        np.maximum(scales, 0, out=scales)
        waves -= INPUT_RATE * rate * steps[1]
        for layer, step in zip(layers, steps[2:], strict=True):
            layer -= rate * (step + self.recipe.decay * layer)

    def network(self, parameters: list[Array]) -> Network:
        scales, waves, *layers = parameters
        weights = [layer[:-1].copy() for layer in layers]
        weights[0] *= scales[:, None]
        # A weight that has all but vanished would be subnormal, and slow to multiply.
        weights = [np.where(np.abs(each) < 1e-12, 0, each) for each in weights]
        described = np.column_stack([self.waved.astype(waves.dtype), *waves])
        biases = [layer[-1].copy() for layer in layers]
        return Network(self.ramps, weights, biases, described if len(described) else None)


def _batches(rows: int, size: int, random: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from random.permutation(rows)[: rows - rows % size].reshape(-1, size)
