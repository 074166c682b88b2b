"""Raw scores of a LightGBM model, by the library's C API.

LightGBM's Python package imports scikit-learn, which takes longer than the rest of a prediction,
and its checks cost more than the trees do for one row.
"""

import weakref
from collections.abc import Callable
from ctypes import CDLL, byref, c_char_p, c_int, c_int64, c_void_p
from functools import cache, partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from foldwise.runtime.predictors.predictor import Matrix

# The values of C_API_DTYPE_FLOAT32, C_API_DTYPE_FLOAT64 and C_API_PREDICT_RAW_SCORE.
FLOAT32, FLOAT64, RAW_SCORE = 0, 1, 1


def raw_scorer(model: bytes) -> Callable[[Matrix], Matrix]:
    """A function from rows to raw scores, for a model in LightGBM's text format."""
    if library := _library():
        return _Booster(library, model).raw_scores
    from lightgbm import Booster

    scores = partial(Booster(model_str=model.decode()).predict, raw_score=True, num_threads=1)
    return lambda X: np.reshape(scores(X), (len(X), -1))


@cache
def _library() -> CDLL | None:
    """None where the library is not inside its package, as it is in LightGBM's own wheels."""
    package = find_spec("lightgbm")
    files = (
        Path(package.origin).parent.glob("*/lib_lightgbm.*") if package and package.origin else ()
    )
    for path in files:
        if path.suffix in (".so", ".dylib", ".dll"):
            library = CDLL(str(path))
            library.LGBM_GetLastError.restype = c_char_p
            return library
    return None


class _Booster:
    def __init__(self, library: CDLL, model: bytes) -> None:
        self._library, self._handle, outputs = library, c_void_p(), c_int()
        self._check(
            library.LGBM_BoosterLoadModelFromString(model, byref(c_int()), byref(self._handle))
        )
        # At exit, another thread may still be predicting.
        weakref.finalize(self, library.LGBM_BoosterFree, self._handle).atexit = False
        self._check(library.LGBM_BoosterGetNumClasses(self._handle, byref(outputs)))
        self._outputs = outputs.value

    def raw_scores(self, X: Matrix) -> Matrix:
        is_single = X.dtype == np.float32
        X = np.ascontiguousarray(X, np.float32 if is_single else np.float64)
        scores = np.empty((len(X), self._outputs))
        is_row_major, first_iteration, iterations = 1, 0, -1
        status = self._library.LGBM_BoosterPredictForMat(
            self._handle,
            c_void_p(X.ctypes.data),
            FLOAT32 if is_single else FLOAT64,
            *X.shape,
            is_row_major,
            RAW_SCORE,
            first_iteration,
            iterations,
            b"num_threads=1",
            byref(c_int64()),
            c_void_p(scores.ctypes.data),
        )
        self._check(status)
        return scores

    def _check(self, status: int) -> None:
        if status:
            raise ValueError(f"LightGBM: {self._library.LGBM_GetLastError().decode()}")
