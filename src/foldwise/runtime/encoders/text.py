"""What linear models on the TF-IDF of word and character n-grams make of a text."""

from dataclasses import dataclass, replace

import numpy as np

from foldwise.runtime.columnar import Columnar, find
from foldwise.runtime.costs import Work
from foldwise.runtime.encoders.base import (
    INNER_FOLDS,
    ColumnEncoder,
    Feature,
    Matrix,
    Targets,
    digest,
)
from foldwise.runtime.ngrams import LONGEST_TEXT, Ngrams, ngrams_of
from foldwise.runtime.tfidf import TfIdf, controls_of, cross_fitted_ridge

MOST_CLASSES, MOST_CLASSES_FOR_BAYES = 50, 10
COMPONENTS = 4
# Tokens of the fitted rows, times outcomes. Further rows are only scored.
MOST_FITTED_TOKENS = 5_000_000
MOST_WEIGHTS = 600_000


@dataclass(eq=False)
class NgramWeights:
    """For each of the sorted `keys`, and last for any other n-gram: its idf, then its weights."""

    keys: Matrix
    table: Matrix

    def of(self, ngrams: Ngrams) -> Matrix:
        """(n-grams, 1 + scores): the squared idf, then the idf times each weight."""
        table = self.table[find(self.keys, ngrams.keys)].astype(np.float32)
        return np.asarray(table * table[:, :1])

    def effects(self, ngrams: Ngrams, values: Matrix) -> tuple[Matrix, Matrix]:
        """For each token: in how many of `values` it is, and what it adds to their scores on
        average, (tokens, scores). Pairs of tokens are left aside.
        """
        table, held = self.of(ngrams), ngrams.tokens[values]
        of_characters, counts = ngrams.characters @ table, held.sum(axis=0)
        squares = np.column_stack([ngrams.words[values] @ table[:, 0], held @ of_characters[:, 0]])
        scales = held.T @ (1 / np.sqrt(squares + 1e-9)) / counts.clip(1)[:, None]
        return counts, table[ngrams.own, 1:] * scales[:, :1] + of_characters[:, 1:] * scales[:, 1:]

    def scores(self, ngrams: Ngrams) -> Matrix:
        """(values, scores). Words and characters are each scaled to unit length."""
        table = self.of(ngrams)
        blocks = (ngrams.words @ table, ngrams.tokens @ (ngrams.characters @ table))
        words, characters = (each[:, 1:] / np.sqrt(each[:, :1] + 1e-9) for each in blocks)
        return np.asarray(words + characters)


@dataclass(eq=False)
class TextScores(ColumnEncoder):
    """For each of `columns`: its part of one ridge regression on all the columns, its own naive
    Bayes score, both cross-fitted for each of `outcomes`, and its leading components.
    """

    columns: list[int]
    longest: int = LONGEST_TEXT

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        centred, self.outcomes = text_outcomes(targets)
        if not self.outcomes:
            return centred, []
        # The encoders of one fold share one fit, which is then also stored and run once.
        self.weights, matrix = rows.cache.get(
            ("text", digest(rows, replace(targets, centred=centred)), self.longest, *self.columns),
            lambda: self._fitted(rows, targets, centred),
        )
        names = [rows.labelled[column] for column in self.columns]
        kinds = _score_names(self.outcomes)
        return matrix, [Feature(f"{name} ({kind})", (name,)) for name in names for kind in kinds]

    def transform(self, rows: Columnar) -> Matrix:
        return self._scored(self.weights, rows)

    def planned_width(self, rows: Columnar, targets: Targets) -> int:
        return len(self.columns) * len(_score_names(text_outcomes(targets)[1]))

    def row_work(self) -> Work:
        return Work({"predict.input": 200 * len(self.columns)})

    def _scored(self, weights: NgramWeights, rows: Columnar) -> Matrix:
        ngrams = ngrams_of(rows, self.columns, self.longest)
        scores = rows.cache.get(weights, lambda: weights.scores(ngrams))
        found = scores[rows.codes[:, self.columns] + ngrams.shifts]
        return np.asarray(found.reshape(len(rows), len(self.columns) * scores.shape[1]))

    def _fitted(
        self, rows: Columnar, targets: Targets, centred: Matrix
    ) -> tuple[NgramWeights, Matrix]:
        ngrams, outcomes = ngrams_of(rows, self.columns, self.longest), centred.shape[1]
        values = rows.codes[:, self.columns] + ngrams.shifts
        tokens = np.diff(ngrams.tokens.indptr)[values].sum() + 10 * len(rows)
        # Whole units are drawn, so that a row which is only scored shares no target with the fit.
        drawn = (targets.units >> np.uint64(16)) % np.uint64(2**20)
        bound = np.quantile(drawn, min(1, MOST_FITTED_TOKENS / (tokens * max(outcomes, 2))))
        some = np.flatnonzero(drawn <= bound)
        sample, centred = targets.take(some), centred[some].astype(np.float32)
        width = len(_score_names(self.outcomes))
        design = TfIdf(ngrams, values[some], sample.weight, MOST_WEIGHTS // max(width, 6))
        fitted = sample.weight[:, None] * (sample.inner_folds[:, None] != np.arange(INNER_FOLDS))
        fitted = fitted.astype(np.float32)
        controls = controls_of(rows.take(some), self.columns, sample.weight)
        by_fold = [cross_fitted_ridge(design, controls, centred, fitted, sample.weight)]
        if outcomes <= MOST_CLASSES_FOR_BAYES:
            by_fold.append(_naive_bayes(design, centred, fitted, bool(targets.classes)))
        learned = np.concatenate(by_fold, axis=2)
        table = np.column_stack([design.idf, learned.mean(axis=1), design.components(COMPONENTS)])
        stored = np.pad(table, [(0, 1), (0, 0)]).clip(-6e4, 6e4).astype(np.float16)
        weights = NgramWeights(design.keys, stored)

        matrix = self._scored(weights, rows).reshape(len(rows), len(self.columns), width)
        for fold in range(INNER_FOLDS):
            own = sample.inner_folds == fold
            scores = design.of_values(learned[:, fold])[design.values[own]]
            matrix[some[own], :, : learned.shape[2]] = scores
        return weights, matrix.reshape(len(rows), -1)


def _score_names(outcomes: list[str]) -> list[str]:
    names = [f"text score: {outcome}" for outcome in outcomes]
    if len(outcomes) <= MOST_CLASSES_FOR_BAYES:
        names += [f"naive Bayes: {outcome}" for outcome in outcomes]
    return names + [f"text component {j + 1}" for j in range(COMPONENTS)]


def text_outcomes(targets: Targets) -> tuple[Matrix, list[str]]:
    """Every class, and of a skewed, positive target its logarithm too: words often multiply it."""
    y = targets.y
    if targets.classes:
        return targets.indicators(MOST_CLASSES)
    if not targets.names or y.min() <= 0 or np.average(targets.centred**3, 0, targets.weight) < 1:
        return targets.centred, targets.names
    logs = np.log(y) - np.average(np.log(y), 0, targets.weight)
    return np.column_stack([targets.centred, logs]), [*targets.names, f"log {targets.names[0]}"]


def _naive_bayes(design: TfIdf, centred: Matrix, fitted: Matrix, are_classes: bool) -> Matrix:
    """(n-grams, folds, outcomes): each n-gram's log odds of a class, or its mean of a value."""
    outcomes = (centred > 0) if are_classes else centred
    products = (fitted[:, :, None] * outcomes[:, None, :]).reshape(len(centred), -1)
    totals = design.transposed_times(fitted)[:, :, None]
    sums = design.transposed_times(products).reshape(
        len(totals), *fitted.shape[1:], centred.shape[1]
    )
    if not are_classes:
        return np.asarray(sums / (totals + 0.5))
    within, without = sums + 0.05, np.maximum(totals - sums, 0) + 0.05
    return np.asarray(np.log(within / within.sum(axis=0) / (without / without.sum(axis=0))))
