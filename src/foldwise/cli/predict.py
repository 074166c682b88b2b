"""`foldwise predict`: apply a model to new rows."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from foldwise.cli.outcome import Outcome
from foldwise.cli.reading_options import add_reading_arguments, reading_values
from foldwise.cli.text import finding_lines
from foldwise.core.address import address

if TYPE_CHECKING:
    from foldwise.applying.prediction import Predicted

DRIFTED = 3


def at_least_one(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"'{text}' is not a whole number of 1 or more")
    return int(text)


def use_one_thread_for_matrices() -> None:
    """A model shares out its rows among the cores itself, and OpenBLAS's threads only spin."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a name, for its champion, or a model URI")
    add(
        "data",
        type=address,
        metavar="DATA",
        help="the new rows: a file, a folder, a URL or a database",
    )
    add_output_arguments(parser)
    add("--reasons", type=at_least_one, metavar="K", help="add each row's K weightiest columns")
    add("--top", type=at_least_one, metavar="N", help="write only the N highest rows, in order")
    add("--suite", type=Path, metavar="FILE", help="a Great Expectations suite, as JSON")
    add("--fail-on-drift", action="store_true", help="exit 3 on drift, a gross change or decay")
    add(
        "--accept-change",
        action="append",
        default=[],
        metavar="COL",
        help="a gross change in this column is meant",
    )
    add("--dask", metavar="ADDRESS", help="have this cluster's workers score a folder of parts")
    add_reading_arguments(parser)


def add_output_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--output",
        "-o",
        type=address,
        required=True,
        metavar="FILE|URL",
        help=".csv, .xlsx or .parquet, or a database",
    )
    add("--output-table", metavar="NAME", help="the table to write, where the output is a database")


def execute(options: Namespace) -> Outcome:
    use_one_thread_for_matrices()
    from foldwise.applying.frames import load_model
    from foldwise.applying.job import PredictOptions
    from foldwise.applying.prediction import predict_file
    from foldwise.reading import ReadOptions

    reading = ReadOptions(**reading_values(options))
    chosen = PredictOptions(
        output_table=options.output_table,
        reasons=options.reasons or 0,
        top=options.top,
        suite=options.suite,
        dask=options.dask,
        accepted=options.accept_change,
    )
    loaded = load_model(options.model, options.workspace)
    predicted = predict_file(
        loaded.model, loaded.uri, options.data, options.output, reading, chosen, loaded.origin
    )
    status = DRIFTED if options.fail_on_drift and predicted.alarms else 0
    return Outcome(
        predicted.to_dict(),
        predicted_text(predicted, options.output_table, bool(options.top)),
        status,
    )


def predicted_text(predicted: Predicted, table: str | None = None, is_top: bool = False) -> str:
    from foldwise.core.metrics import METRICS
    from foldwise.core.wording import number

    def scores(values: dict[str, float | None]) -> str:
        return ", ".join(f"{METRICS[name].title} {number(score)}" for name, score in values.items())

    version = f" (version {predicted.version})" if predicted.version else ""
    rows = f"{predicted.rows:,} rows"
    if is_top:
        rows = f"the {predicted.rows:,} highest of {predicted.rows_read:,} rows"
    place = f"the table '{table}' of {predicted.output}" if table else predicted.output
    lines = [f"Wrote {rows} to {place}, with {predicted.model_uri}{version}."]
    if predicted.scores:
        lines.append(
            f"On {predicted.scored_rows:,} rows with a target: {scores(predicted.scores)}."
        )
    if predicted.holdout_scores:
        lines.append(f"On its hold-out: {scores(predicted.holdout_scores)}.")
    return "\n".join(lines + finding_lines(predicted.findings))
