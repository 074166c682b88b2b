"""The unfitted encoders that the families may ask for."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from foldwise.core.errors import InputError
from foldwise.core.training import Training
from foldwise.runtime.encoders.codes import Codes
from foldwise.runtime.encoders.derived import Derived
from foldwise.runtime.encoders.embeddings import Embeddings
from foldwise.runtime.encoders.generated import Generated
from foldwise.runtime.encoders.text import TextScores
from foldwise.runtime.features import Encoder
from foldwise.runtime.ngrams import LONGEST_TEXT
from foldwise.runtime.sentences import FILES, sentence_model
from foldwise.runtime.typed_table import TableEncoder
from foldwise.steps.preprocessing.directions import directions_of

MOST_TEXT_COLUMNS = 8
# In all the training rows together. Beyond it, only the start of each text is read.
MOST_CHARACTERS = 60_000_000
# A category of words is read as text too, if this share of its rows has a level of few rows.
RARE_SHARE, FEW_ROWS, FEWEST_LEVELS = 0.02, 10, 32


def default_encoders(training: Training) -> dict[str, Encoder]:
    """The unfitted preprocessors, by the names that families ask for. Each fold fits its own.

    The generated ones are there only with several columns, and "text" only with text.
    """
    target, directions = training.target, directions_of(training)
    shares = tuple(f"share of {target.name} = {label}" for label in target.classes)
    derived = (Derived(training.derived, directions.bounds),) if training.derived else ()
    texts = _text_columns(training, directions.hidden)
    longest = _longest_text(training, texts)
    linear = Encoder(
        [training.columns[name] for name in training.features],
        task=target.task,
        further=derived,
        longest_text=longest,
        target_names=shares or (f"mean of {target.name}",),
        positive=target.positive,
        monotone=tuple(directions.signs.items()),
        hidden=tuple(directions.hidden),
    )
    of_text = [TextScores(texts, longest)] if texts else []
    common = (*derived, *of_text, *_embeddings(training.options.embeddings, texts))
    # Trees can cut out single values by themselves, so they get only the clearest codes.
    forest = replace(linear, indicators=8, means_from=4, further=(*common, Codes(10)))
    encoders = {
        "linear": linear,
        "smooth": replace(linear, view="smooth", further=(*common, Codes())),
        "trees": replace(forest, view="trees"),
        "forest": forest,
        "table": TableEncoder(linear.columns, further=derived, hidden=linear.hidden),
    }
    if len(set(training.features) - {*directions.signs, *directions.hidden}) > 1:
        generated = Generated(spared=tuple(directions.signs))
        encoders["generated"] = replace(forest, view="trees", further=(*common, generated))
        encoders["smooth_generated"] = replace(encoders["generated"], view="smooth")
    if texts:
        encoders["text"] = replace(linear, further=common)
    return encoders


def _embeddings(source: str | None, columns: list[int]) -> list[Embeddings]:
    if source is None:
        return []
    if not columns:
        raise InputError(
            "--embeddings needs a column of text, and the features have none.",
            "Leave it out, or mark a column as text with --type.",
        )
    source = str(Path(source).resolve()) if Path(source).is_dir() else source
    try:
        digest = sentence_model(source).digest
    except ImportError as error:
        hint = "Install it: pip install 'foldwise[embeddings]'"
        raise InputError(f"--embeddings needs the package {error.name}.", hint) from None
    except Exception as error:
        raise InputError(
            f"The sentence model '{source}' cannot be loaded: {' '.join(str(error).split())[:300]}",
            f"Give a folder, or a name on the Hugging Face Hub, that holds {' and '.join(FILES)}.",
        ) from error
    return [Embeddings(column, source, digest) for column in columns]


def _longest_text(training: Training, columns: list[int]) -> int:
    each = map(training.columnar.levels, columns)
    lengths = [np.fromiter(map(len, values), int)[codes] for values, codes in each]
    longest = LONGEST_TEXT
    while sum(np.minimum(column, longest).sum() for column in lengths) > MOST_CHARACTERS:
        longest = int(0.8 * longest)
    return longest


def _text_columns(training: Training, hidden: list[str]) -> list[int]:
    """Positions among the labelled columns: those with the most text in their distinct values."""
    rows, sizes = training.columnar, {}
    for column, name in enumerate(rows.labelled):
        if name in hidden:
            continue
        values, codes = rows.levels(column)
        counts = np.bincount(codes)
        is_dirty = len(values) > FEWEST_LEVELS and np.mean(counts[codes] < FEW_ROWS) > RARE_SHARE
        some = values[:: -(-len(values) // 500)]
        wordy = np.mean([re.search(r"[^\W\d]{2}", value) is not None for value in some]) > 0.5
        if training.columns[name].type == "text" or (is_dirty and wordy):
            sizes[column] = len(values) * np.mean([*map(len, some)])
    return sorted(sorted(sizes, key=lambda column: -sizes[column])[:MOST_TEXT_COLUMNS])
