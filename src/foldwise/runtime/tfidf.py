"""The TF-IDF matrix of some rows as an operator, and ridge regression on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array, hstack

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.ngrams import Ngrams, marks

Matrix = NDArray[Any]
RAREST_NGRAM = 2
PENALTIES = (12, 4, 1.3, 0.4, 0.13)
MOST_STEPS, TOLERANCE = 20, 0.02
MOST_CONTROLS = 50


class TfIdf:
    """(rows, n-grams): whether a row holds an n-gram, times its idf, for the `most` commonest.

    In each column of text, words and characters are each scaled to about unit length. `values`,
    (rows, columns), are the rows' values in `ngrams`; the work grows with the distinct ones.
    """

    def __init__(self, ngrams: Ngrams, values: Matrix, weight: Matrix, most: int) -> None:
        seen, positions = np.unique(values, return_inverse=True)
        self.values, self.weight = positions.reshape(values.shape), weight.astype(np.float32)
        owners = np.arange(len(values)).repeat(values.shape[1])
        self._rows = marks(owners, positions.ravel(), (len(values), len(seen)))
        words, tokens, counts = ngrams.words[seen], ngrams.tokens[seen], weight @ self._rows
        with_token = counts @ tokens
        used = np.flatnonzero(with_token)
        tokens, characters = tokens[:, used], ngrams.characters[used]
        rows_with = np.minimum(counts @ words + with_token[used] @ characters, weight.sum())
        kept = np.sort(np.argsort(-rows_with, kind="stable")[:most])
        kept = kept[rows_with[kept] >= RAREST_NGRAM]
        self.keys = ngrams.keys[kept]
        self.idf = (np.log((1 + weight.sum()) / (1 + rows_with[kept])) + 1).astype(np.float16)
        idf = diags_array(self.idf.astype(np.float32))
        words, self._characters = words[:, kept] @ idf, characters[:, kept] @ idf
        self._words = _shortened(words, words.power(2).sum(axis=1))
        self._tokens = _shortened(tokens, tokens @ self._characters.power(2).sum(axis=1))

    def of_values(self, weights: Matrix) -> Matrix:
        return np.asarray(self._words @ weights + self._tokens @ (self._characters @ weights))

    def times(self, weights: Matrix) -> Matrix:
        return np.asarray(self._rows @ self.of_values(weights))

    def transposed_times(self, by_row: Matrix) -> Matrix:
        by_value = self._rows.T @ by_row
        product = self._words.T @ by_value
        product += self._characters.T @ (self._tokens.T @ by_value)
        return np.asarray(product)

    def components(self, count: int) -> Matrix:
        """(n-grams, count): the leading principal axes, by subspace iteration."""
        axes = np.zeros((len(self.keys), count), np.float32)
        start = ((self.keys[:, None] >> np.arange(1, 2 * count + 1)) & 1).astype(np.float32) - 0.5
        for _ in range(3 if len(self.keys) else 0):
            scores = self.times(start)
            scores -= np.average(scores, 0, self.weight)
            product = self.transposed_times(scores * self.weight[:, None])
            start = np.linalg.svd(product, full_matrices=False)[0]
            axes[:, : start.shape[1]] = start[:, :count]
        return axes


def _shortened(matrix: csr_array, squares: Matrix) -> csr_array:
    return csr_array(diags_array((1 / np.sqrt(squares + 1e-9)).astype(np.float32)) @ matrix)


def controls_of(rows: Columnar, texts: list[int], weight: Matrix) -> csr_array:
    """The other columns, so that a word is not credited with what they explain."""
    numbers = rows.numbers[:, :MOST_CONTROLS]
    known = (weight @ ~np.isnan(numbers)).clip(1e-9)
    centred = np.nan_to_num(numbers - weight @ np.nan_to_num(numbers) / known)
    standard = (centred / np.sqrt(weight @ centred**2 / known + 1e-30)).clip(-4, 4)
    others = [j for j in range(len(rows.labelled)) if j not in texts][:MOST_CONTROLS]
    seen, levels = np.unique(rows.codes[:, others], return_inverse=True)
    owners = np.arange(len(rows)).repeat(len(others))
    indicators = marks(owners, levels.ravel(), (len(rows), len(seen)))
    return csr_array(hstack([csr_array(standard), indicators], dtype=np.float32) / 3)


def cross_fitted_ridge(
    design: TfIdf, controls: csr_array, y: Matrix, fitted: Matrix, weight: Matrix
) -> Matrix:
    """The n-grams' weights, (n-grams, folds, outcomes), for `y`, (rows, outcomes).

    `fitted`, (rows, folds), is each row's weight in each fit. All fits take conjugate gradient
    steps together, on (K + penalty / weight) a = y. The penalty falls for as long as that helps
    the rows left out.
    """
    folds, outcomes = fitted.shape[1], y.shape[1]
    weights, y = fitted.repeat(outcomes, axis=1), np.tile(y, folds)
    left_out = weight[:, None] * (weights == 0)

    def kernel(vectors: Matrix) -> Matrix:
        weighted = weights * vectors
        of_text = design.times(design.transposed_times(weighted))
        return np.asarray(of_text + controls @ (controls.T @ weighted))

    def dots(a: Matrix, b: Matrix) -> Matrix:
        return np.asarray(np.einsum("ij,ij,ij->j", weights, a, b) + np.float32(1e-20))

    dual, predicted = np.zeros_like(y), np.zeros_like(y)
    best, best_fit, enough = dual, -np.inf, TOLERANCE**2 * dots(y, y).sum()
    for penalty in PENALTIES:
        residual = y - predicted - penalty * dual
        direction, squares = residual, dots(residual, residual)
        for _ in range(MOST_STEPS):
            moved = kernel(direction)
            change = moved + penalty * direction
            step = squares / dots(direction, change)
            dual, predicted = dual + step * direction, predicted + step * moved
            residual, before = residual - step * change, squares
            squares = dots(residual, residual)
            if squares.sum() <= enough:
                break
            direction = residual + squares / before * direction
        # The scale is left to the model that takes the score.
        fit = (left_out * predicted * y).sum() / np.sqrt((left_out * predicted**2).sum() + 1e-20)
        if fit <= best_fit * 1.001:
            break
        best, best_fit = dual, fit
    return design.transposed_times(weights * best).reshape(len(design.keys), folds, outcomes)
