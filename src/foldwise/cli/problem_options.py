"""The problem's options, shared by `run` and `check`."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.cli.reading_options import add_reading_arguments, reading_values
from foldwise.core.address import Url, address

if TYPE_CHECKING:
    from foldwise.steps.problem.problem import Problem

# Each option's destination is its name in Problem, with this prefix.
PREFIX = "problem_"


def add_problem_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "data",
        type=address,
        metavar="DATA",
        help="a file, folder, URL or database; or a problem.toml",
    )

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
    add("--horizon", "N", "forecast this many steps of --time ahead", type=int)
    add(
        "--series",
        "COL",
        "names a series to forecast; repeatable (default: inferred)",
        action="append",
    )
    add("--known-ahead", "COL", "its future is known, as a price's is; repeatable", action="append")
    add("--aggregate", None, "join the rows of one series and step", choices=["sum", "mean"])
    add("--frequency", "STEP", "hour, day, week, month, quarter or year (default: inferred)")
    add("--split", None, "take the rows as independent (default: inferred)", choices=["random"])
    add("--test", "FILE", "use FILE as the hold-out, and all of DATA for training", type=address)
    add("--test-table", "NAME", "the hold-out's table, where --test is a database")
    add("--test-query", "SQL", "the hold-out's rows, where --test is a database")
    add("--derive", "EXPR", 'a column to compute, as in "ratio = debt / income"', action="append")
    add("--weight", "COL", "how much each row counts")
    add("--exposure", "COL", "what a count or cost is in proportion to, such as years insured")
    add("--increasing", "COL", "predictions never fall as it rises; repeatable", action="append")
    add("--decreasing", "COL", "predictions never rise as it rises; repeatable", action="append")
    add("--models", "A,B", "families to try, such as logistic,forest,lightgbm (default: all)")
    add("--embeddings", "MODEL", "also read text with this sentence model, in ONNX form")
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
    add("--fairness", "COL", "compare the errors of its groups; repeatable", action="append")
    add("--suite", "FILE", "a Great Expectations suite that the data must pass", type=Path)
    add("--accept-change", "COL", "allow a gross change in it, or in 'rows'", action="append")
    add("--promote", None, "let a go become the champion", action=argparse.BooleanOptionalAction)
    add("--dask", "ADDRESS", "run the search on this Dask cluster")
    add_reading_arguments(parser)


def problem_values(options: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, by their names in `Problem`, without the reader's."""
    return {
        key.removeprefix(PREFIX): value
        for key, value in vars(options).items()
        if key.startswith(PREFIX) and value is not None
    }


def is_problem_file(data: Path | Url) -> bool:
    return isinstance(data, Path) and data.suffix.casefold() == ".toml"


def problem_from(options: argparse.Namespace) -> "Problem":
    from foldwise.steps.problem.problem import Problem

    given = problem_values(options) | reading_values(options)
    if options.workspace is not None:
        given["workspace"] = options.workspace
    if is_problem_file(options.data):
        return Problem.from_file(options.data, **given)
    return Problem(data=options.data, **given)
