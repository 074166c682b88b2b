"""`foldwise forecast`: write the next steps of each series."""

from argparse import ArgumentParser, Namespace

from foldwise.cli.outcome import Outcome
from foldwise.cli.predict import add_output_arguments, predicted_text
from foldwise.cli.reading_options import add_reading_arguments, reading_values
from foldwise.core.address import address
from foldwise.core.errors import InputError
from foldwise.core.shell import command


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a name, for its champion, or a model URI")
    parser.add_argument(
        "data",
        nargs="?",
        type=address,
        metavar="DATA",
        help="newer history, and rows with a blank target for what is known ahead",
    )
    add_output_arguments(parser)
    add_reading_arguments(parser)


def execute(options: Namespace) -> Outcome:
    from foldwise.applying.frames import load_model
    from foldwise.applying.job import PredictOptions
    from foldwise.applying.prediction import predict_file
    from foldwise.reading import ReadOptions

    reading = ReadOptions(**reading_values(options))
    loaded = load_model(options.model, options.workspace)
    if loaded.model.independent_rows:
        raise InputError(
            f"'{options.model}' was not trained to forecast.",
            f"Run again with --time COL --horizon N, or use {command('foldwise', 'predict')}.",
        )
    chosen = PredictOptions(output_table=options.output_table)
    predicted = predict_file(
        loaded.model, loaded.uri, options.data, options.output, reading, chosen, loaded.origin
    )
    return Outcome(predicted.to_dict(), predicted_text(predicted))
