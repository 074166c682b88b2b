"""The steps of exploring a table that has no target."""

from pathlib import Path

import pandas as pd

from foldwise.applying.batches import names_that_give_way
from foldwise.exploration.analysis import Encoded, Explored, encode, explore
from foldwise.exploration.options import ExploreOptions
from foldwise.exploration.result import ExploreResult
from foldwise.exploration.selection import Selected, select_table
from foldwise.reading.writing import table_writer
from foldwise.report.exploration import render_exploration
from foldwise.steps.preprocessing.validation import Validation, validate_training
from foldwise.tasks.step import step
from foldwise.tracking.runs import Run
from foldwise.tracking.workspace import replacing

ROWS_WRITTEN_AT_ONCE = 50_000


@step("select-table")
def select_rows(options: ExploreOptions) -> Selected:
    return select_table(options)


@step("validate-table")
def validate_rows(selected: Selected) -> Validation:
    return validate_training(selected.table.typed, selected.table.columns, {}, selected.features)


@step("encode-table")
def encode_rows(selected: Selected, options: ExploreOptions) -> Encoded:
    return encode(selected, options.seed)


@step("components-and-clusters")
def find_structure(selected: Selected, encoded: Encoded, options: ExploreOptions) -> Explored:
    return explore(selected, encoded, options)


@step("write-rows")
def write_rows(explored: Explored, options: ExploreOptions, output: Path) -> None:
    """The rows as they were written, with their cluster and components."""
    rows, added = explored.selected.table.as_written(), explored.added
    rows = rows.rename(columns=names_that_give_way(rows, added))
    with table_writer(output, never_over=[options.data]) as write:
        for start in range(0, len(rows), ROWS_WRITTEN_AT_ONCE):
            part = slice(start, start + ROWS_WRITTEN_AT_ONCE)
            write(pd.concat([rows.iloc[part], added.iloc[part]], axis=1))


@step("record-exploration")
def record_exploration(
    run: Run,
    explored: Explored,
    validation: Validation,
    options: ExploreOptions,
    output: Path,
    page: Path,
) -> ExploreResult:
    """Log the model, a child run for each number of clusters, and the page."""
    selected, loadings, chosen = explored.selected, explored.loadings, explored.chosen
    ratios = explored.ratios
    result = ExploreResult(
        run_id=run.id,
        flow_run_id=run.flow_run_id,
        name=options.experiment,
        rows=len(explored.added),
        features=selected.features,
        excluded=selected.excluded,
        components=loadings.shape[1],
        contribution_ratios=ratios.tolist(),
        cumulative_ratios=ratios.cumsum().tolist(),
        loadings={name: dict(column.items()) for name, column in loadings.items()},
        clusters=len(explored.profiles),
        silhouette=chosen.silhouette,
        silhouettes={c.clusters: c.silhouette for c in explored.candidates},
        structure=explored.structure,
        conclusion=explored.conclusion,
        profiles=explored.profiles,
        findings=explored.findings,
        output=str(output),
        model_uri=run.log_model(explored.model).uri,
        report=str(page),
    )
    with replacing(page) as draft:
        draft.write_text(render_exploration(explored, result), encoding="utf-8")
    run.log(
        params=options.settings() | {"seed": options.seed, "fingerprint": selected.fingerprint},
        metrics={
            "rows": result.rows,
            "clusters": result.clusters,
            "silhouette": result.silhouette,
            "components": result.components,
            "cumulative_ratio": result.cumulative_ratios[result.components - 1],
        },
        tags={
            "structure": "yes" if result.structure else "no",
            "mlflow.note.content": result.conclusion,
        },
        histories={"contribution_ratio": result.contribution_ratios[: result.components]},
    )
    for c in explored.candidates:
        scores = {"silhouette": c.silhouette, "inertia_per_row": c.inertia}
        run.child(f"k = {c.clusters}", params={"clusters": c.clusters}, metrics=scores)
    run.log_dataset(result.name, selected.fingerprint, options.data, selected.table.typed)
    run.log_json(validation.result, "validation.json")
    run.log_json(result.to_dict(), "exploration.json")
    run.log_file(page, "report.html")
    return result
