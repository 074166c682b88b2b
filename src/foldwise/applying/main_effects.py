"""Each column's effect on its own, for the slight columns of a table too wide to explain fully."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.runtime.model import Model

PROBES = 16
CONTEXTS = 8
# The share of an effect that a look-up misses even at a probed value, through interactions.
LEAST_MISS = 0.25


class MainEffects:
    """Measured once at a few values, and looked up after that.

    `probe` gives the estimates for each cell alone in so many other rows, as (rows, those rows,
    columns, outputs). `importance` is each column's usual effect, and `miss` the share of it
    that a look-up is likely to get wrong.
    """

    def __init__(
        self, model: Model, sample: pd.DataFrame, probe: Callable[[pd.DataFrame, int], Array]
    ) -> None:
        self._values = pd.DataFrame(
            {name: _probes(cells, model.reference.get(name, {})) for name, cells in sample.items()}
        )
        self._levels = probe(self._values, 2).mean(axis=1)
        of_sample = self.effects(sample, np.arange(sample.shape[1]))
        self._levels -= of_sample.mean(axis=0)
        # A column may weigh only together with others, or as text, which cannot be looked up.
        in_context = probe(sample[-CONTEXTS:], CONTEXTS).var(axis=0, ddof=1).mean(axis=0)
        self.importance: Array = np.sqrt(np.maximum(of_sample.var(axis=0), in_context).mean(axis=1))
        # A model of release 0.1.0 has no text to probe with.
        is_text = sample.columns.isin([spec.name for spec in model.columns if spec.type == "text"])
        self.importance[is_text & sample.isna().all().to_numpy()] = self.importance.max()
        probed = [
            cells.dtype.kind == "f" or cells.isin(self._values[name]).mean()
            for name, cells in sample.items()
        ]
        self.miss: Array = np.where(is_text, 1, np.maximum(1 - np.array(probed, float), LEAST_MISS))

    def effects(self, typed: pd.DataFrame, columns: Array) -> Array:
        """(rows, columns, outputs). A label that was not probed has the mean of those that were."""
        effects = np.empty((len(typed), len(columns), self._levels.shape[2]))
        for at, j in enumerate(columns):
            probed, levels = self._values.iloc[:, j], self._levels[:, j]
            cells, first = typed[probed.name], ~probed.duplicated().to_numpy()
            places = pd.Index(probed[first]).get_indexer(cells)
            effects[:, at] = np.vstack([levels[first], levels.mean(axis=0)])[places]
            known, between = first & probed.notna().to_numpy(), cells.notna().to_numpy()
            if probed.dtype.kind in "fM" and known.any():
                grid, asked = (each.to_numpy().astype(float) for each in (probed[known], cells))
                for output, heights in enumerate(levels[known].T):
                    effects[between, at, output] = np.interp(asked[between], grid, heights)
        return effects


def _probes(cells: pd.Series, bins: dict[str, list[float]]) -> pd.Series:
    """`PROBES` values: the commonest labels, or rising values across the range; then a blank."""
    values = cells.value_counts().index.to_series(index=None)[: PROBES - 1]
    if cells.dtype.kind in "fM":
        ends = pd.Series(bins.get("edges", [])[:: max(len(bins.get("edges", [])) - 1, 1)])
        values = (
            pd.concat([cells.dropna(), ends.astype(cells.dtype)]).drop_duplicates().sort_values()
        )
    places = np.linspace(0, len(values) - 1, PROBES - 1 if len(values) else 0).round().astype(int)
    return values.iloc[places].reset_index(drop=True).reindex(range(PROBES))
