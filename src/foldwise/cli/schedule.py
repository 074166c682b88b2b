"""`foldwise schedule`: serve a problem file until stopped, or deploy it to a work pool."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from foldwise.cli.outcome import Outcome
from foldwise.core.errors import InputError
from foldwise.prefect_server import prefect_server
from foldwise.tracking.workspace import Workspace


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("problem", type=Path, metavar="PROBLEM.toml", help="the problem file")
    parser.add_argument("--cron", required=True, metavar="EXPR", help='such as "0 3 * * *"')
    parser.add_argument(
        "--timezone", metavar="TZ", help="such as Asia/Tokyo (default: this machine's)"
    )
    parser.add_argument(
        "--port", type=int, default=0, help="of the private Prefect server (default: a free one)"
    )
    parser.add_argument(
        "--work-pool",
        metavar="NAME",
        help="leave the runs to this Prefect pool's workers, and exit",
    )


def execute(options: Namespace) -> Outcome:
    from foldwise.steps.problem.problem import Problem

    if options.problem.suffix.casefold() != ".toml":
        raise InputError(
            f"{options.problem} is not a problem file.",
            'Write a .toml file that holds at least data = "FILE" and target = "COLUMN".',
        )
    problem = Problem.from_file(options.problem)
    workspace = Workspace(options.workspace or problem.workspace)
    arguments = options.problem, workspace, options.cron, options.timezone
    if options.work_pool:
        from foldwise.flows.deployments import deploy_schedule

        deployments = deploy_schedule(*arguments, options.work_pool)
        return Outcome({"deployments": deployments}, f"Deployed to the pool '{options.work_pool}'.")
    with prefect_server(workspace, ui_port=options.port):
        from foldwise.flows.deployments import serve_schedule

        deployments = serve_schedule(*arguments)
    return Outcome({"deployments": deployments}, "Stopped. The schedule is paused.")
