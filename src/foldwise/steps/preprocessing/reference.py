"""What a model stores of each training column: counts in a few bins to detect drift, its values'
magnitudes to detect a change of unit, and a few rows to explain predictions against.
"""

from collections import Counter
from random import Random
from string import digits
from typing import Any

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.runtime.cells import ColumnSpec

QUANTILES = np.array([0.005, 0.01, 0.025, *np.arange(1, 20) / 20, 0.975, 0.99, 0.995])
MOST_LEVELS = 30
# Magnitudes are counted in steps of an eighth of a doubling, from 2**-64 to 2**64.
STEPS_PER_DOUBLING, MAGNITUDES = 8, 1024
SAMPLE_ROWS, FEWEST_SAMPLE_ROWS, MOST_SAMPLE_CELLS = 128, 8, 20_000
MOST_CANDIDATES, MOST_BALANCED_COLUMNS = 2_000, 100
# A word of the sample's text is kept only if this many rows hold it.
FEWEST_ROWS_OF_WORD = 5
LONGEST_TEXT = 2_000
MOST_GROUPS = 5_000

Bins = dict[str, Any]


def describe_reference(
    typed: pd.DataFrame,
    columns: dict[str, ColumnSpec],
    sampled: bool = True,
    groups: Array | None = None,
) -> dict[str, Bins]:
    """Each column's bins and counts, as JSON. Dates and text are bound to be new, so only their
    blanks are counted. `groups` says which rows belong together, where they are not independent.
    """
    names = [name for name in columns if name in typed]
    reference: dict[str, Bins] = {}
    for name in names:
        values = typed[name]
        bins: Bins = {}
        if columns[name].type in ("number", "boolean") and values.count():
            bins = {"edges": _edges(np.sort(values.dropna().to_numpy()))}
        elif columns[name].type == "category":
            counts = values.value_counts().head(MOST_LEVELS)
            # A level that was seen only a few times is on the list by luck, and would seem to fade.
            common = counts[counts >= 20] if len(counts) == MOST_LEVELS else counts[counts >= 3]
            bins = {"levels": list(common.index)}
        if columns[name].type == "number":
            bins["magnitudes"] = magnitude_quantiles(magnitude_counts(values))
        if groups is not None:
            bins["design_effect"] = _design_effect(values, bins, groups)
        reference[name] = bins | {"counts": bin_counts(values, bins).tolist()}
    if not sampled:
        return reference
    candidates = typed[names].iloc[:: max(1, -(-len(typed) // MOST_CANDIDATES))]
    chosen = _balanced_rows(candidates, reference)
    for name, values in candidates.items():
        reference[name]["sample"] = _stored_cells(values, chosen, columns[name])
    return reference


def _edges(ordered: Array) -> list[float]:
    """Edges lie between values, so that rounding cannot move a common value to another bin."""
    cuts = ordered[(QUANTILES * (len(ordered) - 1)).astype(int)]
    starts = np.union1d(np.searchsorted(ordered, cuts), np.searchsorted(ordered, cuts, "right"))
    starts = starts[(starts > 0) & (starts < len(ordered))]
    inner = ordered[starts - 1] / 2 + ordered[starts] / 2
    slack = ordered[-1] / 1000 - ordered[0] / 1000 + abs(ordered[0]) * 1e-6 + 1e-300
    return [float(edge) for edge in (ordered[0] - slack, *inner, ordered[-1] + slack)]


def bin_counts(values: pd.Series, bins: Bins) -> Array:
    """Rows in each bin, then blank rows. The last bin of a category holds all its other levels."""
    filled = values.dropna()
    if "edges" in bins:
        below = np.searchsorted(np.sort(filled.to_numpy()), bins["edges"], "right")
        counts = np.diff(below, prepend=0, append=len(filled))
    elif "levels" in bins:
        counts = filled.value_counts().reindex(bins["levels"], fill_value=0).to_numpy()
        counts = np.append(counts, len(filled) - counts.sum())
    else:
        counts = np.array([len(filled)])
    return np.append(counts, len(values) - len(filled)).astype(np.int64)


def _design_effect(values: pd.Series, bins: Bins, groups: Array) -> float:
    """How many rows say as much of the column's shares as one independent row would (Kish)."""
    members = pd.factorize(groups)[0]
    values, members = values[members < MOST_GROUPS], members[members < MOST_GROUPS]
    if "edges" in bins:
        places = np.searchsorted(bins["edges"], values.to_numpy())
    else:
        places = pd.Index(bins.get("levels", []), dtype=object).get_indexer(values) + 1
    places = np.where(values.isna(), places.max() + 1, places)
    counts = np.zeros((members.max() + 1, places.max() + 1))
    np.add.at(counts, (members, places), 1)
    sizes = counts.sum(axis=1, keepdims=True)
    counts = counts.cumsum(axis=1) if "edges" in bins else counts
    shares = counts.sum(axis=0) / len(values)
    independent = len(values) * (shares * (1 - shares)).sum()
    return max(1.0, float(((counts - sizes * shares) ** 2).sum() / max(independent, 1e-9)))


def magnitude_counts(values: pd.Series) -> Array:
    """How many values lie at each step of magnitude. Zeros and blanks have none."""
    sizes = np.abs(values.to_numpy(dtype=float))
    return np.bincount(magnitude_steps(sizes[sizes > 0]), minlength=MAGNITUDES)


def magnitude_steps(sizes: Array) -> Array:
    steps = np.rint(np.log2(sizes) * STEPS_PER_DOUBLING) + MAGNITUDES // 2
    return np.asarray(steps.clip(0, MAGNITUDES - 1), dtype=np.intp)


def magnitude_quantiles(counts: Array) -> list[int]:
    """The steps of the smallest value, the 10th, 50th and 90th percentile, and the largest."""
    ranks = np.array([0, 0.1, 0.5, 0.9, 1]) * (counts.sum() - 1)
    return np.searchsorted(counts.cumsum(), ranks, "right").tolist() if counts.any() else []


def _balanced_rows(rows: pd.DataFrame, reference: dict[str, Bins]) -> list[int]:
    """Positions of a few rows whose columns are distributed like those of all.

    This is kernel herding (Chen, Welling and Smola, 2010): each next row best offsets those before
    it, so the first few of the sample are balanced too.
    """
    count = min(SAMPLE_ROWS, max(FEWEST_SAMPLE_ROWS, MOST_SAMPLE_CELLS // max(rows.shape[1], 1)))
    parts = [np.zeros((len(rows), 1))]
    for name, values in rows.iloc[:, :MOST_BALANCED_COLUMNS].items():
        bins = reference[name]
        parts.append(values.isna().to_numpy()[:, None])
        if "edges" in bins:
            ranks = values.rank(pct=True).fillna(0.5).to_numpy()
            parts.append(ranks[:, None] > np.arange(1, 8) / 8)
        elif "levels" in bins:
            parts.append(values.to_numpy(object)[:, None] == np.array(bins["levels"], object))
    # Whole numbers, so that no order of summing can change the choice.
    marks = np.hstack(parts).astype(float)
    centred = marks * len(rows) - marks.sum(axis=0)
    costs, chosen = (centred**2).sum(axis=1), []
    for _ in range(min(count, len(rows))):
        chosen.append(int(costs.argmin()))
        costs += 2 * (centred @ centred[chosen[-1]])
        costs[chosen[-1]] = np.inf
    return chosen


def _stored_cells(values: pd.Series, chosen: list[int], spec: ColumnSpec) -> list[Any]:
    cells = [None if pd.isna(cell) else cell for cell in values.iloc[chosen].tolist()]
    if spec.type == "datetime":
        return [cell and cell.isoformat() for cell in cells]
    if spec.type in ("text", "identifier"):
        return _without_rare_words(cells, values.dropna().tolist())
    return cells


def _without_rare_words(cells: list[str | None], texts: list[str]) -> list[str | None]:
    """Rare words get other letters and digits, so that nobody's name travels with the model."""
    rows = Counter(word for text in texts for word in set(text.split()))
    letters = [each for text in texts[:100] for each in text[:1000] if each.isalpha()] or ["x"]
    random = Random(0)

    def replaced(character: str) -> str:
        if character.isalnum():
            return random.choice(digits if character.isdigit() else letters)
        return character

    def kept(word: str) -> str:
        return word if rows[word] >= FEWEST_ROWS_OF_WORD else "".join(map(replaced, word))

    return [cell and " ".join(map(kept, cell[:LONGEST_TEXT].split())) for cell in cells]


def sample_rows(reference: dict[str, Bins], columns: list[ColumnSpec]) -> pd.DataFrame:
    """The stored sample as typed rows. Where a model has none, cells are drawn from the bins."""
    rows = max((len(bins.get("sample", ())) for bins in reference.values()), default=0)
    random, typed = np.random.default_rng(0), {}
    for spec in columns:
        bins = reference.get(spec.name, {"counts": [0, 1]})
        cells = bins.get("sample") or _drawn(bins, rows or SAMPLE_ROWS, random)
        kind = "float64" if spec.type in ("number", "boolean", "empty") else "str"
        typed[spec.name] = pd.Series(
            cells, dtype="datetime64[us]" if spec.type == "datetime" else kind
        )
    return pd.DataFrame(typed)


def _drawn(bins: Bins, rows: int, random: np.random.Generator) -> list[Any]:
    values = [*bins.get("levels", []), None]
    if edges := bins.get("edges"):
        values = [None, *np.convolve(edges, [0.5, 0.5], "valid"), None]
        # In a column of few values, the outer bins hold its least and its greatest.
        values[1], values[-2] = edges[0], edges[-1]
    shares = np.cumsum(bins["counts"]) / sum(bins["counts"])
    places = np.searchsorted(shares, (random.permutation(rows) + 0.5) / rows)
    return [[*values, None][place] for place in places]
