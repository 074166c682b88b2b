"""`foldwise serve`: answer prediction requests over HTTP until stopped."""

from argparse import ArgumentParser, Namespace

from foldwise.cli.outcome import Outcome

# MLflow's own default, 5000, is where its UI listens.
DEFAULT_PORT = 5001


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="NAME", help="a name, for its champion, or a model URI")
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, help="default: %(default)s; 0 takes a free one"
    )


def execute(options: Namespace) -> Outcome:
    from foldwise.applying.serving import serve
    from foldwise.tracking.models import load_model
    from foldwise.tracking.workspace import Workspace

    model, uri = load_model(Workspace(options.workspace), options.model)
    serve(model, uri, options.port)
    return Outcome({"model_uri": uri}, "Stopped.")
