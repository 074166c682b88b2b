"""`foldwise prune`: free the space of old models, after showing what would go."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from foldwise.cli.outcome import Outcome
from foldwise.core.errors import InputError
from foldwise.tracking.workspace import KEEP_DAYS, Workspace

if TYPE_CHECKING:
    from foldwise.tracking.pruning import Pruning

MOST_DAYS = 36500


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("name", nargs="?", metavar="NAME", help="default: every name")
    parser.add_argument(
        "--keep", type=int, default=3, metavar="N", help="newest to keep of a name (default: 3)"
    )
    parser.add_argument(
        "--keep-days",
        type=int,
        default=KEEP_DAYS,
        metavar="N",
        help="days for which kept predictions stay (default: %(default)s)",
    )
    parser.add_argument("--yes", action="store_true", help="remove them without asking")


def execute(options: Namespace) -> Outcome:
    from foldwise.cli.entry import printable
    from foldwise.tracking.pruning import prune

    if options.keep < 0:
        raise InputError(f"--keep cannot be {options.keep}.", "Give 0 or more.")
    if not 0 <= options.keep_days <= MOST_DAYS:
        raise InputError(f"--keep-days cannot be {options.keep_days}.", f"Give 0 to {MOST_DAYS}.")
    workspace = Workspace(options.workspace)
    plan = prune(workspace, options.name, options.keep, remove=None, days=options.keep_days)
    if not (plan.models or plan.cache_bytes or plan.predictions):
        return _outcome(plan, False, "Nothing to prune.")
    asks = not options.yes and not options.json and sys.stdin.isatty() and sys.stderr.isatty()
    if not options.yes and not asks:
        return _outcome(plan, False, f"{_listing(plan)}\nNothing was removed; add --yes to do so.")
    print(printable(_listing(plan)))
    if asks:
        print("Remove them? [y/N] ", end="", flush=True)
        if sys.stdin.readline().strip().casefold() not in ("y", "yes"):
            return _outcome(plan, False, "Nothing was removed.")
    done = prune(workspace, options.name, options.keep, remove=plan, days=options.keep_days)
    files = f" and {len(done.predictions):,} files of kept predictions" if done.predictions else ""
    text = f"Removed {len(done.models)} old models{files}; {_size(done.bytes)} freed."
    return _outcome(done, True, text)


def _outcome(pruning: Pruning, removed: bool, text: str) -> Outcome:
    return Outcome(asdict(pruning) | {"bytes": pruning.bytes, "removed": removed}, text)


def _listing(plan: Pruning) -> str:
    lines = [f"This would free {_size(plan.bytes)}:"]
    for model in plan.models:
        version = f"version {model.versions[0]}" if model.versions else "not registered"
        lines.append(f"{_size(model.bytes):>12}  {model.name}, {version}, run {model.run_id[:8]}")
    if files := plan.predictions:
        lines.append(f"{_size(sum(files.values())):>12}  kept predictions, in {len(files):,} files")
    if plan.cache_bytes:
        lines.append(f"{_size(plan.cache_bytes):>12}  the search's cache")
    return "\n".join(lines)


def _size(count: int) -> str:
    return f"{count / 1e6:,.2f} MB"
