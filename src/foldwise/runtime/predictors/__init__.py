"""Fitted models behind one interface, `Predictor`. Each kind has a file.

Most are plain arrays: small to store, quick to load and quick on one row. Stored models name
these classes and their fields; those of format 1 name them in this package.
"""

from foldwise.runtime.predictors.boosted import BoostedTrees
from foldwise.runtime.predictors.constant import Constant
from foldwise.runtime.predictors.forest import Forest
from foldwise.runtime.predictors.gaussian_process import GaussianProcess
from foldwise.runtime.predictors.kernel import KernelExpansion
from foldwise.runtime.predictors.linear import Linear
from foldwise.runtime.predictors.network import Network
from foldwise.runtime.predictors.predictor import Predictor
from foldwise.runtime.predictors.scikit import ScikitLearn, on_grid
from foldwise.runtime.predictors.spline import Spline

KINDS = (
    BoostedTrees,
    Constant,
    Forest,
    GaussianProcess,
    KernelExpansion,
    Linear,
    Network,
    ScikitLearn,
    Spline,
)

__all__ = [
    "KINDS",
    "BoostedTrees",
    "Constant",
    "Forest",
    "GaussianProcess",
    "KernelExpansion",
    "Linear",
    "Network",
    "Predictor",
    "ScikitLearn",
    "Spline",
    "on_grid",
]
