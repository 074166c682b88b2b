"""Parse the command line, run one command and print its outcome or its error."""

import argparse
import gc
import json
import logging
import os
import re
import signal
import sys
import threading
import warnings
from contextlib import redirect_stdout, suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from tqdm import tqdm

from foldwise import __version__
from foldwise.cli.outcome import Outcome
from foldwise.cli.progress import showing_progress
from foldwise.cli.stopping import repeat_stops
from foldwise.core.errors import InputError

COMMANDS = {
    "run": "take a table to a tracked model and a go/no-go verdict",
    "check": "read, type and validate a table; trains nothing",
    "predict": "apply a model to new rows",
    "forecast": "write the next steps of each series",
    "outcomes": "score past predictions against labels that came later",
    "explore": "principal components and clusters of a table without a target",
    "chapter": "reproduce a course chapter, or list them",
    "runs": "list runs and mark the champion",
    "compare": "say what changed between two runs, and which is better",
    "ui": "open the workspace in the MLflow UI",
    "serve": "serve a champion over HTTP, and follow its promotions",
    "schedule": "retrain or score on a cron schedule",
    "promote": "make a version the champion, or roll back",
    "prune": "free the space of old models",
}
# A cell or a name must not be able to steer the terminal.
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
# These take their time to stop, to finish what they have begun.
SERVERS = ("schedule", "serve", "ui")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}.", f"See '{self.prog} --help'.")


class PlainFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return printable(record.getMessage())


def printable(text: str) -> str:
    return CONTROL_CHARACTERS.sub("\ufffd", text)


def build_parser(chosen: str | None) -> Parser:
    """Only the chosen command's module is imported, which keeps start-up short."""
    parser = Parser(prog="foldwise", description=import_module("foldwise").__doc__)
    parser.add_argument("--version", action="version", version=f"foldwise {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == chosen:
            module = import_module(f"foldwise.cli.{name}")
            module.add_arguments(command)
            command.add_argument(
                "--workspace", type=Path, metavar="DIR", help="folder for mlruns/ (default: here)"
            )
            command.add_argument("--json", action="store_true", help="print one JSON object")
            command.set_defaults(execute=module.execute)
    return parser


def outcome_of(arguments: list[str]) -> Outcome:
    try:
        options = build_parser(arguments[0] if arguments else None).parse_args(arguments)
        with redirect_stdout(sys.stderr):
            outcome: Outcome = options.execute(options)
    except InputError as error:
        return failure(error.problem, error.hint, status=2)
    except KeyboardInterrupt:
        return failure("Stopped before the end.", "Run the command again to resume.", status=130)
    return outcome


def failure(problem: str, hint: str, status: int) -> Outcome:
    print(printable(f"error: {problem}\nhint: {hint}"), file=sys.stderr)
    return Outcome({"error": problem, "hint": hint}, "", status)


def main() -> NoReturn:
    # Collecting garbage among the libraries' long-lived objects is half of their import time.
    gc.set_threshold(200_000, 20, 50)
    arguments = sys.argv[1:] or ["--help"]
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if arguments[0] not in SERVERS:
        repeat_stops()
    warnings.simplefilter("ignore")
    # The libraries' bars would make a semaphore, which the quick exit below would leak, loudly.
    tqdm.set_lock(threading.RLock())
    with showing_progress(PlainFormatter()):
        outcome = outcome_of(arguments)
    with suppress(BrokenPipeError):  # the reader, such as `head`, has had enough
        if "--json" in arguments:
            print(json.dumps(outcome.data, allow_nan=False))
        elif outcome.text:
            print(printable(outcome.text))
        sys.stdout.flush()
    # All is closed by now. Python would take a second to unload, and wait for abandoned fits.
    os._exit(outcome.status)
