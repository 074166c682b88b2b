"""Suspected leaks, which are blockers until the user drops or keeps the columns."""

import shlex
from collections.abc import Iterator

from foldwise.core.findings import Finding
from foldwise.steps.preprocessing.diagnostics.formulas import formulas
from foldwise.steps.preprocessing.diagnostics.giveaways import copies, row_counters, telling_blanks
from foldwise.steps.preprocessing.diagnostics.sample import Sample
from foldwise.steps.preprocessing.diagnostics.suspicion import Suspicion

LEAK_CHECKS = (row_counters, telling_blanks, copies, formulas)


def suspected_leaks(sample: Sample) -> Iterator[Finding]:
    """A column is reported once, by the first check that explains it."""
    named: set[str] = set()
    for check in LEAK_CHECKS:
        for suspicion in check(sample):
            if not named.issuperset(suspicion.columns):
                named.update(suspicion.columns)
                yield _finding(suspicion, sample.training.options.keep)


def _finding(suspicion: Suspicion, kept: tuple[str, ...]) -> Finding:
    unanswered = [name for name in suspicion.columns if name not in kept]
    if not unanswered:
        message = f"{suspicion.observation} Kept, as you say that this is known when predicting."
        return Finding("kept_suspect", "note", message, suspicion.columns)
    drop, keep = (
        " ".join(f"--{verb} {shlex.quote(name)}" for name in unanswered)
        for verb in ("drop", "keep")
    )
    message = (
        f"Suspected leak: {suspicion.observation} If that is not known at the time of a "
        f"prediction, add {drop}; if it is, add {keep}."
    )
    return Finding(suspicion.code, "blocker", message, suspicion.columns)
