"""Step 1: the one model behind options, problem files and `Problem(...)`."""

import re
import tomllib
from pathlib import Path
from typing import Any, Literal, Self

import tomli_w
from pydantic import BaseModel, ConfigDict, Field, model_validator

from foldwise.core.address import beside
from foldwise.core.errors import InputError
from foldwise.core.model_options import ModelOptions
from foldwise.core.options import Names
from foldwise.core.splitter import SplitChoice
from foldwise.reading.location import Address, Location, default_name, describe
from foldwise.reading.options import ReadOptions

FORMAT_VERSION = 1
# Paths in a problem file are relative to the file.
PATH_KEYS = ("data", "test", "workspace", "output", "suite")
ONLY_FOR_FORECASTS = ("series", "known_ahead", "aggregate", "frequency")
NOT_FOR_FORECASTS = (
    *("id", "group", "test", "positive", "rule", "cost_fp", "derive", "weight", "exposure"),
    *("increasing", "decreasing", "fairness"),
)


class ScoringJob(BaseModel):
    """The `[predict]` table: rows to score with the champion, and where they go."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    data: Address
    output: Address
    table: str | None = None
    query: str | None = None
    output_table: str | None = None
    reasons: int = Field(0, ge=0)
    top: int | None = Field(None, gt=0)
    cron: str | None = None


class Problem(ModelOptions, ReadOptions):
    """What to predict, from what, and what "good enough" means. See docs/problem-file.md.

    >>> Problem(data="titanic.csv", target="Survived", require=["recall>=0.7"]).model_name
    'titanic'
    """

    data: Location
    target: str
    name: str | None = None
    task: Literal["classification", "regression"] | None = None
    metric: str | None = None
    positive: str | None = None
    drop: Names = ()
    where: str | None = None
    id: str | None = None
    group: str | None = None
    time: str | None = None
    split: Literal["random"] | SplitChoice | None = None
    test: Location | None = None
    test_table: str | None = None
    test_query: str | None = None
    series: Names = ()
    known_ahead: Names = ()
    aggregate: Literal["sum", "mean"] | None = None
    frequency: Literal["hour", "day", "week", "month", "quarter", "year"] | None = None
    refit: bool | None = None
    promote: bool = True
    predict: ScoringJob | None = None

    @model_validator(mode="before")
    @classmethod
    def _label_as_text(cls, values: dict[str, Any]) -> dict[str, Any]:
        if isinstance(values.get("positive"), bool):
            return values | {"positive": str(values["positive"])}
        return values

    @model_validator(mode="before")
    @classmethod
    def _forecast_continues_the_data(cls, values: dict[str, Any]) -> dict[str, Any]:
        job = values.get("predict")
        if not values.get("horizon") or not isinstance(job, dict) or "data" in job:
            return values
        source = {key: values.get(key) for key in ("data", "table", "query")}
        return values | {"predict": source | job}

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if (self.cost_fp is None) != (self.cost_fn is None):
            raise ValueError("a cost is given for only one kind of error; give cost_fp and cost_fn")
        if self.split == "random" and (self.group or self.time):
            raise ValueError("a random split is asked for with a group or a time; choose one")
        if both := set(self.drop) & set(self.keep):
            raise ValueError(f"'{min(both)}' is both dropped and kept; choose one")
        if self.name is not None and self.name != _safe_name(self.name):
            raise ValueError(f"'{self.name}' cannot name a model; try '{_safe_name(self.name)}'")
        return self

    @model_validator(mode="after")
    def _forecast_is_whole(self) -> Self:
        if self.horizon is None:
            if given := [name for name in ONLY_FOR_FORECASTS if getattr(self, name)]:
                raise ValueError(f"{given[0]} is for forecasts; add --horizon N, or leave it out")
        elif self.time is None:
            raise ValueError("a horizon is given without a time; name that column with --time")
        elif unfit := self.model_dump(include=set(NOT_FOR_FORECASTS), exclude_defaults=True):
            raise ValueError(f"{min(unfit)} does not apply to a forecast; leave it out")
        if self.horizon and self.task == "classification":
            raise ValueError("only quantities can be forecast; leave out --task or --horizon")
        return self

    @property
    def model_name(self) -> str:
        """The name of the experiment and of the registered model."""
        if self.name is not None:
            return self.name
        return _safe_name(default_name(self.data, self.table) or self.target)

    @property
    def model_options(self) -> ModelOptions:
        """The part that steps 3 to 6 get, which holds no rows."""
        return ModelOptions(**{name: getattr(self, name) for name in ModelOptions.model_fields})

    @property
    def refits(self) -> bool:
        return self.time is not None if self.refit is None else self.refit

    @classmethod
    def from_file(cls, path: Path | str, **overrides: Any) -> Self:
        """Read a TOML problem file; `overrides` replace its values."""
        path = Path(path)
        try:
            values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (OSError, ValueError) as error:
            raise InputError(
                f"The problem file {path} cannot be read: {error}.",
                "Check the path, and that the file is TOML saved as UTF-8.",
            ) from None
        if (version := values.pop("format", FORMAT_VERSION)) != FORMAT_VERSION:
            raise InputError(
                f"{path} has format {version}; this foldwise reads format {FORMAT_VERSION}.",
                "Upgrade foldwise.",
            )
        for table in (values, values.get("predict")):
            for key in PATH_KEYS:
                if isinstance(table, dict) and isinstance(table.get(key), str):
                    table[key] = beside(path.parent, table[key])
        return cls(**values | overrides)

    def settings(self) -> dict[str, Any]:
        """What differs from the defaults and shapes the model, as plain values safe to log."""
        unlogged = {"data", "test", "models", "dask", "workspace", "predict"}
        values = self.model_dump(mode="json", exclude_defaults=True, exclude=unlogged)
        for key, source in (("suite", self.suite), ("test", self.test), ("data", self.data)):
            if source is not None:
                values = {key: describe(source)} | {k: v for k, v in values.items() if k != key}
        if self.models:
            values["models"] = [m if isinstance(m, str) else repr(m) for m in self.models]
        return values

    def to_toml(self) -> str:
        """A problem file that reruns this problem."""
        return tomli_w.dumps({"format": FORMAT_VERSION, "name": self.model_name} | self.settings())


def _safe_name(name: str) -> str:
    """MLflow's addresses and the file system give these characters a meaning."""
    return re.sub(r"""[/\\:@%"'?#*<>|\x00-\x1f]""", "_", name).strip(". ")[:120] or "table"
