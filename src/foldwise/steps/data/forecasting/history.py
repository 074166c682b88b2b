"""The whole history of a forecasting problem, which the report draws and the model continues."""

from dataclasses import dataclass, replace

from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.forecasting.lags import Lags, source_of
from foldwise.runtime.forecasting.model import ForecastModel
from foldwise.runtime.forecasting.panel import Panel, SeriesLayout
from foldwise.runtime.model import SupervisedModel


@dataclass(frozen=True)
class History:
    """`columns` are those of the table that a forecast reads. `panel` includes the hold-out."""

    columns: list[ColumnSpec]
    series: SeriesLayout
    lags: Lags
    panel: Panel

    def of_known_ahead(self, by_feature: dict[str, float]) -> dict[str, float]:
        """Amounts summed over the features of each column that is known ahead, largest first."""
        sums = {
            name: sum(each for feature, each in by_feature.items() if source_of(feature) == name)
            for name in self.lags.known_ahead
        }
        return dict(sorted(sums.items(), key=lambda pair: -pair[1]))

    def continued_by(self, regression: SupervisedModel) -> ForecastModel:
        """The model to ship. It stores as much of the history as a forecast reads."""
        panel, lags = self.panel, self.lags
        first = max(panel.first, panel.origin + 1 - lags.reach)
        return ForecastModel(
            columns=self.columns,
            layout=regression.layout,
            suite=regression.suite,
            series=self.series,
            lags=lags,
            history=panel.part(panel.keys, first, panel.origin, lags.horizon),
            regression=replace(regression, layout={}, suite={}, reference={}),
        )
