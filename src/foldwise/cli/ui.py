"""`foldwise ui`: show the workspace in the MLflow UI until stopped."""

from argparse import ArgumentParser, Namespace

from foldwise.cli.outcome import Outcome


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="open on this name's newest run")
    parser.add_argument(
        "--port", type=int, default=5000, help="default: %(default)s; 0 takes a free one"
    )


def execute(options: Namespace) -> Outcome:
    from foldwise.tracking.ui import show_ui
    from foldwise.tracking.workspace import Workspace

    address = show_ui(Workspace(options.workspace), options.port, options.name)
    return Outcome({"address": address}, "")
