"""Judge each `--require`, so that luck neither grants nor denies a go.

The many rows out of fold must assure it, and the few in the hold-out must not contradict it.
"""

from collections.abc import Iterator

from foldwise.core.training import Training
from foldwise.steps.evaluation.fairness import Groups, widest_gap
from foldwise.steps.evaluation.predicted import Predicted
from foldwise.steps.evaluation.results import Estimate, RequirementCheck
from foldwise.steps.problem.requirements import Bound, gap_requirements_of, requirements_of

# Each end of this interval is a one-sided 95% bound.
LEVEL = 0.9


def check_requirements(
    training: Training, assured: dict[str, float], folds: Predicted, held: Predicted
) -> Iterator[RequirementCheck]:
    """`assured` holds the bounds by which the threshold was chosen."""
    options, task = training.options, training.target.task
    for wanted in requirements_of(options, task):
        metric = wanted.metric
        cv = folds.resampler.estimate(metric, folds.answers, LEVEL)
        if metric.name in assured:
            # The threshold was chosen by an exact bound, which also allows for the shipped model.
            cv = Estimate(cv.value, assured[metric.name], cv.high)
        yield _check(wanted, metric.title, cv, held.resampler.estimate(metric, held.answers))
    for gap in gap_requirements_of(options, task):
        groups = Groups.of(training, gap.column)
        cv = widest_gap(groups.means(gap.rate, folds), LEVEL)
        title = f"the widest gap in {gap.rate.title}"
        yield _check(gap, title, cv, widest_gap(groups.means(gap.rate, held)))


def _check(wanted: Bound, title: str, cv: Estimate, holdout: Estimate) -> RequirementCheck:
    rises = wanted.comparison.startswith(">")
    assured, at_best = (cv.low, holdout.high) if rises else (cv.high, holdout.low)
    is_contradicted = at_best is not None and not wanted.met_by(at_best)
    return RequirementCheck(
        str(wanted), title, cv.value, assured, holdout, wanted.met_by(assured), is_contradicted
    )
