"""`foldwise promote`: make a version the champion by hand, which is also how to roll back."""

from argparse import ArgumentParser, Namespace

from foldwise.cli.outcome import Outcome
from foldwise.tracking.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", metavar="NAME", help="the registered model")
    parser.add_argument("version", type=int, metavar="VERSION", help="as 'foldwise runs' lists it")


def execute(options: Namespace) -> Outcome:
    from foldwise.tracking.succession import appoint

    name = options.name
    version, former = appoint(Workspace(options.workspace), name, options.version)
    text = f"Version {version.number} is the champion of '{name}'."
    if former and former.number != version.number:
        text += f" To go back, promote version {former.number}."
    data = {
        "name": name,
        "version": version.number,
        "previous_version": former.number if former else None,
        "model_uri": version.uri,
    }
    return Outcome(data, text)
