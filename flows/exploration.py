"""Explore a table without a target: its principal components and its clusters."""

from typing import Any

from foldwise.core.stopwatch import progress
from foldwise.exploration.options import ExploreOptions
from foldwise.exploration.result import ExploreResult
from foldwise.exploration.selection import select_table
from foldwise.flows.managed import flow_tracked_run, managed_flow
from foldwise.tasks import exploration as steps
from foldwise.tracking.workspace import Workspace


@managed_flow("exploration", check=lambda options: select_table(_parsed(options)))
def exploration_flow(options: ExploreOptions) -> ExploreResult:
    """Find the components and clusters, and record them."""
    options = _parsed(options)
    workspace, name = Workspace(options.workspace), options.experiment
    with flow_tracked_run(workspace, name, name, "exploration") as run:
        selected = steps.select_rows(options)
        progress.info(
            f"Exploring {len(selected.table.typed):,} rows of {len(selected.features):,} columns"
        )
        validating = steps.validate_rows.submit(selected)
        explored = steps.find_structure(selected, steps.encode_rows(selected, options), options)
        validation = validating.result()
        explored = explored.with_suite(validation.suite, validation.findings)

        progress.info("Writing the rows, the model and the page")
        page = workspace.report_path(name, run.id)
        output = options.output or page.with_suffix(".csv")
        steps.write_rows(explored, options, output)
        return steps.record_exploration(run, explored, validation, options, output, page)


def _parsed(options: ExploreOptions | dict[str, Any]) -> ExploreOptions:
    """A deployment's parameters arrive as JSON."""
    return ExploreOptions(**options) if isinstance(options, dict) else options
