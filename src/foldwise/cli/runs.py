"""`foldwise runs`: list runs, mark the champion, and say which scores cannot be compared."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from itertools import groupby
from typing import TYPE_CHECKING

from foldwise.cli.outcome import Outcome
from foldwise.cli.text import table_lines

if TYPE_CHECKING:
    from foldwise.tracking.listing import ListedRun

NEWEST = 20
HEADER = ["run", "started", "verdict", "model", "metric", "CV", "hold-out (95%)", "version"]


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="only the runs under this name")
    parser.add_argument("--all", action="store_true", help=f"not only a name's newest {NEWEST}")


def execute(options: Namespace) -> Outcome:
    from foldwise.core.credentials import redacted
    from foldwise.tracking.listing import list_runs
    from foldwise.tracking.store import own_uri, tracking_uri
    from foldwise.tracking.workspace import Workspace

    workspace = Workspace(options.workspace)
    runs, left_out = list_runs(workspace, options.name, sys.maxsize if options.all else NEWEST)
    parts = [_table(name, list(group)) for name, group in groupby(runs, lambda run: run.name)]
    if left_out:
        parts.append(f"Older runs not shown: {left_out:,}. Add --all to see them.")
    nothing = f"No 'foldwise run' is logged in {workspace.root}. See --workspace for another."
    if (uri := tracking_uri(workspace)) != own_uri(workspace):
        nothing = redacted(f"No 'foldwise run' is logged at MLFLOW_TRACKING_URI, {uri}.")
    data = {"runs": [asdict(run) for run in runs], "not_shown": left_out}
    return Outcome(data, "\n\n".join(parts) or nothing)


def _table(name: str, runs: list[ListedRun]) -> str:
    from foldwise.core.wording import shortened

    apart = {run.basis: run.differs_in for run in runs if run.differs_in}
    marks = {basis: f"[{position}]" for position, basis in enumerate(apart, start=1)}
    has_champion = any(run.champion for run in runs)
    reference = "the champion's" if has_champion else "the newest score"
    rows = [[*HEADER, f"differs from the {'champion' if has_champion else 'newest'}"]]
    rows += [[*_cells(run), f"{_changes(run)} {marks.get(run.basis, '')}".strip()] for run in runs]
    notes = [
        f"{marks[basis]} not comparable with {reference}: different {_joined(differs_in)}"
        for basis, differs_in in apart.items()
    ]
    if (looks := next(filter(None, (run.holdout_looks for run in runs)), 0)) > 1:
        notes.append(
            f"{looks} runs have looked at the newest hold-out; 'foldwise compare' does not."
        )
    notes += [f"{run.run_id[:8]}: {shortened(run.cause, 200)}" for run in runs if run.cause]
    return "\n".join([name, *(f"  {line}" for line in [*table_lines(rows), *notes])])


def _changes(run: ListedRun) -> str:
    from foldwise.core.wording import shortened

    def change(name: str, value: str | None) -> str:
        if name in ("data", "hold-out"):
            return name
        return f"{name}={shortened(value, 24)}" if value else f"no {name}"

    return shortened("; ".join(change(name, of["to"]) for name, of in run.changed.items()), 60)


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _cells(run: ListedRun) -> list[str]:
    from foldwise.core.wording import number

    test, low, high = (run.scores[key] for key in ("test", "test_low", "test_high"))
    interval = "" if low is None else f" ({number(low, 3)} to {number(high, 3)})"
    return [
        run.run_id[:8],
        run.started[:16].replace("T", " "),
        run.verdict if run.verdict and run.status == "FINISHED" else run.status.lower(),
        run.model or "",
        run.metric or "",
        number(run.scores["cv"]) if run.verdict else "",
        number(test) + interval if run.verdict else "",
        f"{run.version or ''}{' champion' if run.champion else ''}",
    ]
