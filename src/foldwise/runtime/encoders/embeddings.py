"""What a linear model makes of a text's sentence embedding."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from foldwise.runtime.columnar import Columnar
from foldwise.runtime.costs import Work
from foldwise.runtime.encoders.base import INNER_FOLDS, ColumnEncoder, Feature, Matrix, Targets
from foldwise.runtime.encoders.text import text_outcomes
from foldwise.runtime.sentences import PACKAGES, sentence_model

COMPONENTS = 8
PENALTY = 1.0


@dataclass(eq=False)
class Embeddings(ColumnEncoder):
    """Cross-fitted ridge scores and the leading components of one column's embeddings.

    The sentence model is not stored: it is found at `source`, and must have this `digest`.
    """

    packages: ClassVar[frozenset[str]] = frozenset(PACKAGES)
    column: int
    source: str
    digest: str

    def fit_transform(self, rows: Columnar, targets: Targets) -> tuple[Matrix, list[Feature]]:
        (y, outcomes), (vectors, positions) = text_outcomes(targets), self._vectors(rows)
        self.mean = np.average(vectors, 0, np.bincount(positions, targets.weight))
        X, folds = vectors[positions] - self.mean, targets.inner_folds
        weighted = X * targets.weight[:, None]
        grams = np.array([weighted[folds == k].T @ X[folds == k] for k in range(INNER_FOLDS)])
        sums = np.array([weighted[folds == k].T @ y[folds == k] for k in range(INNER_FOLDS)])
        others = 1 - np.eye(INNER_FOLDS)
        penalised = np.tensordot(others, grams, 1) + PENALTY * np.eye(X.shape[1])
        by_fold = np.linalg.solve(penalised, np.tensordot(others, sums, 1))
        axes = np.linalg.eigh(grams.sum(axis=0))[1][:, ::-1][:, :COMPONENTS]
        self.weights = np.hstack([by_fold.mean(axis=0), axes])
        matrix = self.transform(rows)
        for k, weights in enumerate(by_fold):
            matrix[folds == k, : len(outcomes)] = X[folds == k] @ weights
        name = rows.labelled[self.column]
        kinds = [f"embedding score: {outcome}" for outcome in outcomes]
        kinds += [f"embedding component {j + 1}" for j in range(axes.shape[1])]
        return matrix, [Feature(f"{name} ({kind})", (name,)) for kind in kinds]

    def transform(self, rows: Columnar) -> Matrix:
        vectors, positions = self._vectors(rows)
        return np.asarray(((vectors - self.mean) @ self.weights)[positions], np.float32)

    def planned_width(self, rows: Columnar, targets: Targets) -> int:
        return len(text_outcomes(targets)[1]) + COMPONENTS

    def row_work(self) -> Work:
        """For a text that was embedded before, as when a column is shuffled."""
        return Work({"predict.input": 1000})

    def _vectors(self, rows: Columnar) -> tuple[Matrix, Matrix]:
        """Those of the distinct texts, and each row's position among them."""
        model = sentence_model(self.source)
        if model.digest != self.digest:
            raise ValueError(
                f"The sentence model '{self.source}' has changed since this model was trained. "
                "Put the earlier files back, or train again."
            )
        seen, positions = rows.renumbered(self.column)
        return model.vectors(rows.values[seen]), positions
