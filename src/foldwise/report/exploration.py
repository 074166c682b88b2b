"""The page of `foldwise explore`."""

import numpy as np

from foldwise.core.shell import command
from foldwise.core.wording import number, percent
from foldwise.exploration.analysis import Explored
from foldwise.exploration.result import ExploreResult
from foldwise.report.blocks import (
    Block,
    Callout,
    Code,
    Facts,
    Figures,
    Heading,
    Note,
    Page,
    Section,
    Table,
    Tile,
    Tiles,
)
from foldwise.report.charts.marks import Chart, Columns, HeatMap, Line, Reference, points_by_group
from foldwise.report.modelling.common import long_table
from foldwise.report.modelling.data import finding_blocks
from foldwise.report.render import render_page

MOST_POINTS = 3000
MOST_RATIOS = 30
MOST_LOADINGS = (25, 8)


def render_exploration(explored: Explored, result: ExploreResult) -> str:
    sections = [
        _summary(explored, result),
        _clusters(explored, result),
        _components(explored, result),
        _data(explored, result),
    ]
    return render_page(Page(result.name, sections, "Principal components and clusters"))


def _summary(explored: Explored, result: ExploreResult) -> Section:
    held = percent(result.cumulative_ratios[result.components - 1])
    tiles = [
        Tile("Rows", result.rows, f"{len(result.features):,} columns used"),
        Tile("Clusters", result.clusters, "" if result.structure else "slices of one cloud"),
        Tile("Silhouette", number(result.silhouette, 2), "from −1 to 1"),
        Tile("Components", result.components, f"{held} of the variance"),
    ]
    title = "There are clusters" if result.structure else "There are no clear clusters"
    verdict = Callout(title, [result.conclusion], "good" if result.structure else "warn")
    return Section("Summary", [verdict, Tiles(tiles), _map(explored, result)])


def _map(explored: Explored, result: ExploreResult) -> Chart:
    rows = explored.added.sample(min(MOST_POINTS, result.rows), random_state=0).to_numpy()
    axes = [
        f"component {j + 1} ({percent(r)})" for j, r in enumerate(result.contribution_ratios[:2])
    ]
    across = rows[:, 2] if result.components > 1 else np.random.default_rng(0).random(len(rows))
    names = [f"cluster {n + 1}" for n in range(len(explored.model.centres))]
    return Chart(
        "The rows on the leading components",
        axes[0],
        axes[1] if result.components > 1 else "spread at random",
        points_by_group(rows[:, 1], across, rows[:, 0] - 1, names, size=2.5),
        note=f"A sample of {len(rows):,} rows." if len(rows) < result.rows else "",
    )


def _clusters(explored: Explored, result: ExploreResult) -> Section:
    rows: list[list[object]] = []
    for profile in result.profiles:
        size = [f"cluster {profile.cluster}", f"{profile.rows:,} ({percent(profile.share)})"]
        traits = [
            [t.subject, t.shown(t.value), t.shown(t.overall), f"{t.effect:+.1f}"]
            for t in profile.traits
        ] or [["nothing much", "", "", ""]]
        rows += [[*(["", ""] if i else size), *trait] for i, trait in enumerate(traits)]
    header = ["", "Rows", "What sets it apart", "Here", "All rows", "Difference in SDs"]
    firsts = [i for i, row in enumerate(rows) if row[0]]
    counts = [candidate.clusters for candidate in explored.candidates]
    silhouettes = np.array([candidate.silhouette for candidate in explored.candidates], float)
    inertias = [candidate.inertia for candidate in explored.candidates]
    chosen = Reference(x=explored.chosen.clusters)
    charts = [
        Chart(
            "Silhouette",
            "clusters",
            "mean silhouette",
            [Line(counts, silhouettes, dots=True), chosen],
        ),
        Chart("Elbow", "clusters", "inertia per row", [Line(counts, inertias, dots=True), chosen]),
    ]
    explanation = Note(
        "The silhouette picks the number of clusters, but a single long or skewed cloud scores "
        "well on it too. Clusters count as real only if held-out rows thin out between them."
    )
    table = Table(header, rows, marked=firsts, right=[1, 3, 4, 5])
    return Section("Clusters", [table, Figures(charts), explanation])


def _components(explored: Explored, result: ExploreResult) -> Section:
    ratios = explored.ratios[:MOST_RATIOS]
    order = np.arange(1, len(ratios) + 1)
    running = (Line(order, ratios.cumsum(), dots=True), Reference(x=result.components))
    charts = [
        Chart("Contribution ratio", "component", "share of the variance", [Columns(order, ratios)]),
        Chart(
            "Cumulative ratio", "components", "share of the variance", running, y_range=(0, 1.02)
        ),
    ]
    loadings = explored.loadings.iloc[:, : MOST_LOADINGS[1]]
    strongest = np.argsort(-loadings.abs().max(axis=1).to_numpy())[: MOST_LOADINGS[0]]
    shown = loadings.iloc[np.sort(strongest)]
    heat = HeatMap(
        "Loadings",
        list(shown.index),
        [str(j + 1) for j in range(shown.shape[1])],
        shown.to_numpy().round(2),
        x_label="component",
        note="A loading is a column's correlation with a component."
        + f" These are the strongest {len(shown)} of {len(loadings):,}."
        * (len(shown) < len(loadings)),
    )
    return Section("Components", [Figures(charts), heat])


def _data(explored: Explored, result: ExploreResult) -> Section:
    selected = explored.selected
    facts = {
        "Rows": f"{selected.rows_read:,} read, {result.rows:,} used",
        "Fitted on": f"{explored.fitted_rows:,} rows",
        "Read as": selected.table.describe_layout(),
        "Fingerprint": selected.fingerprint,
        "Rows with their clusters": result.output,
        "MLflow run": result.run_id,
    }
    blocks: list[Block] = [Facts(facts), Heading("Findings"), *finding_blocks(result.findings)]
    if result.excluded:
        blocks.append(Heading(f"Columns left out: {len(result.excluded):,}"))
        blocks += long_table(["Column", "Why"], list(result.excluded.items()), 10)
    placing = Code(command("foldwise", "predict", result.model_uri, "DATA", "--output", "FILE"))
    return Section("Data and model", [*blocks, Heading("To place new rows"), placing])
