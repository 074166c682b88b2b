"""PCA in a pipeline: one decomposition serves every number of components."""

from collections.abc import Iterator
from copy import copy
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.decomposition import PCA

from foldwise.search.fold import FoldData, NotCovered
from foldwise.search.settings import Estimator, Settings, configured, grouped, without

_BY_COMPONENT = (
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
)


def shared_components(
    step: Estimator, settings: Settings, fold: FoldData
) -> Iterator[tuple[int, PCA, FoldData]]:
    """The fitted PCA and the fold behind it, for the settings that an exact solver would take."""
    if type(step) is not PCA or len(settings) < 2:
        return
    try:
        shape = fold.matrix.shape
    except NotCovered:
        return
    for shared, group in grouped(settings, lambda setting: without(setting, ["n_components"])):
        model = configured(step, shared)
        asked = {at: point.get("n_components", model.n_components) for at, point in group.items()}
        solvers = {at: _exact_solver(model.svd_solver, size, shape) for at, size in asked.items()}
        sizes = {at: size for at, size in asked.items() if solvers[at]}
        if len(sizes) < 2:
            continue
        is_counted = all(isinstance(size, Integral) for size in sizes.values())
        whole = configured(model, {"svd_solver": solvers[next(iter(sizes))], "copy": True})
        whole.set_params(n_components=max(sizes.values()) if is_counted else None)
        try:
            scores = whole.fit_transform(fold.X)
        except ValueError:
            continue  # The plain fits record the error.
        for position, size in sizes.items():
            pca = _leading(whole, size, min(shape))
            pca.set_params(n_components=size, svd_solver=model.svd_solver, copy=model.copy)
            leading = getattr(scores, "iloc", scores)[:, : pca.n_components_]
            yield position, pca, fold.then(copy(leading), pca.transform)


def _exact_solver(solver: Any, size: Any, shape: tuple[int, ...]) -> str | None:
    """The solver that PCA's documented policy picks, unless it is approximate or would fail."""
    is_count = isinstance(size, Integral) and 1 <= int(size) <= min(shape)
    if not (is_count or size is None or (isinstance(size, float) and 0 < size < 1)):
        return None
    if solver != "auto":
        return solver if solver in ("full", "covariance_eigh") else None
    if shape[1] <= 1000 and shape[0] >= 10 * shape[1]:
        return "covariance_eigh"
    is_randomised = max(shape) > 500 and is_count and size < 0.8 * min(shape)
    return None if is_randomised else "full"


def _leading(whole: PCA, size: Any, rank: int) -> PCA:
    if size is None:
        count = rank
    elif isinstance(size, Integral):
        count = int(size)
    else:
        explained = np.cumsum(whole.explained_variance_ratio_)
        count = min(int(np.searchsorted(explained, size, side="right")) + 1, rank)
    pca = copy(whole)
    for name in _BY_COMPONENT:
        setattr(pca, name, getattr(whole, name)[:count].copy(order="K"))
    pca.n_components_ = count
    if count < whole.n_components_:
        spectrum = len(whole.mean_) if whole.svd_solver == "covariance_eigh" else rank
        beyond = whole.noise_variance_ * (spectrum - whole.n_components_)
        left_out = whole.explained_variance_[count:].sum() + beyond
        pca.noise_variance_ = left_out / (spectrum - count)
    return pca
