"""What is predicted: the task, the classes as the user wrote them, and which one is positive."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from foldwise.core.arrays import Array
from foldwise.core.errors import InputError, listed, unknown_name
from foldwise.core.findings import Finding
from foldwise.core.rows import Target, Task
from foldwise.core.shell import command
from foldwise.reading import TypedTable
from foldwise.reading.identifiers import name_words
from foldwise.reading.profile import value_counts
from foldwise.runtime.cell_text import column_text, tidy
from foldwise.runtime.cells import ColumnSpec, typed_cells

MOST_CLASSES = 500
# Whole numbers with more values than this are a quantity, unless their name says otherwise.
MOST_CODED_CLASSES = 10
CLASS_WORDS = {"class", "label", "category", "type", "species", "cluster", "segment", "digit"}
COUNT_WORDS = {"count", "counts", "n", "nb", "number", "visits", "claims", "events", "件数", "回数"}


def infer_target(
    table: TypedTable,
    name: str,
    task: str | None = None,
    positive: str | None = None,
    rows: Array | None = None,
    quantity_because: str | None = None,
) -> tuple[Target, list[Finding]]:
    """`task` and `positive` are the user's choices, and `rows` masks the rows that count.

    `quantity_because` names another option that makes a target of numbers a quantity.
    """
    name = table.column(name)
    table = table.keeping([name])
    spec, raw, typed = replace(table.columns[name], nan_as=None), table.raw[name], table.typed[name]
    if rows is not None:
        raw, typed = raw[np.asarray(rows)], typed[np.asarray(rows)]
    counts = typed.value_counts().sort_index()
    _check_usable(spec, counts, task, raw[typed.notna()])
    findings = _blank_findings(spec, typed)
    classify, reason = _choose_task(spec, counts, task)
    if task is None and quantity_because and spec.type == "number":
        classify, reason = False, f"{quantity_because} is given"
    elif task is None and spec.type == "number" and 2 < len(counts) <= 100 and _are_whole(counts):
        message = f"'{name}' is taken as {'classes' if classify else 'a quantity'}: {reason}."
        findings.append(Finding("task_guess", "note", message, [name]))
    classes = _labels(spec, raw, typed, counts) if classify else []
    if len(classes) == 2:
        place = _positive(spec, classes, counts, positive)
        return Target(name, "binary", reason, classes, place, spec), findings
    if positive is not None:
        kind = f"has {len(classes)} classes" if classify else "is a quantity"
        problem = f"--positive needs a target with two classes, but '{name}' {kind}."
        raise InputError(problem, "Leave out --positive.")
    task_name: Task = "multiclass" if classify else "regression"
    return Target(name, task_name, reason, classes, None, spec), findings


def target_values(table: TypedTable, target: Target) -> Array:
    """Each row's value or class position: NaN where it is blank, and -1 for an unknown label."""
    spec = table.columns.get(target.name)
    if spec is not None and spec.type == target.spec.type and not spec.nan_as:
        values = table.typed[target.name].array
    else:
        spec, values = target.spec, typed_cells(table.raw[target.name], target.spec)
    if not target.classes:
        return np.array(values, dtype=float)
    # The labels are spelled as in the training table, and the values as in this one.
    spelling = spec if spec.type == "category" else target.spec
    places = {value: at for at, value in enumerate(_typed_labels(target.classes, spelling))}
    positions = pd.Series(values).map(places).fillna(-1).to_numpy(dtype=float)
    is_blank = pd.isna(values)
    if spec.type == "boolean" and is_blank.any():
        # A third word beside yes and no is a label that the model does not know.
        words = typed_cells(table.raw[target.name], replace(spec, type="category"))
        is_blank = pd.isna(words)
    return np.asarray(np.where(is_blank, np.nan, positions))


def _typed_labels(labels: list[str], spec: ColumnSpec) -> list[object]:
    return list(typed_cells(pd.Series(labels, dtype="str"), spec))


def _check_usable(spec: ColumnSpec, counts: pd.Series, task: str | None, raw: pd.Series) -> None:
    name, another = spec.name, "Choose another column with --target"
    if counts.empty:
        raise InputError(f"The target '{name}' has no values.", f"{another}, or fill it in.")
    if len(counts) == 1:
        raise InputError(
            f"The target '{name}' has only one class or value, '{raw.iloc[0]}', so there is "
            "nothing to learn.",
            f"{another}, or add rows with other outcomes.",
        )
    if spec.type == "datetime":
        hint = f"{another}, such as a count of days, or add {_as_type(name, 'category')}."
        raise InputError(f"The target '{name}' holds dates.", hint)
    if task == "regression" and spec.type not in ("number", "boolean"):
        raise InputError(
            f"Regression needs numbers, but '{name}' holds {listed(counts.index, 4)}.",
            f"Leave out --task, or add {_as_type(name, 'number')} to take other cells as blank.",
        )


def _as_type(name: str, kind: str) -> str:
    return command("--type", f"{name}={kind}")


def _blank_findings(spec: ColumnSpec, typed: pd.Series) -> list[Finding]:
    findings = []
    if blank := int(typed.isna().sum()):
        message = (
            f"{blank:,} of {len(typed):,} rows have a blank or unreadable '{spec.name}' and are "
            f"left out (rows {listed(typed.index[typed.isna()], 5)})."
        )
        findings.append(Finding("blank_target", "warning", message, [spec.name]))
    for marker in spec.literal:
        message = (
            f"'{marker}' is a class of '{spec.name}'. If it means that the outcome is unknown, "
            f"add {command('--missing', f'{spec.name}={marker}')}."
        )
        findings.append(Finding("task_guess", "note", message, [spec.name]))
    return findings


def _are_whole(counts: pd.Series) -> bool:
    return bool((counts.index.to_numpy() % 1 == 0).all())


def _choose_task(spec: ColumnSpec, counts: pd.Series, task: str | None) -> tuple[bool, str]:
    """Whether to classify, and why."""
    distinct = len(counts)
    if task is not None:
        return task != "regression", f"--task {task} is given"
    if distinct == 2:
        return True, "it has two values"
    if spec.type != "number":
        return True, f"it has {distinct:,} labels"
    if not _are_whole(counts):
        return False, "it holds numbers with fractions"
    has = f"it has {distinct:,} different whole numbers"
    to_regress, to_classify = "--task regression overrides", "--task classification overrides"
    recur = counts.sum() >= 3 * distinct
    if recur and distinct <= 100 and CLASS_WORDS.intersection(name_words(spec.name)):
        return True, f"{has} and the name of a class; {to_regress}"
    if distinct > MOST_CODED_CLASSES or not recur:
        return False, f"{has}; {to_classify}"
    if _is_count(spec.name, counts):
        return False, f"{has}, which thin out as counts do; {to_classify}"
    if _is_scale(counts.to_numpy()):
        return False, f"{has}, common in the middle and rare at both ends; {to_classify}"
    return True, f"it has only {distinct} different whole numbers; {to_regress}"


def _is_count(name: str, counts: pd.Series) -> bool:
    """Counts start at zero, or say so in their name, and fall from one peak into a thin tail."""
    values, rows = counts.index.to_numpy(), counts.to_numpy()
    if values[0] < 0:
        return False
    if COUNT_WORDS.intersection(name_words(name)):
        return True
    peak = int(rows.argmax())
    # A step against the slope may be chance.
    against = np.diff(rows) * np.where(np.arange(len(rows) - 1) < peak, -1, 1)
    one_peak = (against <= 2 * np.sqrt(rows[1:] + rows[:-1])).all()
    from_zero = len(rows) > 3 and (values[:3] == (0, 1, 2)).all()
    return bool(from_zero and one_peak and rows[-1] < rows[peak] / 20)


def _is_scale(counts: Array) -> bool:
    """Codes of classes have no reason to rise to one peak and fall again, as grades do."""
    peak = int(counts.argmax())
    one_peak = (np.diff(counts[: peak + 1]) >= 0).all() and (np.diff(counts[peak:]) <= 0).all()
    return bool(len(counts) >= 5 and one_peak and max(counts[0], counts[-1]) < counts[peak] / 4)


def _labels(spec: ColumnSpec, raw: pd.Series, typed: pd.Series, counts: pd.Series) -> list[str]:
    """Each class in its most frequent spelling."""
    name, distinct = spec.name, len(counts)
    if distinct > MOST_CLASSES or distinct > max(counts.sum() / 2, 20):
        raise InputError(
            f"The target '{name}' has {distinct:,} different values in {counts.sum():,} rows, "
            "too many to be classes.",
            "Leave out --task to predict it as a quantity."
            if spec.type == "number"
            else f"Choose another --target, merge rare labels, or add {_as_type(name, 'number')}.",
        )
    if spec.type not in ("number", "boolean"):
        return list(counts.index)
    written: Counter[str] = value_counts(tidy(column_text(raw[typed.notna()], spec.decimal)))
    rarest_first = sorted(written, key=lambda label: (written[label], label))
    by_value = dict(zip(_typed_labels(rarest_first, spec), rarest_first, strict=True))
    return [by_value[value] for value in counts.index]


def _positive(spec: ColumnSpec, classes: list[str], counts: pd.Series, given: str | None) -> int:
    """The given label in any spelling, else the rarer class; on a tie, the later one."""
    if given is None:
        return int(counts.iloc[1] <= counts.iloc[0])
    [value] = _typed_labels([given], spec)
    if value not in list(counts.index):
        raise unknown_name(f"class of '{spec.name}' named", given, classes)
    return list(counts.index).index(value)
