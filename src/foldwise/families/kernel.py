"""Kernel ridge with a Laplace kernel, in a space stretched along the directions that matter.

The stretch comes from the mean outer product of a first fit's gradients, as in recursive feature
machines (Radhakrishnan, Beaglehole, Pandit and Belkin, 2024).
"""

import numpy as np
from scipy.linalg import cho_solve

from foldwise.core.arrays import Array
from foldwise.families.learner import FitInputs, FittedPath, Learner, Shape
from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.kernel import KernelExpansion, laplace_kernel, softened_distances

MOST_CENTRES, FEWEST_CENTRES = 3000, 300
ROWS_FOR_STRETCH = 1200
MOST_DIRECTIONS = 64
PENALTIES = (0.003, 0.03, 0.15, 0.6, 2.5)
ROWS_AT_ONCE = 2000


class LearnedKernel(Learner):
    """Past the affordable number of centres, a seeded sample of the rows serves (Nyström)."""

    path = "alpha"
    needs_scaling = True

    def __init__(
        self,
        shape: Shape,
        passes: int = 2,
        width: float = 1.5,
        exponent: float = 0.33,
        by_column: bool = False,
    ) -> None:
        """`by_column` only weights the columns, which suits those that act one at a time."""
        self.shape, self.by_column = shape, by_column
        self.seed, self.passes, self.width, self.exponent = shape.seed, passes, width, exponent
        self.centres = MOST_CENTRES
        everything = list(range(len(PENALTIES)))
        while self.centres > FEWEST_CENTRES and self.work(everything).seconds > shape.seconds:
            self.centres = int(self.centres * 0.9)
        self.settings = [{"alpha": alpha} for alpha in PENALTIES]

    def work(self, wanted: list[int]) -> Work:
        rows, width, outputs = self.shape.rows, self.shape.width, min(self.shape.outputs, 8)
        centres, sample = min(rows, self.centres), min(rows, ROWS_FOR_STRETCH)
        a_pair = {"kernel.pair": 1, "kernel.cube": sample, "kernel.product": width * (1 + outputs)}
        a_pass = Work(a_pair) * sample**2 + Work({"matrix.cube": width**3})
        solving = Work({"kernel.solve_pair": centres**2, "kernel.solve_cube": centres**3})
        entries = Work({"kernel.entry": 1, "kernel.gram": centres * (rows > centres)})
        return a_pass * self.passes + solving * len(wanted) + entries * (rows * centres)

    def narrowed(self, ranked: list[int], positions: list[int]) -> list[int]:
        return sorted(ranked[:3])

    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath:
        order = np.random.default_rng(self.seed).permutation(len(inputs.X))
        targets, weight = inputs.targets(), inputs.relative_weight()
        intercept = np.average(targets, axis=0, weights=weight)
        targets = targets - intercept
        sample = order[:ROWS_FOR_STRETCH]
        stretch = self._stretch(inputs.X[sample], targets[sample])
        mapped = inputs.X @ stretch
        is_exact = len(mapped) <= self.centres
        centres = mapped if is_exact else np.unique(mapped[order[: self.centres]], axis=0)
        among = laplace_kernel(centres, centres)
        penalties = [PENALTIES[position] for position in wanted]
        if is_exact:
            solutions = [
                ridge_solution(among.copy(), penalty / weight, targets) for penalty in penalties
            ]
        else:
            gram, moments = np.zeros_like(among), np.zeros((len(centres), targets.shape[1]))
            for start in range(0, len(mapped), ROWS_AT_ONCE):
                some = slice(start, start + ROWS_AT_ONCE)
                root = np.sqrt(weight[some, None])
                block = laplace_kernel(mapped[some], centres)
                block *= root
                gram += block.T @ block
                moments += block.T @ (root * targets[some])
            jitter = 1e-12 * np.trace(gram)
            solutions = [
                ridge_solution(gram + penalty * among, jitter, moments) for penalty in penalties
            ]
        together = KernelExpansion(
            stretch, centres, np.hstack(solutions), np.tile(intercept, len(wanted))
        )
        outputs = [np.stack(np.hsplit(together.predict(q), len(wanted))) for q in inputs.queries]
        return FittedPath(
            outputs, [KernelExpansion(stretch, centres, w, intercept) for w in solutions]
        )

    def _stretch(self, X: Array, targets: Array) -> Array:
        if targets.shape[1] > 8:
            targets = targets @ np.random.default_rng(self.seed).normal(size=(targets.shape[1], 8))
        stretch = self._sized(np.eye(X.shape[1]), X)
        for _ in range(self.passes):
            mapped = X @ stretch
            distances = softened_distances(mapped, mapped)
            kernel = np.exp(-distances)
            slopes = kernel / distances
            np.fill_diagonal(slopes, 0)
            outer = np.zeros((X.shape[1], X.shape[1]))
            for weights in ridge_solution(kernel, 0.1, targets).T:
                pull = slopes @ (weights[:, None] * mapped) - (slopes @ weights)[:, None] * mapped
                gradients = pull @ stretch.T
                outer += gradients.T @ gradients
            strengths, directions = np.linalg.eigh(outer)
            if strengths[-1] <= 0:
                break
            stretch = (directions * strengths.clip(0) ** self.exponent)[:, -MOST_DIRECTIONS:]
            stretch = self._sized(stretch, X)
        if self.by_column:
            lengths = np.linalg.norm(stretch, axis=1)
            longest = np.argsort(lengths, kind="stable")[-MOST_DIRECTIONS:]
            stretch = self._sized(np.diag(lengths)[:, longest], X)
        return stretch

    def _sized(self, stretch: Array, X: Array) -> Array:
        """Scale the space so that two rows are typically 1/`width` apart."""
        typical = np.sqrt(2 * (X @ stretch).var(axis=0).sum())
        return np.asarray(stretch / (self.width * typical or 1))


def ridge_solution(matrix: Array, ridge: float | Array, right: Array) -> Array:
    """Solve (matrix + diag(ridge)) x = right, spoiling `matrix`. NumPy's Cholesky frees the GIL."""
    matrix[np.diag_indices_from(matrix)] += ridge
    return np.asarray(cho_solve((np.linalg.cholesky(matrix).T, False), right, check_finite=False))
