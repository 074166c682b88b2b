"""`foldwise compare`: say what changed between two runs, and which of them is better."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from typing import TYPE_CHECKING

from foldwise.cli.outcome import Outcome
from foldwise.cli.text import table_lines

if TYPE_CHECKING:
    from foldwise.tracking.comparing import RunComparison


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("first", metavar="RUN", help="a run's id, or the start of it")
    parser.add_argument("second", metavar="RUN", help="the run whose gain over the first is shown")


def execute(options: Namespace) -> Outcome:
    from foldwise.tracking.comparing import compare_runs
    from foldwise.tracking.workspace import Workspace

    compared = compare_runs(Workspace(options.workspace), options.first, options.second)
    return Outcome(asdict(compared), "\n".join([*_table(compared), "", *_judgement(compared)]))


def _table(compared: RunComparison) -> list[str]:
    from foldwise.core.metrics import METRICS
    from foldwise.core.wording import UNDEFINED, number, shortened

    rows = [["", compared.first[:8], compared.second[:8]]]
    rows += [
        [name, *(shortened(value or UNDEFINED, 40) for value in values.values())]
        for name, values in compared.changed.items()
    ]
    if compared.gain is not None:
        scores = compared.first_score, compared.second_score
        rows.append([f"out-of-fold {METRICS[compared.metric].title}", *map(number, scores)])
    same = [] if compared.changed else ["The data, the options and the software are the same."]
    return [*table_lines(rows), *same]


def _judgement(compared: RunComparison) -> list[str]:
    from foldwise.core.wording import number

    if compared.gain is None:
        return [f"No gain can be measured. {compared.caveat or ''}".rstrip()]
    low, high = number(compared.gain_low, 3), number(compared.gain_high, 3)
    gain = (
        f"Gain of {compared.second[:8]}: {number(compared.gain, 3)} (95% interval {low} to {high}),"
        f" on {compared.rows:,} training rows. The hold-out was not used."
    )
    if compared.better:
        return [gain, f"{compared.better[:8]} is better."]
    return [gain, compared.caveat or "Neither is clearly better."]
