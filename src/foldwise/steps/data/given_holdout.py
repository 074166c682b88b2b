"""`--test`: a hold-out that the user gives, read as the training file was and scored whole."""

from dataclasses import replace

import numpy as np

from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.core.rows import Rows, Target
from foldwise.core.splitter import Splitter
from foldwise.reading import TypedTable, read_like
from foldwise.steps.data import hashing
from foldwise.steps.data.sides import fingerprint_of, labelled_rows
from foldwise.steps.data.target import target_values
from foldwise.steps.problem.problem import Problem


def read_test_rows(
    problem: Problem,
    table: TypedTable,
    target: Target,
    splitter: Splitter,
    features: list[str],
    compared: list[str],
    findings: list[Finding],
) -> tuple[Target, Rows, str]:
    """The target with any class that only the file has, the rows, and their fingerprint.

    `compared` are the columns of the rule and of `--time`.
    """
    assert problem.test is not None
    needed = dict.fromkeys([*features, *compared, *splitter.split.by])
    specs = [*(table.columns[name] for name in needed), target.spec]
    optional = [table.columns[problem.id]] if problem.id and problem.id not in needed else []
    test = read_like(problem.test, specs, table.layout, problem.for_other_file(), optional)
    findings += [replace(f, message=f"In the --test file: {f.message}") for f in test.findings]
    target = _with_unseen_classes(test, target, findings)
    y = target_values(test, target)
    known = ~np.isnan(y)
    if not known.any():
        raise InputError(
            f"The --test file has no row with a value for '{target.name}'.",
            "Give a file with known answers; `foldwise predict` takes rows without them.",
        )
    if not known.all():
        message = f"{(~known).sum():,} rows of the --test file have no target and are not scored."
        findings.append(Finding("blank_target", "warning", message, [target.name]))
    rows = labelled_rows(test, target, y, known, splitter, features, [])
    as_written = replace(rows, table=test.raw.loc[rows.table.index].astype(str))
    return target, rows, fingerprint_of(as_written, target)


def _with_unseen_classes(test: TypedTable, target: Target, findings: list[Finding]) -> Target:
    is_unseen = target_values(test, target) == -1
    if not target.classes or not is_unseen.any():
        return target
    unseen = sorted(set(test.raw[target.name][is_unseen].astype(str).str.strip()))
    if target.task == "binary":
        raise InputError(
            f"The --test file has labels that the training data lacks: {listed(unseen)}.",
            f"Write them as the training data does: {listed(target.classes)}.",
        )
    message = f"Classes of the --test file that training lacks count as errors: {listed(unseen)}."
    findings.append(Finding("unseen_class", "warning", message, [target.name]))
    return replace(target, classes=[*target.classes, *unseen])


def shared_rows(rows: Rows, test: Rows, problem: Problem, features: list[str]) -> list[Finding]:
    findings = []
    for columns in (features, [problem.group]) if problem.group else (features,):
        ours, theirs = (hashing.row_hashes(side.table, columns) for side in (rows, test))
        if shared := int(np.isin(theirs, ours).sum()):
            what = "features" if columns is features else f"'{problem.group}'"
            message = (
                f"{shared:,} of {len(test):,} rows of the --test file share their {what} with a "
                "training row, so the test score may be too good. Remove them from one file."
            )
            findings.append(Finding("test_overlap", "warning", message))
    if problem.time and test.table[problem.time].min() < rows.table[problem.time].max():
        message = "The --test file starts before the training data ends, so it is not the future."
        findings.append(Finding("test_overlap", "warning", message, [problem.time]))
    return findings
