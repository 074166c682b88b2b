"""Suspected leaks, which are blockers until the user answers for the columns."""

from collections.abc import Iterator

from foldwise.core.findings import Finding
from foldwise.core.shell import command
from foldwise.steps.preprocessing.diagnostics.formulas import formulas
from foldwise.steps.preprocessing.diagnostics.giveaways import (
    copies,
    names_entities,
    row_counters,
    telling_blanks,
)
from foldwise.steps.preprocessing.diagnostics.sample import Sample
from foldwise.steps.preprocessing.diagnostics.settling import settled_classes
from foldwise.steps.preprocessing.diagnostics.suspicion import Suspicion

LEAK_CHECKS = (row_counters, telling_blanks, copies, formulas)


def suspected_leaks(sample: Sample) -> Iterator[Finding]:
    """A column is reported once, by the first check that explains it."""
    named: set[str] = set()
    for check in LEAK_CHECKS:
        for suspicion in check(sample):
            if not named.issuperset(suspicion.columns):
                named.update(suspicion.columns)
                yield _finding(suspicion, sample)
    for suspicion in settled_classes(sample, named):
        yield _finding(suspicion, sample)


def _finding(suspicion: Suspicion, sample: Sample) -> Finding:
    unanswered = [name for name in suspicion.columns if name not in sample.training.options.keep]
    if not unanswered:
        message = f"{suspicion.observation} Kept, as you say that this is known when predicting."
        return Finding("kept_suspect", "note", message, suspicion.columns)
    drop, keep, group = (
        " ".join(command(option, name) for name in unanswered)
        for option in ("--drop", "--keep", "--group")
    )
    if len(suspicion.columns) == 1 and names_entities(sample, unanswered[0]):
        # Without the column, the model would know the entities by their other columns.
        advice = (
            f"It seems to name entities whose rows repeat. If the model is for new ones, add "
            f"{group}; if it is only for those that it has seen, add {keep}."
        )
    else:
        advice = (
            f"If that is not known at the time of a prediction, add {drop}; if it is, add {keep}."
        )
    message = f"Suspected leak. {suspicion.observation} {advice}"
    return Finding(suspicion.code, "blocker", message, suspicion.columns)
