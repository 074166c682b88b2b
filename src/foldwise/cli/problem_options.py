"""The problem's options, shared by `run` and `check`."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from foldwise.cli.reading_options import add_reading_arguments, reading_values
from foldwise.core.address import Url, address

if TYPE_CHECKING:
    from foldwise.steps.problem.problem import Problem

# Each option's destination is its name in Problem, with this prefix.
PREFIX = "problem_"


def add_problem_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s DATA [--target COL] [options]"
    parser.add_argument(
        "data",
        type=address,
        metavar="DATA",
        help="a file, folder, URL or database; or a problem.toml",
    )
    either = argparse.BooleanOptionalAction

    add = _section(parser, "the problem")
    add("--target", "COL", "the column to predict")
    add("--name", "NAME", "the experiment and registered model (default: the file's stem)")
    add("--task", None, "default: inferred", choices=["classification", "regression"])
    add("--positive", "LABEL", "the positive class (default: the rarer)")
    add("--where", "EXPR", 'use only these rows, as in "age >= 18"')
    add("--drop", "COL", "leave a column out", many=True)
    add("--keep", "COL", "use a suspected leak or identifier", many=True)
    add("--derive", "EXPR", 'compute a column, as in "ratio = debt / income"', many=True)
    add("--weight", "COL", "how much each row counts")
    add("--exposure", "COL", "what a count or cost is in proportion to, such as years insured")
    add("--increasing", "COL", "predictions never fall as it rises", many=True)
    add("--decreasing", "COL", "predictions never rise as it rises", many=True)

    add = _section(parser, "the split (inferred unless given)")
    add("--id", "COL", "the column that names a row; it fixes the row's side")
    add("--group", "COL", "rows that share this stay on one side of every split")
    add("--time", "COL", "train on the past and score the future")
    add("--split", None, "take the rows as independent", choices=["random"])
    add("--test", "FILE", "use FILE as the hold-out, and all of DATA for training", type=address)
    add("--test-table", "NAME", "the hold-out's table, where --test is a database")
    add("--test-query", "SQL", "the hold-out's rows, where --test is a database")

    add = _section(parser, "forecasting")
    add("--horizon", "N", "forecast this many steps of --time ahead", type=int)
    add("--series", "COL", "a column that names a series (default: inferred)", many=True)
    add("--known-ahead", "COL", "its future is known, as a price's is", many=True)
    add("--aggregate", None, "join the rows of one series and step", choices=["sum", "mean"])
    add("--frequency", "STEP", "hour, day, week, month, quarter or year (default: inferred)")

    add = _section(parser, "what is good enough")
    add("--metric", "M", "such as roc_auc, f1, mae or poisson (default: log_loss or rmse)")
    add("--rule", "EXPR", 'a rule that the model has to beat, as in "Sex == female"')
    add("--require", "EXPR", 'a condition of a go, as in "recall>=0.9"', many=True)
    add("--cost-fp", "COST", "the cost of a false positive", type=float)
    add("--cost-fn", "COST", "the cost of a false negative", type=float)
    add("--coverage", "SHARE", "of prediction intervals (default: 0.9)", type=float)
    add("--fairness", "COL", "compare the errors of its groups", many=True)
    add("--suite", "FILE", "a Great Expectations suite that the data must pass", type=Path)

    add = _section(parser, "the search")
    add("--models", "A,B", "families to try, such as logistic,lightgbm (default: all that suit)")
    add("--embeddings", "MODEL", "also read text with this sentence model, in ONNX form")
    add("--folds", "K", "of the cross-validation (default: 5)", type=int)
    add("--seed", "N", "of the folds and fits, never of the hold-out (default: 0)", type=int)
    add("--budget", "SECONDS", "bound the whole run, and use the time to search", type=float)
    add("--dask", "ADDRESS", "run the search on this Dask cluster")

    add = _section(parser, "what is shipped")
    add("--simple", None, "ship the simplest model near the best", action="store_true")
    add("--refit", None, "ship a fit on all rows (default: only with --time)", action=either)
    add("--promote", None, "let a go become the champion (default: yes)", action=either)
    add("--accept-change", "COL", "allow a gross change in it, or in 'rows'", many=True)
    add_reading_arguments(parser)


def _section(parser: argparse.ArgumentParser, title: str) -> Callable[..., None]:
    """Start a section of the help, and return the function that adds an option to it."""
    group = parser.add_argument_group(title)

    def add(flag: str, metavar: str | None, summary: str, many: bool = False, **more: Any) -> None:
        if metavar:
            more["metavar"] = metavar
        if many:
            summary, more["action"] = f"{summary}; repeatable", "append"
        destination = PREFIX + flag.removeprefix("--").replace("-", "_")
        group.add_argument(flag, help=summary, dest=destination, default=None, **more)

    return add


def problem_values(options: argparse.Namespace) -> dict[str, Any]:
    """The options that were given, by their names in `Problem`, without the reader's."""
    return {
        key.removeprefix(PREFIX): value
        for key, value in vars(options).items()
        if key.startswith(PREFIX) and value is not None
    }


def is_problem_file(data: Path | Url) -> bool:
    return isinstance(data, Path) and data.suffix.casefold() == ".toml"


def problem_from(options: argparse.Namespace) -> Problem:
    from foldwise.steps.problem.problem import Problem

    given = problem_values(options) | reading_values(options)
    if options.workspace is not None:
        given["workspace"] = options.workspace
    if is_problem_file(options.data):
        return Problem.from_file(options.data, **given)
    return Problem(data=options.data, **given)
