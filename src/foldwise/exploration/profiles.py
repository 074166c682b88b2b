"""What sets each cluster apart, in the user's own columns and units."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.wording import cell_text, number, percent
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.columnar import SECONDS_A_DAY

MOST_TRAITS = 5
MOST_LEVELS = 30
# In standard deviations; a smaller difference is not worth a line.
SMALLEST_EFFECT = 0.2


@dataclass(frozen=True)
class Trait:
    """A cluster's `value` beside that of all rows: a mean, or the share of rows with `level`.

    `effect` is their difference in standard deviations. A date's mean is ISO text.
    """

    column: str
    level: str | None
    value: float | str
    overall: float | str
    effect: float

    @property
    def subject(self) -> str:
        return f"mean {self.column}" if self.level is None else f"{self.column} is {self.level}"

    def shown(self, value: float | str) -> str:
        if isinstance(value, str):
            return cell_text(value, "datetime")
        return number(value) if self.level is None else percent(value)

    def __str__(self) -> str:
        return f"{self.subject}: {self.shown(self.value)} (all rows: {self.shown(self.overall)})"


@dataclass(frozen=True)
class Profile:
    """`traits` are the columns that differ most, strongest first; `means` has every number's."""

    cluster: int
    rows: int
    share: float
    traits: list[Trait]
    means: dict[str, float]


def profile_clusters(
    typed: pd.DataFrame, columns: list[ColumnSpec], clusters: Array
) -> list[Profile]:
    """`clusters` numbers each row's cluster from 1."""
    sizes = np.bincount(clusters)
    traits: dict[int, list[Trait]] = {int(cluster): [] for cluster in np.flatnonzero(sizes)}
    means: dict[int, dict[str, float]] = {cluster: {} for cluster in traits}
    for spec in columns:
        strongest: dict[int, Trait] = {}
        for level, values in _measures(typed[spec.name], spec):
            for cluster, trait in _compared(spec, level, values, clusters):
                if spec.type == "number" and level is None:
                    means[cluster][spec.name] = float(trait.value)
                # "Sex is female" says more than "Sex is seldom male", so a tie goes to presence.
                rival = strongest.setdefault(cluster, trait)
                if _weight(trait) > _weight(rival):
                    strongest[cluster] = trait
        for cluster, trait in strongest.items():
            traits[cluster].append(trait)
    return [
        Profile(c, int(sizes[c]), float(sizes[c] / len(clusters)), _leading(found), means[c])
        for c, found in traits.items()
    ]


def _measures(cells: pd.Series, spec: ColumnSpec) -> Iterator[tuple[str | None, Array]]:
    """Numbers whose means describe the column: its values, or an indicator for each level."""
    blank = cells.isna().to_numpy()
    if spec.type == "datetime":
        yield None, (cells - pd.Timestamp(0)).dt.total_seconds().to_numpy()
    elif spec.type == "number":
        yield None, cells.to_numpy()
    else:
        codes, levels = pd.factorize(cells)
        counts = np.bincount(codes[~blank], minlength=len(levels))
        for code in np.argsort(-counts, kind="stable")[:MOST_LEVELS]:
            if counts[code] > 1:
                yield cell_text(levels[code], spec.type), codes == code
    if blank.any():
        yield "blank", blank


def _compared(
    spec: ColumnSpec, level: str | None, values: Array, clusters: Array
) -> Iterator[tuple[int, Trait]]:
    known = ~np.isnan(values)
    if not known.all():
        values, clusters = values[known], clusters[known]
    counts, sums = np.bincount(clusters), np.bincount(clusters, weights=values)
    overall, spread = float(values.mean()), float(values.std()) or 1.0
    for cluster in np.flatnonzero(counts).tolist():
        mean = float(sums[cluster] / counts[cluster])
        pair: list[float | str] = [mean, overall]
        if spec.type == "datetime" and level is None:
            unit = "D" if spread > 7 * SECONDS_A_DAY else "s"
            moments = (
                np.array([mean, overall]).astype("datetime64[s]").astype(f"datetime64[{unit}]")
            )
            pair = [str(moment) for moment in moments]
        yield cluster, Trait(spec.name, level, pair[0], pair[1], (mean - overall) / spread)


def _weight(trait: Trait) -> float:
    return abs(trait.effect) * (1.001 if trait.effect > 0 else 1)


def _leading(traits: list[Trait]) -> list[Trait]:
    telling = [trait for trait in traits if abs(trait.effect) >= SMALLEST_EFFECT]
    return sorted(telling, key=_weight, reverse=True)[:MOST_TRAITS]
