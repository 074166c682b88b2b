"""`foldwise serve`: answer prediction requests over HTTP until stopped."""

from argparse import ArgumentParser, Namespace

from foldwise.cli.outcome import Outcome
from foldwise.cli.predict import at_least_one, use_one_thread_for_matrices
from foldwise.core.loopback import LOOPBACK

# MLflow's own default, 5000, is where its UI listens.
DEFAULT_PORT = 5001


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="NAME", help="a name, for its champion, or a model URI")
    parser.add_argument(
        "--port", type=int, default=DEFAULT_PORT, help="default: %(default)s; 0 takes a free one"
    )
    parser.add_argument(
        "--host", default=LOOPBACK, help="default: %(default)s; beyond loopback, set FOLDWISE_TOKEN"
    )
    parser.add_argument(
        "--workers", type=at_least_one, default=1, metavar="N", help="processes (default: 1)"
    )


def execute(options: Namespace) -> Outcome:
    use_one_thread_for_matrices()
    from foldwise.applying.serving.server import serve
    from foldwise.tracking.workspace import Workspace

    workspace = Workspace(options.workspace)
    uri = serve(workspace, options.model, options.port, options.host, options.workers)
    return Outcome({"model_uri": uri}, "Stopped.")
