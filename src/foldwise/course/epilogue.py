"""A chapter's question as the main job answers it."""

from foldwise.core.errors import listed
from foldwise.course.lesson import Lesson
from foldwise.report import Callout, Table
from foldwise.steps.data.dataset import Dataset
from foldwise.steps.evaluation.results import Evaluation


def add_epilogue(lesson: Lesson, dataset: Dataset, evaluation: Evaluation) -> None:
    training, verdict = dataset.training, evaluation.verdict
    metric = training.metric
    scores = {"the model": evaluation.scores, "the baseline": evaluation.baseline.scores}
    if evaluation.rule:
        scores[f"the rule {training.options.rule}"] = evaluation.rule.scores
    estimates = {name: by_metric[metric.name] for name, by_metric in scores.items()}
    if (score := estimates["the model"].value) is not None:
        lesson.variant("the seven steps", {"verdict": verdict}, **{f"test_{metric.name}": score})
    lesson.section(
        "Is it good enough to use?",
        "An exercise ends with a score; a decision needs more. Here the steps of 'foldwise run' "
        f"predict {training.target.name} from {listed(training.features)}. They set "
        f"{len(dataset.holdout)} rows aside first, learn all else from the other "
        f"{len(training.rows)}, and ask whether the model beats a simpler answer beyond chance.",
        Table(
            ["on the hold-out", metric.title, "95% interval from", "to"],
            [[name, e.value, e.low, e.high] for name, e in estimates.items()],
        ),
        Callout(f"Verdict: {verdict}", evaluation.reasons, "good" if verdict == "go" else "bad"),
    )
