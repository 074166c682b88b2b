"""The Prefect events that a team's automations can act on. See docs/unattended.md."""

from typing import Any, Literal

from prefect.events import emit_event

from foldwise.result import RunResult
from foldwise.tasks.verdict_page import plain
from foldwise.tracking.runs import Run
from foldwise.tracking.summary import run_link

Kind = Literal["no-go", "promotion", "drift", "decay"]


def announce(kind: Kind, run: Run, name: str, message: str, **details: Any) -> None:
    """Emit `foldwise.KIND` about the model `name`. `details` join the payload, as plain JSON."""
    emit_event(
        f"foldwise.{kind}",
        {"prefect.resource.id": f"foldwise.model.{name}", "prefect.resource.name": name},
        payload={"message": plain(message), "run_id": run.id, "link": run_link(run), **details},
    )


def announce_result(result: RunResult, run: Run) -> None:
    score = {"metric": result.metric, "score": result.scores.test}
    if result.verdict != "go":
        announce("no-go", run, result.name, " ".join(result.reasons), **score)
    elif (promotion := result.promotion).promoted:
        message = promotion.headline or promotion.reason
        announce("promotion", run, result.name, message, version=promotion.version, **score)
