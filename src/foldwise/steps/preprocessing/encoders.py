"""The unfitted encoders that the families may ask for."""

import re
from dataclasses import replace

import numpy as np

from foldwise.core.training import Training
from foldwise.runtime.encoders.base import ColumnEncoder
from foldwise.runtime.encoders.codes import Codes
from foldwise.runtime.encoders.generated import Generated
from foldwise.runtime.encoders.text import TextScores
from foldwise.runtime.features import Encoder
from foldwise.runtime.typed_table import TableEncoder

MOST_TEXT_COLUMNS = 8
# A category of words is read as text too, if this share of its rows has a level of few rows.
RARE_SHARE, FEW_ROWS, FEWEST_LEVELS = 0.02, 10, 32


def default_encoders(training: Training) -> dict[str, Encoder]:
    """The unfitted preprocessors, by the names that families ask for. Each fold fits its own.

    "generated" is there only with several columns, and "text" only with text.
    """
    target, options = training.target, training.options
    shares = tuple(f"share of {target.name} = {label}" for label in target.classes)
    monotone = dict.fromkeys(options.increasing, 1) | dict.fromkeys(options.decreasing, -1)
    linear = Encoder(
        [training.columns[name] for name in training.features],
        task=target.task,
        target_names=shares or (f"mean of {target.name}",),
        positive=target.positive,
        monotone=tuple(monotone.items()),
    )
    texts = _text_columns(training)
    text: tuple[ColumnEncoder, ...] = (TextScores(texts),) if texts else ()
    # Trees can cut out single values by themselves, so they get only the clearest codes.
    forest = replace(linear, indicators=8, means_from=4, further=(*text, Codes(10)))
    encoders = {
        "linear": linear,
        "smooth": replace(linear, view="smooth", further=(*text, Codes())),
        "trees": replace(forest, view="trees"),
        "forest": forest,
        "table": TableEncoder(linear.columns),
    }
    if len(training.features) - len(monotone) > 1:
        generated = Generated(spared=tuple(monotone))
        encoders["generated"] = replace(forest, view="trees", further=(*text, generated))
    if text:
        encoders["text"] = replace(linear, further=text)
    return encoders


def _text_columns(training: Training) -> list[int]:
    """Positions among the labelled columns: those with the most text in their distinct values."""
    rows, sizes = training.columnar, {}
    for column, name in enumerate(rows.labelled):
        values, codes = rows.levels(column)
        counts = np.bincount(codes)
        is_dirty = len(values) > FEWEST_LEVELS and np.mean(counts[codes] < FEW_ROWS) > RARE_SHARE
        some = values[:: -(-len(values) // 500)]
        wordy = np.mean([re.search(r"[^\W\d]{2}", value) is not None for value in some]) > 0.5
        if training.columns[name].type == "text" or (is_dirty and wordy):
            sizes[column] = len(values) * np.mean([*map(len, some)])
    return sorted(sorted(sizes, key=lambda column: -sizes[column])[:MOST_TEXT_COLUMNS])
