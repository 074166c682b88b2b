"""`--test`: a hold-out that the user gives, read as the training file was and scored whole."""

from dataclasses import replace

import numpy as np

from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.core.rows import Rows, Target
from foldwise.core.splitter import RowKeys, SplitChoice
from foldwise.reading import TypedTable, read_like
from foldwise.steps.data.choosing import naming_columns
from foldwise.steps.data.columns import Columns
from foldwise.steps.data.dependence.mirroring import mirror_test
from foldwise.steps.data.hashing import row_hashes
from foldwise.steps.data.sides import Labelled, Sides, fingerprint_of
from foldwise.steps.data.splitters import splitter_for, stated_choice
from foldwise.steps.data.splitters.given import GivenSplitter
from foldwise.steps.data.target import target_values
from foldwise.steps.data.weights import counted_rows
from foldwise.steps.problem.problem import Problem


def given_sides(problem: Problem, columns: Columns, labelled: Labelled) -> Sides:
    """Train on the whole table, in folds that are to it what the `--test` file is."""
    findings: list[Finding] = []
    choice = stated_choice(problem)
    if choice is None and isinstance(problem.split, SplitChoice):
        choice = problem.split
    test = _read_test(problem, columns, labelled.target, choice.by if choice else (), findings)
    has_repeats = False
    if choice is None:
        typed = columns.table.typed.drop(columns=labelled.target.name)[labelled.in_use]
        choice, has_repeats = mirror_test(typed, test.typed, columns.features)
    columns = columns.without_group(naming_columns(choice, columns), problem.keep)
    splitter = GivenSplitter(splitter_for(choice, problem), has_repeats)

    rows = labelled.rows(columns.table, splitter, columns.features, findings)
    answers = _labelled_test(test, problem, labelled.target, findings)
    holdout = answers.rows(test, splitter.inner, columns.features, [])
    findings += _shared_rows(rows, holdout, splitter.row_keys, problem, columns.features)
    as_written = replace(holdout, table=test.raw.loc[holdout.table.index].astype(str))
    fingerprint = fingerprint_of(as_written, answers.target)
    return Sides(splitter, columns, answers.target, rows, holdout, fingerprint, findings)


def _read_test(
    problem: Problem, columns: Columns, target: Target, by: tuple[str, ...], findings: list[Finding]
) -> TypedTable:
    """The file must have the columns that the run reads. Others may show how it was cut."""
    assert problem.test is not None
    table = columns.table
    needed = dict.fromkeys([*columns.features, *columns.beside, *by])
    specs = [*(table.columns[name] for name in needed), target.spec]
    unused = {n: s for n, s in table.columns.items() if n not in needed and n != target.name}
    options = problem.for_other_file(problem.test, problem.test_table, problem.test_query)
    test = read_like(problem.test, specs, table.layout, options, list(unused.values()))
    findings += [
        replace(finding, message=f"In the --test file: {finding.message}")
        for finding in test.findings
        if not finding.columns or not set(finding.columns) <= set(unused)
    ]
    return test


def _labelled_test(
    test: TypedTable, problem: Problem, target: Target, findings: list[Finding]
) -> Labelled:
    target = _with_unseen_classes(test, target, findings)
    y = target_values(test, target)
    known = ~np.isnan(y)
    if not known.all():
        message = f"{(~known).sum():,} rows of the --test file have no target and are not scored."
        findings.append(Finding("blank_target", "warning", message, [target.name]))
    known = counted_rows(test, problem, known, findings, " of the --test file")
    if not known.any():
        raise InputError(
            f"The --test file has no row with a value for '{target.name}'.",
            "Give a file with known answers; `foldwise predict` takes rows without them.",
        )
    return Labelled(target, y, known)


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


def _shared_rows(
    rows: Rows, test: Rows, keys: RowKeys, problem: Problem, features: list[str]
) -> list[Finding]:
    findings = []
    for columns in (features, [problem.group]) if problem.group else (features,):
        ours, theirs = (row_hashes(side.table, columns) for side in (rows, test))
        if shared := int(np.isin(theirs, ours).sum()):
            what = "features" if columns is features else f"'{problem.group}'"
            message = (
                f"{shared:,} of {len(test):,} rows of the --test file share their {what} with a "
                "training row, so the test score may be too good. Remove them from one file."
            )
            findings.append(Finding("test_overlap", "warning", message))
    if keys.time and test.table[keys.time].min() < rows.table[keys.time].max():
        message = "The --test file starts before the training data ends, so it is not the future."
        findings.append(Finding("test_overlap", "warning", message, [keys.time]))
    return findings
