"""The courses' estimators, in NumPy, written to be read beside their formulas.

Like `foldwise.runtime`, this package ships with logged models and imports nothing else of foldwise.
"""

from sklearn.preprocessing import PolynomialFeatures, SplineTransformer

from foldwise.estimators.basis import GaussianBasis
from foldwise.estimators.descent import DivergenceError
from foldwise.estimators.kmeans import KMeans
from foldwise.estimators.least_squares import CollinearityWarning, LeastSquares
from foldwise.estimators.logistic import Logistic, logistic_cost, sigmoid
from foldwise.estimators.neighbours import NeighboursClassifier, NeighboursRegressor
from foldwise.estimators.principal_components import PrincipalComponents
from foldwise.estimators.svm import NotSeparableError, SupportVectorMachine

__all__ = [
    "CollinearityWarning",
    "DivergenceError",
    "GaussianBasis",
    "KMeans",
    "LeastSquares",
    "Logistic",
    "NeighboursClassifier",
    "NeighboursRegressor",
    "NotSeparableError",
    "PolynomialFeatures",
    "PrincipalComponents",
    "SplineTransformer",
    "SupportVectorMachine",
    "logistic_cost",
    "sigmoid",
]
