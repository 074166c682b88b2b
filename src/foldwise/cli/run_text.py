"""A run's result for the terminal, in one screen."""

import os
from typing import Any

from foldwise.cli.text import finding_lines, table_lines, wrapped
from foldwise.core.metrics import METRICS
from foldwise.core.wording import as_text, number, shortened
from foldwise.report.modelling.choice import why_chosen
from foldwise.report.modelling.verdict import worn_holdout
from foldwise.result import Promotion, RunResult
from foldwise.steps.selection.leaderboard import BLEND

MOST_LINES, MOST_FINDINGS = 5, 4


def result_text(result: RunResult) -> str:
    # Blockers are among the verdict's reasons.
    shown = [f for f in result.findings if f.severity == "warning" or f.code.endswith("fitting")]
    notes = sum(f.severity != "blocker" for f in result.findings) - len(shown[:MOST_FINDINGS])
    findings = finding_lines(shown[:MOST_FINDINGS])
    if notes:
        findings.append(f"{'More findings' if findings else 'Notes'} in the report: {notes}.")
    parts = [_verdict(result), findings, _scores(result), _leaderboard(result)]
    parts += [_promotion(result.promotion), _files(result)]
    return "\n" + "\n\n".join("\n".join(lines) for lines in parts if lines)


def _leaderboard(result: RunResult) -> list[str]:
    scored = [line for line in result.leaderboard if line["status"] == "scored"]
    shown = [
        line for at, line in enumerate(scored) if at < MOST_LINES or line["model"] == result.model
    ]
    rows = [["", "model", f"CV {METRICS[result.metric].title}", "spread", "seconds", "settings"]]
    rows += [_row(line, result) for line in shown]
    lines = table_lines(rows)
    if more := len(result.leaderboard) - len(shown):
        lines.append(f"   and {more} more in the report")
    if len(scored) > 1:
        by_name = {line["model"]: line["score"] for line in scored}
        lines.append(_wrapped(why_chosen(by_name, result.model, len(result.weights))))
    return lines


def _row(line: dict[str, Any], result: RunResult) -> list[str]:
    settings = ", ".join(f"{name} {as_text(value)}" for name, value in line["settings"].items())
    return [
        "*" if line["model"] == result.model else "",
        line["model"],
        number(line["score"]),
        number(line["spread"], 2),
        f"{line['seconds']:.1f}" if line["model"] != BLEND else "",
        shortened(settings, 48),
    ]


def _scores(result: RunResult) -> list[str]:
    scores, title = result.scores, METRICS[result.metric].title
    rule = "" if scores.rule is None else f", rule {number(scores.rule)}"
    others = [
        f"{METRICS[name].title} {number(of['value'], 3)}"
        for name, of in result.metrics.items()
        if name != result.metric
    ]
    lines = [
        f"Hold-out {title}: {number(scores.test)} (95% interval {number(scores.test_low)} to "
        f"{number(scores.test_high)}), baseline {number(scores.baseline)}{rule}",
        _wrapped(", ".join(others)),
        *([_wrapped(f"Plain rivals: {_listed(result.rivals)}")] if len(result.rivals) > 1 else []),
        *map(_wrapped, result.decisions),
    ]
    if other := result.other_use:
        rivals = _listed(other["rivals"])
        lines.append(_wrapped(f"For {other['audience']}: {number(other['value'])}; {rivals}"))
    if result.split["kind"] != "random" or result.other_use:
        lines.append(_wrapped(f"Split: {result.split['reason']}"))
    gaps = {name for f in result.findings if f.code == "fairness_gap" for name in f.columns}
    for column in (column for column in result.fairness if column not in gaps):
        lines.append(_wrapped(f"No gap among the groups of '{column}' is beyond chance."))
    if result.refit:
        lines.append("  These are the evaluated model's scores; its refit on all rows is shipped.")
    return lines


def _listed(scores: dict[str, float | None]) -> str:
    return ", ".join(f"{name} {number(score)}" for name, score in scores.items())


def _verdict(result: RunResult) -> list[str]:
    points = [result.summary, *result.reasons, *(f"Try: {advice}" for advice in result.advice)]
    return [f"Verdict: {result.verdict.upper()}", *map(_wrapped, points)]


def _files(result: RunResult) -> list[str]:
    report = min(result.report, os.path.relpath(result.report), key=len)
    size = f"{number(result.model_bytes / 1e6, 2)} MB"
    return [
        f"Run:    {result.run_id[:8]}",
        f"Model:  {result.model_uri} ({size}, {number(result.microseconds_per_row, 2)} µs a row)",
        f"Report: {report}",
    ]


def _promotion(promotion: Promotion) -> list[str]:
    lines = [promotion.headline, _wrapped(promotion.reason)]
    if promotion.command:
        lines.append(f"  To use this model all the same: {promotion.command}")
    if promotion.holdout_looks > 1:
        lines.append(_wrapped(worn_holdout(promotion.holdout_looks)))
    return lines


def _wrapped(text: str) -> str:
    return wrapped(text, "  ")
