"""The section on fairness: how the model treats each group of a `--fairness` column."""

from functools import partial

from foldwise.core.metrics.group_rates import rates_for
from foldwise.core.wording import UNDEFINED, number, percent
from foldwise.report.blocks import Block, Heading, Note, Section
from foldwise.report.modelling.common import capitalised, long_table, span
from foldwise.result import Modelled
from foldwise.steps.evaluation.results import Estimate

GROUPS_IN_VIEW = 12


def fairness_section(modelled: Modelled) -> Section:
    rates = list(rates_for(modelled.model.task).values())
    classified = bool(modelled.model.classes)
    gaps = {f.columns[0]: f.message for f in modelled.findings if f.code == "fairness_gap"}
    blocks: list[Block] = []
    for column, groups in modelled.evaluation.fairness.items():
        header = [column, "Rows", *(capitalised(rate.title) for rate in rates)]
        rows = [
            [name, group.rows, *(_with_interval(group.rates[r.name], classified) for r in rates)]
            for name, group in groups.items()
        ]
        blocks += [
            Heading(f"By {column}"),
            gaps.get(column, "No gap between these groups is beyond chance."),
            *long_table(header, rows, GROUPS_IN_VIEW, right=range(1, len(header))),
        ]
    note = "On the hold-out, with 95% intervals. In a small group, a real gap can go unseen."
    return Section("Fairness", [*blocks, Note(note)])


def _with_interval(estimate: Estimate, classified: bool) -> str:
    if estimate.value is None:
        return UNDEFINED
    show = percent if classified else partial(number, digits=3)
    return f"{show(estimate.value)} ({span(estimate, show)})"
