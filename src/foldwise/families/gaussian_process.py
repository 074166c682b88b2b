"""Gaussian process regression, with a learned warp and length scale for every column.

The kernel's parameters climb the marginal likelihood of small batches of rows (Chen et al., 2020).
Classes are regressed on as ±1.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import lapack

from foldwise.core.arrays import Array
from foldwise.families.kernel import ridge_solution
from foldwise.families.knots import quantile_spans, sorted_sample
from foldwise.families.learner import FitInputs, FittedPath, Learner, Shape
from foldwise.families.optimisers import Adam
from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.gaussian_process import GaussianProcess, WarpedKernel

BATCH, SPANS, RATE = 400, 6, 0.1
FEWEST_STEPS, MOST_STEPS = 40, 100
MOST_MIXED_COLUMNS = 30
# Each kernel's first reach, in typical distances between rows, and its first variance.
FIRST_SCALES, FIRST_VARIANCES, FIRST_NOISE = (0.7, 2.0, 0.3), (1.0, 0.2, 0.3), 0.2
# This share of the signal counts as noise, which keeps single precision stable.
JITTER = 3e-4
NOISE_FACTORS = (0.4, 1.0, 2.5)


class WarpedProcess(Learner):
    """`smooth` has an entry for each kernel. `mixing` is how far a kernel may rotate its space,
    and `prior` the precision of the normal prior on each warp's log slopes.
    """

    path = "noise"
    needs_scaling = True

    def __init__(
        self, shape: Shape, smooth: tuple[bool, ...], mixing: float = 0.1, prior: float = 1
    ) -> None:
        self.shape, self.smooth, self.prior = shape, smooth, prior
        self.mixing = mixing if shape.width <= MOST_MIXED_COLUMNS else 0
        self.settings = [{self.path: factor} for factor in NOISE_FACTORS]
        batch = min(BATCH, shape.rows)
        a_pair = Work({"process.pair": 1, "process.product": shape.width}) * len(smooth)
        self.step_work = a_pair * batch**2 + Work({"process.step": 1, "process.cube": batch**3})
        affordable = shape.seconds / 2 / self.step_work.seconds
        self.steps = int(np.clip(affordable, FEWEST_STEPS, MOST_STEPS))

    def work(self, wanted: list[int]) -> Work:
        rows = self.shape.rows
        solving = Work({"kernel.solve_pair": rows**2, "kernel.solve_cube": rows**3}) * len(wanted)
        entries = Work({"kernel.entry": rows**2 * len(self.smooth)})
        return self.step_work * self.steps + solving + entries

    def narrowed(self, ranked: list[int], positions: list[int]) -> list[int]:
        return ranked[:1] if self.shape.rows > 1500 else positions

    def fit_path(self, inputs: FitInputs, wanted: list[int]) -> FittedPath:
        targets, weight = inputs.targets(), inputs.relative_weight()
        intercept = np.average(targets, axis=0, weights=weight)
        targets, centres = targets - intercept, inputs.X.astype(np.float32)
        kernel, noise = self._learned(centres, targets / targets.std(), inputs)
        spaces = kernel.spaces(centres)
        among = kernel.between(spaces, spaces)
        noises = [NOISE_FACTORS[position] * noise / weight for position in wanted]
        solutions = [ridge_solution(among.copy(), each, targets) for each in noises]
        together = GaussianProcess(
            kernel, centres, np.hstack(solutions), np.tile(intercept, len(wanted))
        )
        outputs = [np.stack(np.hsplit(together.predict(q), len(wanted))) for q in inputs.queries]
        models = [replace(together, weights=each, intercept=intercept) for each in solutions]
        return FittedPath(outputs, models)

    def _learned(self, X: Array, targets: Array, inputs: FitInputs) -> tuple[WarpedKernel, float]:
        random = np.random.default_rng([self.shape.seed, inputs.replicate])
        likelihood = MarginalLikelihood(X, self.smooth, self.mixing, self.prior)
        optimisers = {name: Adam(each, 0.8, 0.95) for name, each in likelihood.parameters.items()}
        progress, targets = likelihood.kernel().progress(X), targets.astype(np.float32)
        for step in range(1, self.steps + 1):
            rows = random.permutation(len(X))[:BATCH]
            if step % 2 and len(X) > BATCH:
                # Random rows lie far apart, and say little of the short scales.
                space = likelihood.kernel().warped(progress)[0]
                rows = np.argsort(((space - space[rows[0]]) ** 2).sum(axis=1))[:BATCH]
            gradients = likelihood.gradients(progress[rows], targets[rows], len(X) / len(rows))
            rate = RATE * min(1, 2.5 * (1 - step / (self.steps + 1)))
            for name, gradient in gradients.items():
                likelihood.parameters[name] += rate * optimisers[name].step(gradient)
            if inputs.is_late:
                break
        return likelihood.kernel(), likelihood.noise()


class MarginalLikelihood:
    """A span's log slope is the sum of its kernel's, its column's and its own parameter."""

    def __init__(self, X: Array, smooth: tuple[bool, ...], mixing: float, prior: float) -> None:
        self.smooth, self.mixing, self.prior = list(smooth), mixing, prior
        spans = quantile_spans(sorted_sample(X), np.arange(X.shape[1]), SPANS)
        self.spans = spans if len(spans) else np.array([[0, 0, 1]], dtype=np.float32)
        self.columns = np.unique(self.spans[:, 0], return_inverse=True)[1]
        kernels, width, self.dtype = len(smooth), self.columns[-1] + 1, X.dtype
        typical = np.sqrt(X.var(axis=0).sum()) or 1
        self.parameters = {
            "kernel": np.log(np.array(FIRST_SCALES[:kernels])[:, None] / typical),
            "column": np.zeros((kernels, width)),
            "span": np.zeros((kernels, len(self.spans))),
            "variance": np.log(FIRST_VARIANCES[:kernels]),
            "noise": np.log([FIRST_NOISE]),
        }
        if mixing:
            self.parameters["mixing"] = np.zeros((kernels, width, width))

    def kernel(self) -> WarpedKernel:
        of, mixing = self.parameters, None
        slopes = np.exp(of["kernel"] + of["column"][:, self.columns] + of["span"])
        if self.mixing:
            mixing = (np.eye(of["column"].shape[1]) + self.mixing * of["mixing"]).astype(self.dtype)
        variances = np.exp(of["variance"]).astype(self.dtype)
        return WarpedKernel(self.spans, slopes.astype(self.dtype), mixing, self.smooth, variances)

    def noise(self) -> float:
        of = self.parameters
        return float(np.exp(of["noise"][0]) + JITTER * np.exp(of["variance"]).sum())

    def gradients(self, progress: Array, targets: Array, times: float) -> dict[str, Array]:
        """Of `times` the batch's log likelihood for each output, plus the log priors."""
        kernel, of = self.kernel(), self.parameters
        warped = kernel.warped(progress)
        spaces = kernel.mixed(warped)
        parts = list(
            map(_covariances_and_decay, spaces, self.smooth, kernel.variances, strict=True)
        )
        whole = sum(covariances for covariances, _ in parts) + np.diag(
            np.full(len(targets), self.noise(), self.dtype)
        )
        inverse = _inverse(whole)
        solved = inverse @ targets
        of_whole = np.dot(solved, solved.T / targets.shape[1])
        of_whole -= inverse
        of_whole *= times / 2
        found = {name: np.zeros_like(each) for name, each in of.items()}
        found["noise"] += np.trace(of_whole) * np.exp(of["noise"])
        for k, (covariances, decay) in enumerate(parts):
            on_diagonal = np.trace(of_whole) * JITTER * kernel.variances[k]
            found["variance"][k] = np.vdot(of_whole, covariances) + on_diagonal
            decay *= of_whole
            np.fill_diagonal(decay, 0)
            of_space = 2 * (decay @ spaces[k] - decay.sum(axis=1)[:, None] * spaces[k])
            if kernel.mixing is not None:
                found["mixing"][k] = self.mixing * warped[k].T @ of_space - of["mixing"][k]
                of_space = of_space @ kernel.mixing[k].T
            of_spans = (of_space[:, self.columns] * progress).sum(axis=0) * kernel.slopes[k]
            found["kernel"][k] = of_spans.sum()
            found["column"][k] = np.bincount(self.columns, of_spans) - self.prior * of["column"][k]
            found["span"][k] = of_spans - self.prior * of["span"][k]
        return found


def _covariances_and_decay(space: Array, smooth: bool, variance: float) -> tuple[Array, Array]:
    """k(r) and -k'(r) / r among the rows. Single precision can make a square negative."""
    lengths = (space * space).sum(axis=1)
    distances = space @ (-2 * space.T)
    distances += lengths[:, None] + 1e-4
    distances += lengths
    np.sqrt(np.maximum(distances, 1e-4, out=distances), out=distances)
    falling = np.exp(np.log(variance) - np.minimum(distances, 25))
    return ((distances + 1) * falling, falling) if smooth else (falling, falling / distances)


def _inverse(matrix: Array) -> Array:
    """By Cholesky. Rounding can leave a covariance short of definite, which a ridge mends."""
    factorise, invert = lapack.get_lapack_funcs(("potrf", "trtri"), (matrix,))
    for ridge in (0, 1e-3, 1e-2, 0.1, 1):
        matrix[np.diag_indices_from(matrix)] *= 1 + ridge
        factor, failed = factorise(matrix.T, lower=1)
        if not failed:
            root = invert(factor, lower=1, overwrite_c=1)[0]
            return np.asarray(root.T @ root)
    raise np.linalg.LinAlgError("the covariance is not positive definite")
