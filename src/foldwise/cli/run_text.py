"""A run's result for the terminal, in one screen."""

import os
from textwrap import fill
from typing import Any

from foldwise.cli.text import finding_lines, table_lines
from foldwise.core.metrics import METRICS
from foldwise.core.wording import as_text, number, shortened
from foldwise.result import Promotion, RunResult
from foldwise.steps.selection.leaderboard import BLEND

MOST_LINES, MOST_FINDINGS, WIDTH = 7, 4, 100


def result_text(result: RunResult) -> str:
    # Blockers are among the verdict's reasons.
    shown = [f for f in result.findings if f.severity == "warning" or f.code.endswith("fitting")]
    notes = sum(f.severity != "blocker" for f in result.findings) - len(shown[:MOST_FINDINGS])
    findings = finding_lines(shown[:MOST_FINDINGS])
    findings += [f"More findings in the report: {notes}."] if notes else []
    parts = [_leaderboard(result), _scores(result), findings, _verdict(result)]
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
    by_name = {line["model"]: line["score"] for line in scored}
    blend, single = by_name.get(BLEND), by_name[result.best_single]
    if blend is not None and single is not None:
        gain = (blend - single) * (1 if METRICS[result.metric].greater_is_better else -1)
        change = f"gains {number(gain, 2)} on" if gain >= 0 else f"is {number(-gain, 2)} behind"
        anyway = ": within noise" if gain < 0 and result.model == BLEND else ""
        lines.append(f"   The blend {change} the best single model, {result.best_single}{anyway}.")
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
        *map(_wrapped, result.decisions),
    ]
    if other := result.other_use:
        rivals = ", ".join(f"{name} {number(score)}" for name, score in other["rivals"].items())
        lines.append(_wrapped(f"For {other['audience']}: {number(other['value'])}; {rivals}"))
    if result.split["kind"] != "random" or result.other_use:
        lines.append(_wrapped(f"Split: {result.split['reason']}"))
    if result.refit:
        lines.append("  These are the evaluated model's scores; its refit on all rows is shipped.")
    return lines


def _verdict(result: RunResult) -> list[str]:
    report = min(result.report, os.path.relpath(result.report), key=len)
    size = f"{number(result.model_bytes / 1e6, 2)} MB"
    return [
        f"Verdict: {result.verdict.upper()}",
        _wrapped(result.summary),
        *map(_wrapped, [*result.reasons, *(f"Try: {advice}" for advice in result.advice)]),
        "",
        *_promotion(result.promotion),
        "",
        f"Model:  {result.model_uri} ({size}, {number(result.microseconds_per_row, 2)} µs a row)",
        f"Report: {report}",
    ]


def _promotion(promotion: Promotion) -> list[str]:
    lines = [promotion.headline, _wrapped(promotion.reason)]
    if promotion.command:
        lines.append(f"  To use this model all the same: {promotion.command}")
    if promotion.holdout_looks > 1:
        looks = (
            f"{promotion.holdout_looks:,} runs have now been scored on this hold-out. To choose "
            "among runs without wearing it out, use foldwise compare."
        )
        lines.append(_wrapped(looks))
    return lines


def _wrapped(text: str) -> str:
    return fill(text, WIDTH, initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
