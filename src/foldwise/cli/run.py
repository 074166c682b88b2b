"""`foldwise run`: the main job."""

import argparse
import gc
from pathlib import Path

from foldwise.cli.outcome import Outcome
from foldwise.cli.problem_options import add_problem_arguments, is_problem_file, problem_from
from foldwise.core.budget import check_budget
from foldwise.core.stopwatch import counting_from_process_start
from foldwise.prefect_server import prefect_server

NO_GO = 3


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_problem_arguments(parser)
    parser.add_argument("--fail-on-no-go", action="store_true", help="exit 3 on a no-go")


@counting_from_process_start()
def execute(options: argparse.Namespace) -> Outcome:
    check_budget(options.problem_budget)
    # A problem file may name the workspace, which the server needs; else the server starts first.
    early = problem_from(options) if is_problem_file(options.data) else None
    with prefect_server(early.workspace if early else options.workspace or Path()):
        gc.disable()  # the libraries' objects live to the end, so none is worth a look
        try:
            problem = early or problem_from(options)

            from foldwise.cli.run_text import result_text
            from foldwise.flows import modelling_flow
        finally:
            gc.freeze()
            gc.enable()
        result = modelling_flow(problem)
    status = NO_GO if options.fail_on_no_go and result.verdict != "go" else 0
    return Outcome(result.to_dict(), result_text(result), status)
