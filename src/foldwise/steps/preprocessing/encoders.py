"""The unfitted encoders that the families may ask for."""

from foldwise.core.training import Training
from foldwise.runtime.features import Encoder


def default_encoders(training: Training) -> dict[str, Encoder]:
    """The unfitted preprocessors, by the names that families ask for. Each fold fits its own."""
    columns, task = [training.columns[name] for name in training.features], training.target.task
    return {
        "linear": Encoder(columns, "linear", task),
        "smooth": Encoder(columns, "smooth", task),
        "trees": Encoder(columns, "trees", task, indicators=8, means_from=4),
        "forest": Encoder(columns, "linear", task, indicators=8, means_from=4),
    }
