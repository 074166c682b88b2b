"""`foldwise predict`: apply a model to new rows."""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from foldwise.cli.outcome import Outcome
from foldwise.cli.reading_options import add_reading_arguments, reading_values
from foldwise.cli.text import finding_lines

if TYPE_CHECKING:
    from foldwise.applying.prediction import Predicted


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a name, for its champion, or a model URI")
    parser.add_argument("data", type=Path, metavar="DATA", help="the new rows")
    parser.add_argument(
        "--output", "-o", type=Path, required=True, metavar="FILE", help=".csv, .xlsx or .parquet"
    )
    add_reading_arguments(parser)


def execute(options: Namespace) -> Outcome:
    from foldwise.applying.prediction import predict_file
    from foldwise.reading import ReadOptions
    from foldwise.tracking.models import load_model
    from foldwise.tracking.workspace import Workspace

    reading = ReadOptions(**reading_values(options))
    model, uri = load_model(Workspace(options.workspace), options.model)
    predicted = predict_file(model, uri, options.data, options.output, reading)
    return Outcome(predicted.to_dict(), _text(predicted))


def _text(predicted: "Predicted") -> str:
    from foldwise.core.metrics import METRICS
    from foldwise.core.wording import number

    lines = [f"Wrote {predicted.rows:,} rows to {predicted.output}, with {predicted.model_uri}."]
    if predicted.scores:
        scores = (f"{METRICS[name].title} {number(s)}" for name, s in predicted.scores.items())
        lines.append(f"On {predicted.scored_rows:,} rows with a target: {', '.join(scores)}.")
    return "\n".join(lines + finding_lines(predicted.findings))
