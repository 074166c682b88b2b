"""`foldwise explore`: principal components and clusters of a table without a target."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from foldwise.cli.outcome import Outcome
from foldwise.cli.reading_options import add_reading_arguments, reading_values
from foldwise.cli.text import finding_lines, table_lines
from foldwise.core.address import address
from foldwise.core.shell import command
from foldwise.prefect_server import prefect_server

if TYPE_CHECKING:
    from foldwise.exploration.result import ExploreResult

MOST_SHOWN = 3


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=address, metavar="DATA", help="a table")
    add("--drop", action="append", metavar="COL", help="leave a column out; repeatable")
    add("--keep", action="append", metavar="COL", help="use a suspected identifier; repeatable")
    add("--where", metavar="EXPR", help='use only these rows, as in "age >= 18"')
    add("--clusters", type=int, metavar="K", help="default: the best silhouette from 2 to 10")
    add("--components", type=int, metavar="K", help="default: 90%% of the variance, 2 to 10")
    add("--output", "-o", type=Path, metavar="FILE", help="for the rows (default: beside the page)")
    add("--name", metavar="NAME", help="of the experiment (default: the file's stem)")
    add("--seed", type=int, metavar="N", help="default: 0")
    add_reading_arguments(parser)


def execute(options: Namespace) -> Outcome:
    with prefect_server(options.workspace or Path()):
        from foldwise.exploration.options import ExploreOptions

        given = {k: v for k, v in vars(options).items() if k in ExploreOptions.model_fields}
        given = {name: value for name, value in given.items() if value is not None}
        chosen = ExploreOptions(**given, **reading_values(options))

        from foldwise.flows.exploration import exploration_flow

        result = exploration_flow(chosen)
    return Outcome(result.to_dict(), _text(result))


def _text(result: ExploreResult) -> str:
    from foldwise.core.wording import number, percent, shortened

    components = [["component", "ratio", "cumulative", "strongest loadings"]]
    for j, loadings in enumerate(result.loadings.values()):
        strongest = sorted(loadings.items(), key=lambda pair: -abs(pair[1]))[:MOST_SHOWN]
        ratios = map(percent, (result.contribution_ratios[j], result.cumulative_ratios[j]))
        named = ", ".join(f"{shortened(name, 24)} {value:+.2f}" for name, value in strongest)
        components.append([str(j + 1), *ratios, named])
    clusters = [["cluster", "rows", "what sets it apart"]]
    for profile in result.profiles:
        first, *others = [str(trait) for trait in profile.traits[:MOST_SHOWN]] or ["nothing much"]
        clusters.append(
            [str(profile.cluster), f"{profile.rows:,} ({percent(profile.share)})", first]
        )
        clusters += [["", "", trait] for trait in others]
    return "\n".join(
        [
            *table_lines(components),
            "",
            *table_lines(clusters),
            f"Silhouette: {number(result.silhouette, 2)}",
            "",
            *finding_lines([f for f in result.findings if f.message != result.conclusion]),
            result.conclusion,
            f"Page: {result.report}",
            f"Rows: {result.output}",
            "New rows: " + command("foldwise", "predict", result.model_uri, "DATA", "-o", "FILE"),
        ]
    )
