"""A small neural network: ReLU layers, dropout, AdamW and a running mean of the weights."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from foldwise.core.arrays import Array
from foldwise.families.learner import FitInputs, FittedPath, Shape
from foldwise.families.staged import StagedLearner
from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.network import Network, with_ramps

MOST_RAMPS = 128
FEWEST_STEPS = 300
WARM_UP_STEPS = 30
AVERAGED_EVERY = 4


class SmallNetwork(StagedLearner):
    """A running mean stands in for a falling learning rate, so every checkpoint is a fair stop.

    `ramps` piecewise-linear inputs for each measure let it bend as sharply as a tree does.
    """

    path = "steps"

    def __init__(
        self,
        shape: Shape,
        hidden: tuple[int, ...] = (128, 128),
        ramps: int = 0,
        dropout: float = 0.1,
        rate: float = 4e-3,
        decay: float = 0.05,
    ) -> None:
        self.seed, self.hidden, self.ramps = shape.seed, hidden, ramps
        self.dropout, self.rate, self.decay = dropout, rate, decay
        self.batch = 64 if shape.rows < 1500 else 128 if shape.rows < 8000 else 256
        width = shape.width + min(MOST_RAMPS, ramps * shape.width)
        weights = sum(a * b for a, b in pairwise([width, *hidden, shape.outputs]))
        of_row = Work({"network.product": weights, "network.unit": sum(hidden)})
        self.step_work = Work({"network.step": 1, "network.weight": weights}) + of_row * self.batch
        affordable = shape.seconds / self.step_work.seconds
        longest = int(max(FEWEST_STEPS, min(affordable, 250 * shape.rows / self.batch)))
        super().__init__(shortest=30, earliest_stop=200, longest=longest)

    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath:
        ramps = self._ramps(inputs.X)
        queries = [query.astype(np.float32) for query in inputs.queries]
        networks = []

        def stages() -> Iterator[list[Array]]:
            for weights, biases in self._train(inputs, ramps, [self.lengths[r] for r in wanted]):
                networks.append(Network(ramps, weights, biases))
                yield [networks[-1].predict(query) for query in queries]

        return FittedPath(self.outputs_until_stop(inputs, wanted, stages()), networks)

    def model_at(self, fitted: Any, position: int) -> Any:
        return fitted[position]

    def _ramps(self, X: Array) -> Array:
        ordered = np.sort(X[:: max(1, len(X) // 5000)], axis=0)
        measures = np.flatnonzero((np.diff(ordered, axis=0) > 0).sum(axis=0) > 3)
        each = min(self.ramps, MOST_RAMPS // max(len(measures), 1))
        at = np.linspace(0, len(ordered) - 1, each + 1).astype(int)
        spans = [
            (column, low, high)
            for column in (measures if each > 1 else [])
            for low, high in pairwise(np.unique(ordered[at, column].astype(np.float32)))
        ]
        return np.array(spans, dtype=np.float32).reshape(-1, 3)

    def _train(
        self, inputs: FitInputs, ramps: Array, stops: list[int]
    ) -> Iterator[tuple[list[Array], list[Array]]]:
        random = np.random.default_rng([self.seed, inputs.replicate])
        X = with_ramps(inputs.X.astype(np.float32), ramps)
        targets = (inputs.targets() + 1) / 2 if inputs.classes else inputs.targets()
        targets = targets.astype(np.float32)
        sizes = [X.shape[1], *self.hidden, targets.shape[1]]
        # One flat vector holds every layer, so that an update is a few array operations.
        flat, gradient, momentum, power = np.zeros((4, _count(sizes)), dtype=np.float32)
        (weights, biases), slopes = _layers(flat, sizes), _layers(gradient, sizes)
        for layer in weights[:-1]:
            layer[:] = random.normal(size=layer.shape) / np.sqrt(len(layer))
        if inputs.classes:
            shares = targets.mean(axis=0)
            biases[-1][:] = np.log(shares / (1 - shares if inputs.classes == 2 else 1))
        mean = flat.copy()
        batch = min(self.batch, len(X))
        # Random numbers cost more than the layers do, so masks are windows on one table.
        draws = random.random((batch + 1024, max(self.hidden)), dtype=np.float32)
        masks = (draws >= self.dropout) / np.float32(1 - self.dropout)
        for step, rows in enumerate(_batches(len(X), batch, random), start=1):
            starts = random.integers(1024, size=len(self.hidden))
            kept = [masks[s : s + batch, :n] for s, n in zip(starts, self.hidden, strict=True)]
            _backpropagate(X[rows], targets[rows], inputs.classes, (weights, biases), slopes, kept)
            rate = self.rate * min(1, step / WARM_UP_STEPS)
            # The offset keeps dead units' moments out of the slow subnormal range.
            gradient += 1e-12
            momentum *= 0.9
            momentum += gradient
            power *= 0.98
            power += np.square(gradient, out=gradient)
            np.sqrt(power, out=gradient)
            gradient += 1e-6
            np.divide(momentum, gradient, out=gradient)
            gradient *= rate * 0.1 * ((1 - 0.98**step) / 0.02) ** 0.5 / (1 - 0.9**step)
            flat -= gradient
            if step % AVERAGED_EVERY == 0:
                flat *= 1 - AVERAGED_EVERY * rate * self.decay
                mean += min(1, 6 * AVERAGED_EVERY / step) * (flat - mean)
            if step in stops or inputs.is_late:
                yield _layers(mean.copy(), sizes)


def _count(sizes: list[int]) -> int:
    return sum((inputs + 1) * outputs for inputs, outputs in pairwise(sizes))


def _layers(flat: Array, sizes: list[int]) -> tuple[list[Array], list[Array]]:
    """Views of each layer's weights and biases."""
    blocks = [
        flat[_count(sizes[: at + 1]) : _count(sizes[: at + 2])].reshape(inputs + 1, outputs)
        for at, (inputs, outputs) in enumerate(pairwise(sizes))
    ]
    return [block[:-1] for block in blocks], [block[-1] for block in blocks]


def _batches(rows: int, size: int, random: np.random.Generator) -> Iterator[Array]:
    while True:
        yield from random.permutation(rows)[: rows - rows % size].reshape(-1, size)


def _backpropagate(
    X: Array,
    targets: Array,
    classes: int,
    layers: tuple[list[Array], list[Array]],
    slopes: tuple[list[Array], list[Array]],
    kept: list[Array],
) -> None:
    """Write into `slopes` the gradient of the summed log loss, or of half the squared error."""
    weights, biases = layers
    signals, gates = [X], []
    for layer, bias, mask in zip(weights, biases, kept, strict=False):
        signal = signals[-1] @ layer
        signal += bias
        gates.append(mask * (signal > 0))
        signal *= gates[-1]
        signals.append(signal)
    output = signals[-1] @ weights[-1] + biases[-1]
    if classes == 2:
        output = expit(output.clip(-30, 30))
    elif classes:
        output = np.exp(np.maximum(output - output.max(axis=1, keepdims=True), -30))
        output /= output.sum(axis=1, keepdims=True)
    error = output - targets
    for at in reversed(range(len(weights))):
        np.matmul(signals[at].T, error, out=slopes[0][at])
        error.sum(axis=0, out=slopes[1][at])
        if at:
            error = error @ weights[at].T
            error *= gates[at - 1]
