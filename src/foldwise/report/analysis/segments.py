"""The parts of the hold-out on which a model errs most."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd
from scipy.special import ndtri

from foldwise.core.arrays import Array
from foldwise.core.wording import cell_text
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.training.decisions.significance import error_of_sum

MOST_COLUMNS = 30
MOST_LEVELS = 20
MOST_SEGMENTS = 5
FEWEST_ROWS = 15


@dataclass(frozen=True)
class Segment:
    """`beyond_chance` allows for the number of segments that were looked at."""

    column: str
    condition: str
    rows: Array
    beyond_chance: bool


def worst_segments(
    typed: pd.DataFrame, columns: list[ColumnSpec], losses: Array, units: Array
) -> list[Segment]:
    """For each column, the level or quarter whose loss stands out most; the worst of those."""
    excess = losses - losses.mean()
    found, looked_at = [], 0
    for spec in columns[:MOST_COLUMNS]:
        parts, conditions = _parts(typed[spec.name], spec)
        sizes = np.bincount(parts, minlength=len(conditions))
        usable = (sizes >= max(FEWEST_ROWS, 0.005 * len(losses))) & (sizes <= 0.7 * len(losses))
        usable[len(conditions) :] = False
        looked_at += int(usable.sum())
        standing = usable * np.bincount(parts, excess, len(sizes)) / np.sqrt(np.maximum(sizes, 1))
        if standing.max(initial=0) > 0:
            worst = int(standing.argmax())
            found.append((standing[worst], spec.name, conditions[worst], parts == worst))
    found = sorted(found, key=lambda item: -item[0])[:MOST_SEGMENTS]
    found.sort(key=lambda item: -losses[item[3]].mean())
    return [
        Segment(name, condition, np.flatnonzero(inside), _clear(inside, excess, units, looked_at))
        for _, name, condition, inside in found
    ]


def _clear(inside: Array, excess: Array, units: Array, looked_at: int) -> bool:
    contrast = (inside - inside.mean()) * excess
    return bool(contrast.sum() > ndtri(1 - 0.05 / looked_at) * error_of_sum(contrast, units))


def _parts(cells: pd.Series, spec: ColumnSpec) -> tuple[Array, list[str]]:
    """Each row's part, and each part's condition. Rare levels share one more part, unnamed."""
    blank = cells.isna().to_numpy()
    counts = cells.value_counts()
    if spec.type in ("number", "datetime") and len(counts) > 6:
        values = cells.to_numpy()
        ordered = np.sort(values[~blank])
        edges = np.unique(ordered[np.arange(1, 4) * len(ordered) // 4])
        marks = [cell_text(edge, spec.type) for edge in edges]
        between = [f"above {a}, up to {b}" for a, b in pairwise(marks)]
        parts, names = np.searchsorted(edges, values), [f"up to {marks[0]}", *between]
        names.append(f"above {marks[-1]}")
    else:
        levels = counts.index[:MOST_LEVELS]
        parts = levels.get_indexer(cells)
        names = [f"is {cell_text(level, spec.type)}" for level in levels]
    return np.where(blank, 0, np.where(parts < 0, len(names), parts) + 1), ["is blank", *names]
