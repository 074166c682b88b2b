"""The first section: the verdict, the scores behind it, and what to do next."""

from foldwise.core.metrics import METRICS, Metric
from foldwise.core.wording import number
from foldwise.report.blocks import (
    Block,
    Bullets,
    Callout,
    Code,
    Figures,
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
from foldwise.steps.evaluation.results import (
    Comparison,
    Costs,
    Estimate,
    Evaluation,
    RequirementCheck,
    Rival,
)

OURS = "this model"


def verdict_section(modelled: Modelled, promotion: Promotion) -> Section:
    evaluation, training = modelled.evaluation, modelled.dataset.training
    if evaluation.verdict == "go":
        title = "Go: the model met every condition"
        verdict = Callout(title, evaluation.reasons, "good", evaluation.summary)
    else:
        title = "No-go: do not put this model into service"
        verdict = Callout(title, evaluation.reasons, "bad", evaluation.summary)
    blocks: list[Block] = [
        verdict,
        Tiles(_headlines(modelled, promotion)),
        Heading("Whom the score is for"),
        *_uses(modelled, promotion),
        Heading("What to do next"),
        Bullets(_next_steps(modelled, promotion)),
    ]
    if promotion.command:
        blocks += ["To make this model the champion all the same:", Code(promotion.command)]
    if evaluation.requirements:
        blocks += [Heading("Requirements"), *_requirements(evaluation.requirements)]
    if evaluation.costs:
        blocks += [Heading("Costs"), *_costs(evaluation.costs, modelled)]
    scores: list[Block] = [_scores(evaluation, training.metric)]
    if training.target.task == "multiclass":
        scores.append(Note("But for log loss and accuracy, each is the mean over the classes."))
    return Section("Verdict", [*blocks, Heading("All scores on the hold-out"), *scores])


def _headlines(modelled: Modelled, promotion: Promotion) -> list[Tile]:
    evaluation, training = modelled.evaluation, modelled.dataset.training
    metric = training.metric
    score, baseline = (side.scores[metric.name] for side in (evaluation, evaluation.baseline))
    tiles = [
        Tile(f"This model's {metric.title}", score.value, f"95%: {span(score)}"),
        Tile("Baseline", baseline.value, f"the {evaluation.baseline_name}"),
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
    return [*tiles, Tile("Registry", role, f"version {promotion.version}")]


def _uses(modelled: Modelled, promotion: Promotion) -> list[Block]:
    evaluation, training = modelled.evaluation, modelled.dataset.training
    split, metric = training.splitter.split, training.metric
    blocks: list[Block] = [
        f"The score is for {split.audience}. It is measured on a hold-out that the model never "
        f"saw: {split.holdout}. {split.reason}"
    ]
    figures = [_comparison(evaluation, _rivals(evaluation), metric, "On the hold-out.")]
    if other := evaluation.other_use:
        blocks.append(
            f"The data leaves open a second use, on {other.audience}, and a go needs both. "
            f"{other.question}"
        )
        note = "By cross-validation of the leading family."
        figures.append(_comparison(other, other.rivals, metric, note))
    blocks.append(Figures(figures, columns=len(figures)))
    if modelled.refitted is not None:
        blocks.append(
            "Every score here is that of the evaluated model. The shipped model is the same "
            "recipe, fitted again on all the rows."
        )
    if promotion.holdout_looks == 1:
        blocks.append(Note("This is the first run to be scored on this hold-out."))
    elif promotion.holdout_looks:
        blocks.append(worn_holdout(promotion.holdout_looks))
    return blocks


def worn_holdout(looks: int) -> str:
    return (
        f"{looks:,} runs have now been scored on this hold-out, and the best of many scores "
        "flatters. To choose among runs without it, use foldwise compare."
    )


def _next_steps(modelled: Modelled, promotion: Promotion) -> list[str]:
    steps, name = list(modelled.evaluation.advice), modelled.dataset.problem.model_name
    if warnings := sum(finding.severity == "warning" for finding in modelled.findings):
        steps.append(f"Read the {'warning' if warnings == 1 else 'warnings'} under Data.")
    if any(finding.code == "fairness_gap" for finding in modelled.findings):
        steps.append("Some groups fare differently: see Fairness.")
    if modelled.evaluation.verdict != "go":
        return [*steps, *filter(None, [promotion.headline])]
    if modelled.dataset.history:
        steps.append("Check under Forecast that the next steps look sensible.")
    else:
        steps.append(
            "Check that you can live with its errors, and that what drives it makes sense."
        )
    use = f"Use it by its name, {name}: the commands are in the last section."
    outcome = [promotion.headline, promotion.reason, use if promotion.promoted else ""]
    return [*steps, " ".join(filter(None, outcome))]


def _rivals(evaluation: Evaluation) -> dict[str, Rival]:
    return ({} if evaluation.rule is None else {"your rule": evaluation.rule}) | evaluation.rivals


def _comparison(use: Comparison, rivals: dict[str, Rival], metric: Metric, note: str) -> Bars:
    theirs = {name: rival.scores[metric.name] for name, rival in rivals.items()}
    strongest_first = sorted(theirs.items(), key=lambda pair: metric.loss(pair[1].value))
    scores = {OURS: use.scores[metric.name], **dict(strongest_first)}
    return _intervals(f"On {use.audience}", scores, direction(metric), note)


def _intervals(title: str, estimates: dict[str, Estimate], label: str, note: str) -> Bars:
    values, lows, highs = zip(*((e.value, e.low, e.high) for e in estimates.values()), strict=True)
    note += " Each line is a 95% interval."
    return Bars(title, list(estimates), values, label, low=lows, high=highs, marked=[0], note=note)


def _requirements(checks: list[RequirementCheck]) -> list[Block]:
    rows = [
        [
            check.text,
            Tag("met", "good")
            if check.met
            else Tag("contradicted" if check.is_assured else "missed", "bad"),
            check.cv,
            check.assured,
            check.holdout.value,
            span(check.holdout),
        ]
        for check in checks
    ]
    header = ["Requirement", "Outcome", "CV", "Assured", "Hold-out", "95% interval"]
    explanation = (
        "A requirement is met where cross-validation (CV) assures it, by a one-sided 95% bound, "
        "and the hold-out does not clearly contradict it."
    )
    return [Table(header, rows, right=range(2, 6)), Note(explanation)]


def _costs(costs: Costs, modelled: Modelled) -> list[Block]:
    options = modelled.dataset.training.options
    return [
        f"A false alarm costs {number(options.cost_fp)}, and a miss {number(options.cost_fn)}.",
        _intervals(
            "The cost of the errors",
            {OURS: costs.model, **costs.alternatives},
            "mean cost of a row (lower is better)",
            "On the hold-out.",
        ),
    ]


def _scores(evaluation: Evaluation, chosen: Metric) -> Table:
    rule = {} if evaluation.rule is None else {"Your rule": evaluation.rule}
    rivals = rule | {capitalised(evaluation.baseline_name): evaluation.baseline}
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
    header = ["Metric", "What it says", "Model", "95% interval", *rivals]
    marked = [list(evaluation.scores).index(chosen.name)]
    return Table(header, rows, marked, right=range(2, len(header)))
