"""`foldwise outcomes`: score past predictions against labels that came later."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from foldwise.cli.outcome import Outcome
from foldwise.cli.predict import DRIFTED
from foldwise.cli.reading_options import add_reading_arguments, reading_values
from foldwise.cli.text import finding_lines, table_lines
from foldwise.core.address import address

if TYPE_CHECKING:
    from foldwise.applying.outcomes import Outcomes


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the model's name")
    parser.add_argument(
        "data", type=address, metavar="DATA", help="rows with the id and the target"
    )
    parser.add_argument(
        "--period",
        choices=("day", "week", "month"),
        default="week",
        help="group by when the prediction was made, in UTC (default: %(default)s)",
    )
    parser.add_argument("--fail-on-drift", action="store_true", help="exit 3 on decay")
    add_reading_arguments(parser)


def execute(options: Namespace) -> Outcome:
    from foldwise.applying.outcomes import log_outcomes, score_outcomes
    from foldwise.reading import ReadOptions
    from foldwise.tracking.workspace import Workspace

    workspace, reading = Workspace(options.workspace), ReadOptions(**reading_values(options))
    outcomes = score_outcomes(workspace, options.name, options.data, reading, options.period)
    run_id = log_outcomes(workspace, outcomes, options.data)
    has_decayed = any(finding.code == "decay" for finding in outcomes.findings)
    status = DRIFTED if options.fail_on_drift and has_decayed else 0
    return Outcome(outcomes.to_dict() | {"run_id": run_id}, _text(outcomes, run_id), status)


def _text(outcomes: Outcomes, run_id: str) -> str:
    from foldwise.core.metrics import METRICS
    from foldwise.core.wording import number

    groups = sorted([*outcomes.periods, *outcomes.versions], key=lambda group: group.version)
    names = list({name: None for group in groups for name in group.scores})
    rows = [["version", outcomes.period, "rows", *(METRICS[name].title for name in names)]]
    for group in groups:
        scores = (number(group.scores.get(name)) for name in names)
        rows.append([str(group.version), group.period or "all", f"{group.rows:,}", *scores])
    return "\n".join(
        [
            f"{outcomes.matched:,} of {outcomes.labels:,} labels have a kept prediction.",
            *table_lines(rows),
            *finding_lines(outcomes.findings),
            f"Logged as the MLflow run {run_id}.",
        ]
    )
