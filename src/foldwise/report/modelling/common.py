"""What the sections share."""

from collections.abc import Callable, Iterable, Sequence

from foldwise.core.metrics import Metric
from foldwise.core.wording import UNDEFINED, cell_text, number
from foldwise.report.analysis.curves import Shares
from foldwise.report.blocks import Block, Details, Note, Table
from foldwise.report.charts.marks import Band, Line, Mark
from foldwise.result import Modelled
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.evaluation.results import Estimate

MOST_TABLE_ROWS = 500


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def direction(metric: Metric) -> str:
    return f"{metric.title} ({'higher' if metric.greater_is_better else 'lower'} is better)"


def span(estimate: Estimate, show: Callable[[float], str] = number) -> str:
    if estimate.low is None or estimate.high is None:
        return UNDEFINED
    return f"{show(estimate.low)} to {show(estimate.high)}"


def level_names(levels: Iterable[object], spec: ColumnSpec) -> list[str]:
    """Long levels are cut, unless two would then look the same."""
    levels = list(levels)
    names = [cell_text(level, spec.type) for level in levels]
    return names if len(set(names)) == len(names) else list(map(str, levels))


def columns_by_importance(modelled: Modelled) -> list[ColumnSpec]:
    specs = {spec.name: spec for spec in modelled.model.columns}
    return [specs[name] for name in dict.fromkeys([*modelled.evaluation.importance, *specs])]


def long_table(
    header: Sequence[str],
    rows: Sequence[Sequence[object]],
    shown: int,
    right: Sequence[int] = (),
    total: int | None = None,
) -> list[Block]:
    """The first rows in view and the rest folded. `total` counts rows that the caller left out."""
    total = len(rows) if total is None else total
    if total <= shown + 3:
        return [Table(header, rows, right=right)]
    rest: list[Block] = [Table(header, rows[shown:MOST_TABLE_ROWS], right=right)]
    if total > MOST_TABLE_ROWS:
        rest.append(Note(f"{total - MOST_TABLE_ROWS:,} further rows are not listed."))
    return [Table(header, rows[:shown], right=right), Details(f"{total - shown:,} more", rest)]


def shares_marks(shares: Shares, label: str) -> list[Mark]:
    return [
        Band(shares.x, shares.low, "95% interval", 0, y_end=shares.high),
        Line(shares.x, shares.share, label, 0, dots=True),
    ]
