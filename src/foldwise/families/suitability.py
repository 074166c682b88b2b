"""Which families suit a problem: its task, its target's values, its weights and its directions."""

from scipy.stats import skew

from foldwise.core.arrays import Array
from foldwise.core.training import Training
from foldwise.families.family import Family
from foldwise.families.learner import Shape
from foldwise.families.targets import row_weights

POWERS = {"poisson": 1.0, "tweedie": 1.5, "gamma": 2.0}
# Whole numbers that vary more than this many times a Poisson count are amounts.
MOST_DISPERSION = 20


def required_power(training: Training) -> float | None:
    """The Tweedie power of the log link that the metric or an exposure calls for."""
    power = training.metric.objective.power
    if power is None and training.options.exposure is not None:
        return power_suiting(training.rows.y) or POWERS["poisson"]
    return power


def power_suiting(y: Array) -> float | None:
    """For counts, amounts that are often zero and skewed positive amounts; else None."""
    if y.min() < 0 or y.min() == y.max() or skew(y) < 0.5:
        return None
    if not (y % 1).any() and y.var() < MOST_DISPERSION * y.mean():
        return POWERS["poisson"]
    if y.min() == 0:
        return POWERS["tweedie"]
    return POWERS["gamma"] if skew(y) > 1 else None


def is_in_portfolio(family: Family, training: Training) -> bool:
    """Whether a default run has any use for the family. Others go unmentioned."""
    if _wrong_target(family, training):
        return False
    if training.options.horizon:
        return True
    if (power := required_power(training)) is not None:
        return family.power == power
    if family.power is not None:
        return family.power == power_suiting(training.rows.y)
    return not family.log_target or bool(skew(training.rows.y) > 1)


def why_unsuited(family: Family, training: Training) -> str | None:
    """Why the family cannot run on this problem, if it cannot."""
    is_weighted = row_weights(training) is not None
    if (why := _wrong_target(family, training)) or not (is_weighted or is_monotone(training)):
        return why
    learner = family.build(shape_of(training, width=len(training.features), seconds=1.0))
    if is_weighted and not learner.takes_weights:
        return "it cannot take row weights"
    if is_monotone(training) and not learner.keeps_directions:
        return "it cannot be held to --increasing or --decreasing"
    return None


def _wrong_target(family: Family, training: Training) -> str | None:
    kind = "classification" if training.target.classes else "regression"
    if family.only not in (None, kind):
        return f"it is for {family.only}, and this task is {kind}"
    if (family.log_target or family.power == POWERS["gamma"]) and training.rows.y.min() <= 0:
        return "it needs a target above zero"
    if family.power is not None and training.rows.y.min() < 0:
        return "it needs a target that is never negative"
    return None


def is_monotone(training: Training) -> bool:
    return bool(training.options.increasing or training.options.decreasing)


def shape_of(training: Training, width: int, seconds: float) -> Shape:
    """The shape of the largest fold."""
    weight = row_weights(training)
    return Shape(
        rows=max(len(fold.fit) for fold in training.folds),
        width=width,
        classes=len(training.target.classes),
        seconds=seconds,
        seed=training.options.seed,
        objective=training.metric.objective,
        total_weight=None if weight is None else max(weight[f.fit].sum() for f in training.folds),
        monotone=is_monotone(training),
    )
