"""`foldwise run`: the main job."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.budget import check_budget
from foldwise.cli.outcome import Outcome
from foldwise.cli.reading_options import add_reading_arguments, reading_values
from foldwise.prefect_server import prefect_server
from foldwise.stopwatch import Stopwatch, process_start

if TYPE_CHECKING:
    from foldwise.problem import Problem

NO_GO = 3
# Each option's destination is its name in Problem, with this prefix.
PREFIX = "problem_"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a table, or a problem.toml")

    def add(flag: str, metavar: str | None, summary: str, **details: Any) -> None:
        details |= {"metavar": metavar} if metavar else {}
        destination = PREFIX + flag.removeprefix("--").replace("-", "_")
        parser.add_argument(flag, help=summary, dest=destination, default=None, **details)

    add("--target", "COL", "the column to predict")
    add("--name", "NAME", "the experiment and registered model (default: the file's stem)")
    add("--task", None, "default: inferred", choices=["classification", "regression"])
    add("--metric", "M", "default: log_loss or rmse; also accuracy, f1, roc_auc, mae, r2...")
    add("--positive", "LABEL", "the positive class (default: the rarer)")
    add("--drop", "COL", "leave a column out; repeatable", action="append")
    add("--keep", "COL", "use a suspected leak or identifier; repeatable", action="append")
    add("--where", "EXPR", 'use only these rows, as in "age >= 18"')
    add("--id", "COL", "the column that names a row; it decides the hold-out")
    add("--group", "COL", "rows that share this stay on one side of every split")
    add("--time", "COL", "train on the past and score the future")
    add("--test", "FILE", "use FILE as the hold-out, and all of DATA for training", type=Path)
    add("--models", "A,B", "families to try, such as logistic,forest,lightgbm (default: all)")
    add("--folds", "K", "default: 5", type=int)
    add("--seed", "N", "default: 0; it never changes the hold-out", type=int)
    add("--budget", "SECONDS", "bound the whole run, and use the time to search", type=float)
    add("--refit", None, "ship a fit on all rows", action=argparse.BooleanOptionalAction)
    add("--simple", None, "ship the simplest model near the best", action="store_true")
    add("--rule", "EXPR", 'a rule that the model has to beat, as in "Sex == female"')
    add("--require", "EXPR", 'a condition of a go, as in "recall>=0.9"', action="append")
    add("--cost-fp", "COST", "the cost of a false positive", type=float)
    add("--cost-fn", "COST", "the cost of a false negative", type=float)
    add("--coverage", "SHARE", "of prediction intervals (default: 0.9)", type=float)
    add("--dask", "ADDRESS", "run the search on this Dask cluster")
    parser.add_argument("--fail-on-no-go", action="store_true", help="exit 3 on a no-go")
    add_reading_arguments(parser)


def execute(options: argparse.Namespace) -> Outcome:
    watch = Stopwatch(process_start())
    check_budget(options.problem_budget)
    # A problem file may name the workspace, which the server needs; else the server starts first.
    early = _problem(options) if _is_problem_file(options.data) else None
    with prefect_server(early.workspace if early else options.workspace or Path()):
        from foldwise.data_selection import load_dataset
        from foldwise.families.choice import fitting_families, named_families

        problem = early or _problem(options)
        named_families(problem)
        # Bad input is refused here, before the server has written anything.
        with watch.stage("data"):
            dataset = load_dataset(problem)
        fitting_families(dataset.training)

        from foldwise.cli.run_text import result_text
        from foldwise.flows import modelling_flow

        result = modelling_flow(problem, dataset, watch)
    status = NO_GO if options.fail_on_no_go and result.verdict != "go" else 0
    return Outcome(result.to_dict(), result_text(result), status)


def _is_problem_file(path: Path) -> bool:
    return path.suffix.casefold() == ".toml"


def _problem(options: argparse.Namespace) -> "Problem":
    from foldwise.problem import Problem

    given = {
        key.removeprefix(PREFIX): value
        for key, value in vars(options).items()
        if key.startswith(PREFIX) and value is not None
    } | reading_values(options)
    if options.workspace is not None:
        given["workspace"] = options.workspace
    if _is_problem_file(options.data):
        return Problem.from_file(options.data, **given)
    return Problem(data=options.data, **given)
