"""The mean log loss of a linear model, with its gradient and curvature.

Weights have shape (outputs, columns + 1), with the intercept last. Two classes have one output.
X is read in blocks and never copied; it is centred by moving the intercept.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from foldwise.core.arrays import Array
from foldwise.search.solvers.memory import row_blocks


@dataclass(frozen=True)
class Point:
    weights: Array
    loss: float
    gradient: Array


@dataclass(frozen=True)
class Penalty:
    """The sum of `l1 |w| + l2 w^2 / 2`, with a strength for each column."""

    l1: Array
    l2: Array

    def of(self, weights: Array) -> float:
        return float((self.l1 * np.abs(weights) + 0.5 * self.l2 * weights**2).sum())

    def slope(self, weights: Array, gradient: Array) -> Array:
        """The smallest subgradient of loss plus penalty: zero only at the optimum."""
        return least_slope(weights, gradient + self.l2 * weights, self.l1)


def least_slope(weights: Array, gradient: Array, l1: Array) -> Array:
    if not l1.any():
        return gradient
    pull = np.where(weights == 0, np.clip(-gradient, -l1, l1), l1 * np.sign(weights))
    return np.asarray(gradient + pull)


class LogLoss:
    def __init__(
        self, X: Array, codes: Array, class_count: int, *, intercept: bool, centre: bool
    ) -> None:
        self.rows, self.columns = X.shape
        self.outputs = 1 if class_count == 2 else class_count
        self.shape = (self.outputs, self.columns + 1)
        self.mean = X.mean(axis=0, dtype=float) if centre else np.zeros(self.columns)
        self.shares = np.bincount(codes) / self.rows
        self._X, self._constant = X, float(intercept)
        self._blocks = row_blocks(self.rows, max(self.columns, 2 * self.outputs), fewest=256)
        self._truths = [self._truth(codes[block]) for block in self._blocks]

    def uncentred(self, weights: Array) -> tuple[Array, Array]:
        """Coefficients and intercepts for the columns as they were given."""
        coefficients = weights[:, :-1]
        return coefficients, self._constant * weights[:, -1] - coefficients @ self.mean

    def at(self, weights: Array) -> Point:
        loss, gradient = 0.0, np.zeros(self.shape)
        for (X, scores), truth in zip(self._scored(weights), self._truths, strict=True):
            block_loss, residuals = (_binary if self.outputs == 1 else _multinomial)(scores, truth)
            loss += block_loss
            gradient[:, :-1] += residuals @ X
            gradient[:, -1] += residuals.sum(axis=1)
        gradient[:, :-1] -= gradient[:, -1:] * self.mean
        gradient[:, -1] *= self._constant
        return Point(weights, loss / self.rows, gradient / self.rows)

    def hessian(self, weights: Array) -> Array:
        """The Hessian over the flattened weights."""
        outputs, width = self.shape
        hessian = np.zeros((outputs * width, outputs * width))
        for X, scores in self._scored(weights):
            design, probs = self._design(X), probabilities(scores)
            if outputs == 1:
                design *= np.sqrt(probs * (1 - probs)).T
                hessian += design.T @ design
                continue
            for part in row_blocks(len(X), outputs * width, fewest=512):
                columns = np.ascontiguousarray(design[part].T)
                spread = (probs[:, None, part] * columns).reshape(outputs * width, -1)
                hessian -= spread @ spread.T
                own = (spread @ columns.T).reshape(outputs, width, width)
                every = np.arange(outputs)
                hessian.reshape(outputs, width, outputs, width)[every, :, every] += own
        return np.asarray(hessian / self.rows)

    def moments(self, *, whole: bool) -> Array:
        """The second moments of the centred columns and the constant, or only their diagonal."""
        designs = (self._design(self._X[block]) for block in self._blocks)
        parts = (d.T @ d if whole else np.einsum("ij,ij->j", d, d) for d in designs)
        return np.asarray(sum(parts) / self.rows)

    def output_curvature(self, weights: Array) -> Array:
        """The mean curvature of the loss in the scores, (outputs, outputs)."""
        total = np.zeros((self.outputs, self.outputs))
        for _, scores in self._scored(weights):
            probs = probabilities(scores)
            total += np.diag(probs.sum(axis=1)) - probs @ probs.T
        return np.asarray(total / self.rows)

    def _truth(self, codes: Array) -> Array:
        """What the loss needs of a block's classes: signs, or positions in the flat scores."""
        if self.outputs == 1:
            return 1.0 - 2.0 * codes
        return np.asarray(codes * len(codes) + np.arange(len(codes)))

    def _scored(self, weights: Array) -> Iterator[tuple[Array, Array]]:
        coefficients, intercepts = self.uncentred(weights)
        coefficients = np.ascontiguousarray(coefficients)
        for block in self._blocks:
            X = np.asarray(self._X[block], dtype=float)
            scores = coefficients @ X.T
            scores += intercepts[:, None]
            yield X, scores

    def _design(self, X: Array) -> Array:
        design = np.empty((len(X), self.columns + 1), order="F" if X.strides[0] <= 8 else "C")
        np.subtract(X, self.mean, out=design[:, :-1])
        design[:, -1] = self._constant
        return design


def probabilities(scores: Array) -> Array:
    """Probabilities from (outputs, rows) scores; with one output, those of the second class."""
    if len(scores) == 1:
        with np.errstate(over="ignore"):
            return np.asarray(1 / (1 + np.exp(-scores)))
    probs = np.exp(scores - scores.max(axis=0))
    probs /= probs.sum(axis=0)
    return np.asarray(probs)


def _binary(scores: Array, signs: Array) -> tuple[float, Array]:
    """The summed loss, and its derivative in the scores, which are overwritten."""
    scores *= signs
    # Past 36, log(1 + exp(s)) is s to the last bit.
    odds = np.minimum(scores, 36.0)
    loss = (scores - odds).sum()
    np.exp(odds, out=odds)
    np.add(odds, 1, out=scores)
    odds /= scores
    odds *= signs
    return float(loss + np.log(scores, out=scores).sum()), odds


def _multinomial(scores: Array, truth: Array) -> tuple[float, Array]:
    scores -= scores.max(axis=0)
    loss = -scores.ravel()[truth].sum()
    totals = np.exp(scores, out=scores).sum(axis=0)
    scores *= 1 / totals
    scores.ravel()[truth] -= 1
    return float(loss + np.log(totals).sum()), scores
