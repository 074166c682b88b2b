"""The chapters' tables: bundled, generated, or a learner's own, through the one reader."""

from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, listed
from foldwise.reading import ReadOptions, TypedTable, read_table

FEWEST_ROWS, MOST_ROWS = 20, 10_000
POINT = ["x1", "x2"]


def bundled(name: str) -> Path:
    return Path(str(files("foldwise.data") / name))


def read_columns(
    source: Path | TypedTable,
    numbers: Sequence[str],
    others: Sequence[str] = (),
    optional: Sequence[str] = (),
    may_be_blank: Sequence[str] = (),
) -> pd.DataFrame:
    """The named columns, without rows that lack a value. `attrs["notes"]` says what was done."""
    table = source if isinstance(source, TypedTable) else read_table(source, ReadOptions())
    present = {name.strip().casefold() for name in table.columns}
    needed = [*numbers, *others]
    if absent := [name for name in needed if name.strip().casefold() not in present]:
        raise InputError(
            f"The data lacks {listed(absent)}; it has {listed(table.columns)}.",
            f"This chapter needs the columns {listed(needed)}.",
        )
    names = needed + [name for name in optional if name in present]
    whole = (
        table.keeping(names).typed[[table.column(name) for name in names]].set_axis(names, axis=1)
    )
    for name in numbers:
        if whole[name].dtype.kind != "f" or whole[name].nunique() < 2:
            raise InputError(
                f"'{name}' must hold numbers that vary.", "Correct that column of the file."
            )
    frame = whole.dropna(subset=[n for n in names if n not in may_be_blank]).reset_index(drop=True)
    if not FEWEST_ROWS <= len(frame) <= MOST_ROWS:
        raise InputError(
            f"The data has {len(frame):,} complete rows; a chapter takes {FEWEST_ROWS} to "
            f"{MOST_ROWS:,}.",
            "Bring more rows, or a sample; 'foldwise run' takes large tables.",
        )
    frame.attrs["notes"] = [f.message for f in table.findings if f.severity != "note"]
    if left_out := len(whole) - len(frame):
        frame.attrs["notes"].append(f"{left_out:,} rows with a blank cell are left out.")
    return frame


def classes_of(labels: pd.Series, most: int = 2) -> tuple[Array, list[str]]:
    """Each row's class as 0, 1..., and the classes' names."""
    positions, classes = pd.factorize(labels, sort=True)
    if not 2 <= len(classes) <= most:
        raise InputError(
            f"'{labels.name}' has {len(classes):,} different values.",
            f"This chapter needs {'two' if most == 2 else f'two to {most}'} classes there.",
        )
    return positions, [str(name).removesuffix(".0") for name in classes]


def blobs(
    random: np.random.Generator, centres: Sequence[tuple[float, float]], points: int
) -> pd.DataFrame:
    """So many points around each centre, with unit normal noise; `label` numbers the centre."""
    labels = np.repeat(np.arange(len(centres)), points)
    return points_table(np.array(centres)[labels] + random.normal(size=(len(labels), 2)), labels)


def points_table(X: Array, labels: Array) -> pd.DataFrame:
    return pd.DataFrame(X, columns=POINT).assign(label=labels.astype(float))


def content_hash(table: pd.DataFrame) -> str:
    """The same for the same values, whatever a round trip through CSV did to the last digits."""
    return sha256(
        table.to_csv(index=False, float_format="%.9g", lineterminator="\n").encode()
    ).hexdigest()
