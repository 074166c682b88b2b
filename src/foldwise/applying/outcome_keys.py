"""What joins a prediction to its outcome: the row's id, and in a panel its time."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import pandas as pd

from foldwise.applying.scorecard import target_of
from foldwise.core.rows import Target
from foldwise.reading.new_rows import typed_where_present
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.model import Model, SupervisedModel
from foldwise.tracking.provenance import Provenance


@dataclass(frozen=True)
class OutcomeKeys:
    """How one version's predictions are joined and scored. It is stored beside them as `facts`."""

    name: str
    version: int
    uri: str
    metric: str
    target: Target
    id: str
    time: ColumnSpec | None

    @classmethod
    def for_model(cls, model: Model, uri: str, origin: Provenance | None) -> Self | None:
        """None unless the model is a version of a name, and was trained with --id."""
        if not (origin and origin.name and origin.version and isinstance(model, SupervisedModel)):
            return None
        if not (id_name := origin.problem.get("id")):
            return None
        time = None
        if exposure := origin.exposure():
            time = next((spec for spec in exposure.columns if spec.name == exposure.time), None)
        return cls(origin.name, origin.version, uri, model.metric, target_of(model), id_name, time)

    @classmethod
    def from_facts(cls, facts: dict[str, Any]) -> Self:
        target = Target(**facts["target"] | {"spec": ColumnSpec.from_dict(facts["target"]["spec"])})
        time = ColumnSpec.from_dict(facts["time"]) if facts["time"] else None
        plain = {key: facts[key] for key in ("name", "version", "uri", "metric", "id")}
        return cls(**plain, target=target, time=time)

    @property
    def facts(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def id_spec(self) -> ColumnSpec:
        return ColumnSpec(self.id, "identifier")

    def of(self, raw: pd.DataFrame) -> pd.DataFrame | None:
        """The columns `id` and, if the rows have it, `time`. None if they lack the id."""
        typed = typed_where_present(raw, [self.id_spec, *([self.time] if self.time else [])])
        if self.id not in typed:
            return None
        keys = pd.DataFrame(dict(zip(("id", "time"), typed.values(), strict=False)))
        # A column of whole numbers with one blank is written as 7.0 by pandas.
        return keys.assign(id=keys["id"].str.replace(r"^(\d+)\.0+$", r"\1", regex=True))
