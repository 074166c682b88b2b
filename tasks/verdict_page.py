"""The verdict as a Markdown artifact in the Prefect UI."""

import re

from prefect.artifacts import create_markdown_artifact

from foldwise.core.credentials import redacted
from foldwise.core.metrics import METRICS
from foldwise.core.wording import number
from foldwise.result import RunResult
from foldwise.tracking.runs import Run, as_code_block
from foldwise.tracking.summary import run_link

# What starts markup, a list or a link without brackets.
MARKUP = re.compile(r"[\\`*_\[\]<>|~#&$@]|^[-+=]|(?<=\d)[.)](?= )|:(?=//)|(?<=www)\.")


def show_verdict(result: RunResult, run: Run) -> None:
    link, scores = run_link(run), result.scores
    interval = f"{number(scores.test_low)} to {number(scores.test_high)}"
    rows = {
        f"hold-out (95% interval {interval})": scores.test,
        "cross-validation": scores.cv,
        "baseline": scores.baseline,
        "your rule": scores.rule,
    }
    table = [f"| {as_markdown(result.model)} | {METRICS[result.metric].title} |", "|---|---:|"]
    table += [f"| {name} | {number(score)} |" for name, score in rows.items() if score is not None]
    points = [*result.reasons, *(f"Try: {advice}" for advice in result.advice)]
    promotion = result.promotion
    opens = "" if run.store.uri.startswith("http") else ", while `foldwise ui` runs"
    blocks = [
        as_markdown(result.summary),
        "\n".join(f"- {as_markdown(point)}" for point in points),
        "\n".join(table),
        as_markdown(promotion.headline),
        as_markdown(promotion.reason),
        as_code_block(plain(promotion.command)),
        f"Open the [MLflow run]({link}) or the [report]({link}/artifacts/report.html){opens}.",
        as_markdown(f"The report is also at {result.report}"),
    ]
    _publish(f"Verdict: {result.verdict}", blocks)


def show_outcome(title: str, *paragraphs: str) -> None:
    """The artifact of a firing that came to no verdict."""
    _publish(title, [as_markdown(paragraph) for paragraph in paragraphs])


def _publish(title: str, blocks: list[str]) -> None:
    create_markdown_artifact("\n\n".join([f"## {title}", *filter(None, blocks)]), key="verdict")


def as_markdown(text: str) -> str:
    """Markdown that shows the text as it is, in one paragraph."""
    return MARKUP.sub(r"\\\g<0>", " ".join(plain(text).split()))


def plain(text: str) -> str:
    """The text without secrets or control characters."""
    return "".join(c if c.isprintable() or c == "\n" else " " for c in redacted(text))
