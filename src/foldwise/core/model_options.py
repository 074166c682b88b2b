"""The options that steps 3 to 6 read. `Problem` adds the data, and how to read and split it."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from foldwise.core.options import CheckedOptions, Names


class Constraint(BaseModel):
    """What the user knows must hold for one column."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    min: float | str | None = None
    max: float | str | None = None
    allowed: list[bool | float | str] | None = None
    not_null: bool = False
    unique: bool = False


def _model_list(models: Any) -> Any:
    if isinstance(models, str):
        return [name.strip() for name in models.split(",") if name.strip()]
    return models if isinstance(models, list | tuple) else [models]


class ModelOptions(CheckedOptions):
    """How to learn and what "good enough" means. See docs/problem-file.md."""

    keep: Names = ()
    derive: Names = ()
    weight: str | None = None
    exposure: str | None = None
    increasing: Names = ()
    decreasing: Names = ()
    models: Annotated[
        tuple[Any, ...], BeforeValidator(_model_list, json_schema_input_type=list[str] | str)
    ] = ()
    embeddings: str | None = None
    folds: int = Field(5, ge=2, le=50)
    seed: int = Field(0, ge=0, lt=2**31)
    budget: float | None = Field(None, gt=0, allow_inf_nan=False)
    simple: bool = False
    rule: str | None = None
    require: Names = ()
    cost_fp: float | None = Field(None, gt=0, allow_inf_nan=False)
    cost_fn: float | None = Field(None, gt=0, allow_inf_nan=False)
    coverage: float = Field(0.9, gt=0, lt=1)
    constraints: dict[str, Constraint] = Field(default_factory=dict)
    horizon: int | None = Field(None, ge=1, le=10_000)
    fairness: Names = ()
    suite: Path | None = None
    accept_change: Names = ()
    dask: str | None = None
    workspace: Path = Path()
