"""A neural network."""

from dataclasses import dataclass

import numpy as np

from foldwise.runtime.costs import Work
from foldwise.runtime.predictors.predictor import Matrix, Predictor


@dataclass
class Network(Predictor):
    """Layers with ReLU between them, on the inputs, their `ramps` and their `waves`.

    Each wave, (column, frequency, phase), adds a cosine of its column.
    """

    ramps: Matrix
    weights: list[Matrix]
    biases: list[Matrix]
    waves: Matrix | None = None

    def predict(self, X: Matrix) -> Matrix:
        signal = with_ramps(X, self.ramps)
        if self.waves is not None:
            columns, frequencies, phases = self.waves.T
            signal = np.hstack([signal, np.cos(X[:, columns.astype(int)] * frequencies + phases)])
        for weights, bias in zip(self.weights[:-1], self.biases, strict=False):
            signal = signal @ weights
            signal += bias
            np.maximum(signal, 0, out=signal)
        return np.asarray(signal @ self.weights[-1] + self.biases[-1])

    def work(self) -> Work:
        weights = sum(layer.size for layer in self.weights)
        waves = 0 if self.waves is None else len(self.waves)
        return Work(
            {"predict.network": 1, "predict.network_weight": weights, "predict.wave": waves}
        )


def with_ramps(X: Matrix, ramps: Matrix) -> Matrix:
    """Each (column, low, high) adds an input that rises from -1/2 at low to 1/2 at high."""
    if not len(ramps):
        return X
    columns, low, high = ramps.T.astype(X.dtype)
    rising = (X[:, columns.astype(int)] - low) / (high - low)
    return np.hstack([X, rising.clip(0, 1, out=rising) - 0.5])
