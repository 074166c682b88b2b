"""The coefficients of a model's linear part, in the user's own units."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.runtime.blend import Member
from foldwise.runtime.model import SupervisedModel


@dataclass(frozen=True)
class Coefficients:
    """One family's `values`, (terms, outputs), strongest term first, as the mean of its `fits`.

    The output is the value, its logarithm if `logged`, the log odds of the positive class, or a
    score for each class.
    """

    family: str
    weight: float
    fits: int
    logged: bool
    terms: list[str]
    values: Array
    intercept: Array


def linear_share(model: SupervisedModel) -> float:
    return sum(member.weight for member in model.blend.members if _is_linear(member))


def coefficients(model: SupervisedModel) -> Coefficients | None:
    """Those of the linear family with the most weight in the blend."""
    families: dict[str, list[Member]] = {}
    for member in filter(_is_linear, model.blend.members):
        families.setdefault(member.family, []).append(member)
    if not families:
        return None
    members = max(families.values(), key=lambda group: sum(member.weight for member in group))
    weight = sum(member.weight for member in members)
    calibrated = len(members) == len(model.blend.members)
    fits = [_in_units(member, model, calibrated) for member in members]
    intercept = sum(m.weight / weight * fit[0] for m, fit in zip(members, fits, strict=True))
    weighted = [m.weight / weight * fit[1] for m, fit in zip(members, fits, strict=True)]
    table = pd.concat(weighted).groupby(level=0, sort=False).sum()
    table = table.sort_values("strength", ascending=False, kind="stable").drop(columns="strength")
    logged = members[0].coding.log_range is not None
    return Coefficients(
        members[0].family,
        weight,
        len(members),
        logged,
        list(table.index),
        table.to_numpy(),
        np.asarray(intercept),
    )


def _is_linear(member: Member) -> bool:
    """Linear in columns that were only shifted and stretched, with a score for every class."""
    coding, terms = member.coding, member.predictor.linear_terms()
    outputs = coding.classes if coding.classes > 2 else 1
    seen_all = coding.present is None or len(coding.present) == coding.classes
    fitting = terms is not None and terms[0].shape == (outputs, member.encoder.width)
    return member.encoder.view == "linear" and seen_all and fitting


def _in_units(
    member: Member, model: SupervisedModel, calibrated: bool
) -> tuple[Array, pd.DataFrame]:
    """The intercept, and a row for each term: its coefficients and its strength."""
    encoder, coding, scaling = member.encoder, member.coding, member.scaling
    terms = member.predictor.linear_terms()
    assert terms is not None
    slopes, level = terms[0].T, terms[1]
    if not model.classes:
        slopes, level = slopes * coding.spread, level * coding.spread + coding.centre
        if coding.log_range is None:
            slopes, level = slopes * scaling.slope, level * scaling.slope
        else:
            level = level + np.log(scaling.slope)
    else:
        if model.positive is not None:
            slopes, level = np.hstack([0 * slopes, slopes]), np.r_[0, level]
        slopes, level = slopes * scaling.slope, level * scaling.slope + scaling.shift
        if calibrated and model.decision.offsets:
            slopes = slopes * model.decision.slope
            level = level * model.decision.slope + model.decision.offsets
        if model.positive is not None:
            contrast = np.array([[-1.0], [1.0]]) * (1 if model.positive else -1)
            slopes, level = slopes @ contrast, level @ contrast
    per_unit = slopes / encoder.scales_[:, None]
    table = pd.DataFrame(per_unit, index=encoder.get_feature_names_out())
    return level - encoder.centres_ @ per_unit, table.assign(strength=np.abs(slopes).max(axis=1))
