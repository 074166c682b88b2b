"""Step 5: hyperparameter selection, with one task run for each family."""

from contextlib import AbstractContextManager
from typing import Any

from foldwise.core.training import Training
from foldwise.families import Candidate
from foldwise.families.choice import Choice
from foldwise.steps.selection.family_result import FamilyResult
from foldwise.steps.selection.jobs import Workers, local_workers
from foldwise.steps.selection.racing import FirstFold
from foldwise.steps.selection.ranking import Selection
from foldwise.steps.selection.search import Search, finish_family, run_first_folds
from foldwise.tasks.caching import FamilyCache
from foldwise.tasks.cluster import dask_workers
from foldwise.tasks.step import step


@step("5 hyperparameter selection")
def select_hyperparameters(training: Training, choice: Choice) -> Selection:
    """Cross-validate the candidates, blend them and rank them."""
    with _workers(training) as workers:
        return _SearchInTasks(training, choice, workers).run()


def _workers(training: Training) -> AbstractContextManager[Workers]:
    address = training.options.dask
    return local_workers(training) if address is None else dask_workers(address, training)


class _SearchInTasks(Search):
    """The tasks close over their inputs, which Prefect would otherwise look through."""

    def __init__(self, training: Training, choice: Choice, workers: Workers) -> None:
        super().__init__(training, choice, workers)
        self.cache = FamilyCache(training)

    def first_folds(self, candidates: list[Candidate], deadline: float | None) -> list[FirstFold]:
        @step("first fold", **self._cached("first fold", candidates))
        def first_fold() -> list[FirstFold]:
            return run_first_folds(self.workers, candidates, deadline)

        return first_fold()

    def families(
        self, entrants: dict[FirstFold, str | None], deadline: float | None
    ) -> list[FamilyResult]:
        def submitted(entrant: FirstFold, dropped: str | None) -> Any:
            candidate = entrant.candidate
            options = {} if dropped else self._cached(candidate, entrant.wanted)

            @step("family", task_run_name=_literal(candidate.name), **options)
            def family() -> FamilyResult:
                return finish_family(self.workers, self.training, entrant, dropped, deadline)

            return family.submit()

        futures = [submitted(entrant, dropped) for entrant, dropped in entrants.items()]
        return [self.shown(future.result()) for future in futures]

    def _cached(self, *work: Any) -> dict[str, Any]:
        """What the clock cut short is not a result to keep."""
        return {} if self.choice.budget else self.cache.options(*work)


def _literal(name: str) -> str:
    """Prefect formats a task run's name."""
    return name.replace("{", "{{").replace("}", "}}")
