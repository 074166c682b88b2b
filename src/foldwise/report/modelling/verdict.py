"""Section 1: the verdict, the scores behind it, and what to do next."""

from foldwise.core.metrics import METRICS, Metric
from foldwise.core.wording import number
from foldwise.report.blocks import (
    Block,
    Bullets,
    Callout,
    Heading,
    Note,
    Section,
    Table,
    Tag,
    Tile,
    Tiles,
)
from foldwise.report.charts.marks import Bars
from foldwise.report.modelling.common import capitalised, direction, span
from foldwise.result import Modelled, Promotion
from foldwise.steps.evaluation.results import Evaluation, Rival


def verdict_section(modelled: Modelled, promotion: Promotion) -> Section:
    evaluation, training = modelled.evaluation, modelled.dataset.training
    if evaluation.verdict == "go":
        verdict = Callout("Go: the model met every condition", evaluation.reasons, "good")
    else:
        verdict = Callout("No-go: do not put this model into service", evaluation.reasons, "bad")
    blocks: list[Block] = [
        verdict,
        Tiles(_headlines(modelled, promotion)),
        _comparison(evaluation, training.metric),
    ]
    if modelled.refitted is not None:
        blocks.append(
            "Every score and plot here is that of the evaluated model, which never saw the "
            "hold-out. The shipped model is the same recipe, fitted again on all the rows."
        )
    blocks += [Heading("What to do next"), Bullets(_next_steps(modelled, promotion))]
    if training.options.require:
        blocks += [Heading("Requirements"), _requirements(modelled)]
    if modelled.model.decision.threshold is not None:
        blocks.append(" ".join(modelled.model.decision.summary))
    blocks += [Heading("All scores on the hold-out"), _scores(evaluation, training.metric)]
    if training.target.task == "multiclass":
        blocks.append(Note("But for log loss and accuracy, each is the mean over the classes."))
    return Section("Verdict", blocks)


def _headlines(modelled: Modelled, promotion: Promotion) -> list[Tile]:
    evaluation, training = modelled.evaluation, modelled.dataset.training
    metric = training.metric
    score = evaluation.scores[metric.name]
    guess = "the class shares" if training.target.classes else "the mean"
    baseline = evaluation.baseline.scores[metric.name].value
    tiles = [
        Tile(f"This model's {metric.title}", score.value, f"95%: {span(score)}"),
        Tile("Baseline", baseline, f"guessing {guess}"),
    ]
    if evaluation.rule is not None:
        by_rule = evaluation.rule.scores[metric.name].value
        tiles.append(Tile("Your rule", by_rule, training.options.rule or ""))
    if promotion.champion_score is not None:
        beside = (
            f"this model: {number(promotion.challenger_score)}, on the {promotion.rows:,} rows "
            "that neither trained on"
        )
        label = f"Champion (version {promotion.champion_version})"
        tiles.append(Tile(label, promotion.champion_score, beside))
    if promotion.version is None:
        return [*tiles, Tile("Registry", "Not registered", "only a go is registered")]
    role = "Champion" if promotion.promoted else "Not promoted"
    return [*tiles, Tile("Registry", role, f"registered as version {promotion.version}")]


def _next_steps(modelled: Modelled, promotion: Promotion) -> list[str]:
    steps = list(modelled.evaluation.advice)
    if warnings := sum(finding.severity == "warning" for finding in modelled.findings):
        steps.append(f"Read the {'warning' if warnings == 1 else 'warnings'} in section 2.")
    if modelled.evaluation.verdict != "go":
        return steps
    if promotion.promoted:
        use = f"Use it by its name, {modelled.dataset.problem.model_name}, as in section 6."
    else:
        use = "Stay with the champion, or overrule this with foldwise promote."
    return [
        *steps,
        "Check that you can live with its errors (section 4), and that what drives it makes "
        "sense (section 5).",
        f"{promotion.reason} {use}",
    ]


def _rivals(evaluation: Evaluation) -> dict[str, Rival]:
    rule = {} if evaluation.rule is None else {"your rule": evaluation.rule}
    return rule | {"baseline": evaluation.baseline}


def _comparison(evaluation: Evaluation, metric: Metric) -> Bars:
    rivals = _rivals(evaluation)
    scores = [evaluation.scores[metric.name], *(r.scores[metric.name] for r in rivals.values())]
    values, lows, highs = zip(*((s.value, s.low, s.high) for s in scores), strict=True)
    return Bars(
        f"Hold-out {direction(metric)}, with 95% intervals",
        ["this model", *rivals],
        values,
        low=lows,
        high=highs,
        marked=[0],
    )


def _requirements(modelled: Modelled) -> Table:
    rows = [
        [
            check.text,
            Tag("met", "good") if check.met else Tag("missed", "bad"),
            check.assured,
            check.holdout.value,
            span(check.holdout),
        ]
        for check in modelled.evaluation.requirements
    ]
    header = ["Requirement", "Outcome", "95% bound in CV", "Hold-out", "95% interval"]
    return Table(header, rows, right=[2, 3, 4])


def _scores(evaluation: Evaluation, chosen: Metric) -> Table:
    rivals = _rivals(evaluation)
    rows = [
        [
            capitalised(METRICS[name].title),
            METRICS[name].meaning,
            score.value,
            span(score),
            *(r.scores[name].value if name in r.scores else None for r in rivals.values()),
        ]
        for name, score in evaluation.scores.items()
    ]
    header = ["Metric", "What it says", "Model", "95% interval", *map(capitalised, rivals)]
    marked = [list(evaluation.scores).index(chosen.name)]
    return Table(header, rows, marked, right=range(2, len(header)))
