"""The types that a stored model may name. The model itself has no say in this."""

import os
from importlib import import_module

# Set to 1, it lets a model name any type, and be a pickle wherever it lies.
TRUST_VARIABLE = "FOLDWISE_TRUST_MODELS"
# Every class that these packages define is trusted, and none of their functions.
OWN_PACKAGES = ("foldwise.runtime.", "foldwise.estimators.")
# skops itself trusts plain values, arrays and scikit-learn's estimators.
LISTED = {
    # Parts of the built-in families.
    "foldwise.runtime.predictors.on_grid",
    "foldwise.runtime.predictors.scikit.on_grid",
    "scipy.sparse._csr.csr_array",
    # Parts of the estimators that users most often bring.
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "lightgbm.sklearn.LGBMRegressor",
    "numpy.dtype",
    "scipy._lib.array_api_compat.numpy._aliases.asarray",
    "scipy.interpolate._bsplines.BSpline",
    "sklearn._loss.loss.HalfTweedieLossIdentity",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.feature_selection._univariate_selection.f_regression",
    "sklearn.gaussian_process._gpc._BinaryGaussianProcessClassifierLaplace",
    "sklearn.gaussian_process.kernels.ConstantKernel",
    "sklearn.gaussian_process.kernels.Product",
    "sklearn.gaussian_process.kernels.RBF",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.tree._tree.Tree",
}


class UntrustedModel(ValueError):
    """Loading the model would run code that foldwise does not know."""


def trusts_all() -> bool:
    return os.environ.get(TRUST_VARIABLE) == "1"


def is_trusted(name: str) -> bool:
    """
    >>> is_trusted("foldwise.runtime.blend.Blend"), is_trusted("foldwise.runtime.storage.Path")
    (True, False)
    """
    if name in LISTED:
        return True
    if not name.startswith(OWN_PACKAGES):
        return False
    module, _, attribute = name.rpartition(".")
    try:
        found = getattr(import_module(module), attribute)
    except ImportError, AttributeError:
        return False
    # A module's attributes include all that it imports.
    return isinstance(found, type) and found.__module__.startswith(OWN_PACKAGES)


def require_trusted(names: list[str]) -> None:
    if not trusts_all() and (foreign := [name for name in names if not is_trusted(name)]):
        raise UntrustedModel(f"It names types that foldwise does not trust: {', '.join(foreign)}.")
