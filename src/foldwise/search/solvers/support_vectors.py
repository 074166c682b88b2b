"""Fit a support vector machine for each of several C on one kernel."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from sklearn import config_context

from foldwise.core.arrays import Array
from foldwise.estimators.kernel_rows import KernelRows
from foldwise.estimators.svm_dual import SvmDual, precision_for
from foldwise.estimators.svm_kernel import SvmKernel
from foldwise.search.settings import Estimator, configured
from foldwise.search.solvers.memory import most_floats, row_blocks

# On fewer rows in a pair of classes, libsvm is done before a few rounds of Python are.
FEWEST_ROWS_FOR_WARM_STARTS = 800
# Past this C K(x, x), the rounding of libsvm's single-precision kernel shapes its answer.
LARGEST_PRODUCT = 5e3
MOST_STEPS = 2_000_000


@dataclass
class Machine:
    """SVC's `dual_coef_`, with a column for every fitted row, and its `intercept_`.

    In two cases the optimum does not say what libsvm would give. With no coefficient strictly
    within its bounds, the intercept is not unique. And where the decision values hardly vary,
    their order depends on where the solver stopped.
    """

    coefficients: Array
    intercepts: Array
    has_own_intercept: bool = False
    has_own_order: bool = False


class SvmFitter:
    """Fits machines to `y`: a target, or with `class_weights` each row's class, in order."""

    def __init__(self, model: Estimator, y: Array, class_weights: Array | None) -> None:
        self._model, self._y, self._weights = model, y, class_weights
        self._class_count = 2 if class_weights is None else len(class_weights)
        # Every gamma uses this in turn. Pages that are never written cost nothing.
        self._memory = np.empty(min(len(y) ** 2, max(most_floats(), 2 * len(y))))
        self._whole_kernel: SvmKernel | None = None

    def fit(self, kernel: SvmKernel, Cs: Sequence[float], epsilon: float) -> list[Machine]:
        """A machine for each of the ascending Cs, or for as many of the first as were solved."""
        is_convex = self._model.kernel != "poly" or self._model.coef0 >= 0
        is_large = 2 * len(self._y) >= FEWEST_ROWS_FOR_WARM_STARTS * self._class_count
        moderate = [C for C in Cs if C * kernel.diagonal.mean() <= LARGEST_PRODUCT]
        machines = self._by_warm_starts(kernel, moderate, epsilon) if is_convex and is_large else []
        return [*machines, *self.by_libsvm(kernel, Cs[len(machines) :], epsilon)]

    def _by_warm_starts(self, kernel: SvmKernel, Cs: list[float], epsilon: float) -> list[Machine]:
        y, count, self._whole_kernel = self._y, self._class_count, None
        memory: Array = self._memory.view(
            precision_for(max(Cs, default=0), kernel.diagonal, self._model.tol)
        )
        pairs = list(combinations(range(count), 2))
        machines = [Machine(np.zeros((count - 1, len(y))), np.zeros(len(pairs))) for _ in Cs]
        for pair, (first, second) in enumerate(pairs):
            if self._weights is None:
                rows, lines = np.arange(len(y)), 0 * np.arange(len(y))
                target, low, high = y, -np.ones(len(y)), np.ones(len(y))
            else:
                rows = np.flatnonzero((y == first) | (y == second))
                lines = np.where(y[rows] == first, second - 1, first)
                # scikit-learn's values are positive for the first of a pair, unless it is the only.
                target = np.where(y[rows] == (first if count > 2 else second), 1.0, -1.0)
                bounds = target * self._weights[y[rows]]
                low, high = np.minimum(bounds, 0), np.maximum(bounds, 0)
            part = kernel.on(rows)
            cached = KernelRows(part.rows, part.diagonal, memory)
            dual = SvmDual(cached, target, low, high, epsilon)
            for at, (C, machine) in enumerate(zip(Cs, machines, strict=False)):
                if not dual.solve(C, self._model.tol, MOST_STEPS):
                    machines = machines[:at]
                    break
                machine.coefficients[lines, rows] = dual.beta
                machine.intercepts[pair] = dual.offset
                shares = np.abs(dual.beta) / (C * np.maximum(high, -low))
                machine.has_own_intercept |= not (np.abs(shares - 0.5) < 0.5 - 1e-6).any()
                lower, upper = np.percentile(target - dual.residuals, [25, 75])
                machine.has_own_order |= upper - lower < 100 * self._model.tol
        return machines

    def by_libsvm(
        self, kernel: SvmKernel, Cs: Sequence[float], epsilon: float
    ) -> Iterator[Machine]:
        """libsvm's machine for each of the ascending Cs; none if the kernel does not fit."""
        if not Cs or len(self._memory) < len(self._y) ** 2:
            return
        matrix = self._memory.reshape(len(self._y), -1)
        if kernel is not self._whole_kernel:
            for block in row_blocks(*matrix.shape):
                matrix[block] = kernel.rows(block)
            self._whole_kernel = kernel
        weights = np.ones(1) if self._weights is None else self._weights
        own = (
            {"epsilon": epsilon}
            if self._weights is None
            else {"class_weight": dict(enumerate(weights))}
        )
        fitted, is_held_back = configured(self._model, {"kernel": "precomputed", **own}), True
        for C in Cs:
            # Once C holds no coefficient back, a larger C has the same solution.
            if is_held_back:
                fitted.C = C
                with config_context(assume_finite=True, skip_parameter_validation=True):
                    fitted.fit(matrix, self._y)
                coefficients = np.zeros((self._class_count - 1, len(self._y)))
                coefficients[:, fitted.support_] = fitted.dual_coef_
                is_held_back = bool(np.abs(coefficients).max() >= C * weights.min() * (1 - 1e-9))
            yield Machine(coefficients, fitted.intercept_)
