"""The search: waves of candidates race on the first fold, and the survivors finish the rest."""

import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import islice

from sklearn.exceptions import ConvergenceWarning

from foldwise.core.budget import cores
from foldwise.core.findings import Finding
from foldwise.core.stopwatch import progress, report_share
from foldwise.core.training import Training
from foldwise.core.wording import number
from foldwise.families import Candidate
from foldwise.families.catalogue import further_families
from foldwise.families.choice import Choice, sized
from foldwise.families.suitability import is_in_portfolio, required_power, why_unsuited
from foldwise.steps.selection.blending import blend_of
from foldwise.steps.selection.family_result import FamilyResult, combine_folds
from foldwise.steps.selection.folds import run_fold
from foldwise.steps.selection.jobs import Workers
from foldwise.steps.selection.progress import ReportingWorkers
from foldwise.steps.selection.racing import FirstFold, race, run_first_fold
from foldwise.steps.selection.ranking import Selection, rank

WEIGHT_FOR_VARIANTS, SHARE_FOR_VARIANTS = 0.1, 0.2
# Among many candidates, a blend of few rows would pick the lucky ones.
MOST_FURTHER_WAVES, ROWS_A_WAVE = 40, 400


def run_first_folds(
    workers: Workers, candidates: list[Candidate], deadline: float | None
) -> list[FirstFold]:
    jobs = [workers.submit(run_first_fold, candidate, deadline) for candidate in candidates]
    return [job.result() for job in jobs]


def finish_family(
    workers: Workers,
    training: Training,
    entrant: FirstFold,
    dropped: str | None,
    deadline: float | None,
) -> FamilyResult:
    """Run the other folds of a family that goes on, and put them together."""
    result = entrant.result
    if dropped:
        result = replace(result, entry=replace(result.entry, status="dropped", note=dropped))
    elif result.predictions:
        others = range(1, len(training.folds))
        jobs = [
            workers.submit(run_fold, entrant.candidate, k, entrant.wanted, deadline) for k in others
        ]
        result = combine_folds(
            training, entrant.candidate, [entrant.fold, *(j.result() for j in jobs)]
        )
    return result


class Search:
    """Runs on threads. Step 5's task overrides `first_folds` and `families` with task runs."""

    def __init__(self, training: Training, choice: Choice, workers: Workers) -> None:
        self.training, self.choice, self.workers = training, choice, ReportingWorkers(workers)
        self.results: list[FamilyResult] = []
        self.work = choice.work

    def first_folds(self, candidates: list[Candidate], deadline: float | None) -> list[FirstFold]:
        return run_first_folds(self.workers, candidates, deadline)

    def families(
        self, entrants: dict[FirstFold, str | None], deadline: float | None
    ) -> list[FamilyResult]:
        """`entrants` maps each to why it is dropped, or to None if it goes on."""
        finish = partial(finish_family, self.workers, self.training, deadline=deadline)
        with ThreadPoolExecutor(len(entrants)) as waiters:
            jobs = [
                waiters.submit(finish, entrant, dropped) for entrant, dropped in entrants.items()
            ]
            return [self.shown(job.result()) for job in jobs]

    def shown(self, result: FamilyResult) -> FamilyResult:
        entry = result.entry
        if entry.status != "dropped":
            outcome = number(entry.score) if entry.status == "scored" else f"failed: {entry.note}"
            progress.info("      %-20s %s", entry.name, outcome)
        return result

    @property
    def finished(self) -> list[FamilyResult]:
        return [result for result in self.results if result.entry.status == "scored"]

    def run(self) -> Selection:
        # The filter is the whole process's, so this hears the worker threads too.
        with warnings.catch_warnings(record=True) as heard:
            warnings.simplefilter("always", ConvergenceWarning)
            report_share(0)
            try:
                left_out = self._waves()
            finally:
                report_share(1)
        selection = rank(self.training, self.results, left_out)
        unsettled = {str(w.message) for w in heard if issubclass(w.category, ConvergenceWarning)}
        if unsettled and self.training.options.models:
            message = f"A solver did not converge at some setting: {min(unsettled)[:300]}"
            selection.findings.append(Finding("not_converged", "note", " ".join(message.split())))
        return selection

    def _waves(self) -> dict[str, str]:
        """Fill `results`, and say why each other family was not tried."""
        left_out = dict(self.choice.left_out)
        first = [each for each in self.choice.candidates if each.after is None]
        if self.choice.budget is not None:
            # The cheapest family ignores the deadline, so that there is always a model.
            first.sort(key=Candidate.seconds)
            self._wave(first[:1], None, of_the_rest=0.02)
            first = first[1:]
        variants = [each for each in self.choice.candidates if each.after is not None]
        self._wave(first, self._deadline, self._part(0.8 if variants else 1))
        self._wave(list(self._worthwhile(variants, left_out)), self._deadline, self._part(1))
        if self.choice.budget is not None and not self.training.options.models:
            self._search_further()
        return left_out

    @property
    def _deadline(self) -> float | None:
        budget = self.choice.budget
        return budget.deadline if budget and self.finished else None

    def _part(self, usual: float) -> float:
        """How much of what is left of the search the next wave takes."""
        budget = self.choice.budget
        return (
            usual
            if budget is None
            else min(usual, self.choice.work / cores() / max(budget.left, 1))
        )

    def _wave(
        self, candidates: list[Candidate], deadline: float | None, of_the_rest: float
    ) -> None:
        if not candidates:
            return
        # The longest jobs start first, so that no core idles at the end.
        candidates = sorted(candidates, key=Candidate.seconds, reverse=True)
        self.workers.expect(sum(map(Candidate.seconds, candidates)), 0.35 * of_the_rest)
        entrants = {h.candidate.name: h for h in self.first_folds(candidates, deadline)}
        self.work -= sum(
            h.candidate.seconds(h.fold.positions) for h in entrants.values() if h.fold.positions
        )
        reserve = SHARE_FOR_VARIANTS * self.choice.work
        reasons = race(list(entrants.values()), self.finished, self.work, reserve, self.training)
        going_on = [entrants[name] for name, reason in reasons.items() if reason is None]
        self.work -= sum(entrant.seconds_to_finish(self.training) for entrant in going_on)
        seconds = sum(each.candidate.seconds() for each in going_on) * (
            len(self.training.folds) - 1
        )
        self.workers.expect(seconds, 0.65 * of_the_rest / (1 - 0.35 * of_the_rest))
        order = dict.fromkeys([*reasons, *entrants])
        self.results += self.families({entrants[n]: reasons.get(n) for n in order}, deadline)

    def _weights(self) -> dict[str, float]:
        return blend_of(self.finished, self.training).weights if self.finished else {}

    def _worthwhile(
        self, variants: list[Candidate], left_out: dict[str, str]
    ) -> Iterator[Candidate]:
        weights, work = self._weights() if variants else {}, self.work
        for variant in sorted(variants, key=lambda each: -_earned(weights, each.after or "")):
            seconds = variant.seconds() * min(len(self.training.folds), 5)
            if _earned(weights, variant.after or "") < WEIGHT_FOR_VARIANTS:
                left_out[variant.name] = f"{variant.after} earned too little weight in the blend"
            elif seconds / 2 > work:
                left_out[variant.name] = "the planned work was spent"
            else:
                work -= seconds / 2
                yield variant

    def _search_further(self) -> None:
        assert self.choice.budget is not None
        training, choice = self.training, self.choice
        supply = (
            family
            for family in further_families(training.options.seed, required_power(training))
            if family.encoder in choice.widths
            and is_in_portfolio(family, training)
            and not why_unsuited(family, training)
        )
        for _ in range(min(MOST_FURTHER_WAVES, 1 + len(training.rows) // ROWS_A_WAVE)):
            if self.choice.budget.left < 1:
                return
            weights = self._weights()
            self.work = self.choice.budget.work(usual=choice.work)
            smaller = replace(choice, work=min(self.work, choice.work))
            drawn = list(islice(supply, 10))
            useful = [f for f in drawn if _earned(weights, f.name.rpartition("_")[0])] or drawn[:3]
            found = [sized(family, training, smaller, is_needed=False) for family in useful]
            candidates = [each for each in found if isinstance(each, Candidate)]
            self._wave(candidates, self._deadline, self._part(1))


def _earned(weights: dict[str, float], name: str) -> float:
    """The blend's weight on the family of this name, with its variants."""
    return sum(weight for each, weight in weights.items() if f"{each}_".startswith(f"{name}_"))
