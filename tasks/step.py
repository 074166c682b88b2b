"""The decorator that makes a function a Prefect task, without Prefect's costs on large inputs."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from dataclasses import is_dataclass
from typing import TYPE_CHECKING, Any

from prefect import Task
from prefect.cache_policies import NO_CACHE
from prefect.transactions import CommitMode, transaction
from prefect.utilities.annotations import opaque


class Step[**P, R](Task[P, R]):
    """Prefect looks for futures in every field of a dataclass: seconds, for a wide table."""

    if not TYPE_CHECKING:  # the inherited signatures stay in force

        def __call__(self, *args, **kwargs):
            with self._stored_at_once():
                return super().__call__(*map(_sealed, args), **_all_sealed(kwargs))

        def submit(self, *args, **kwargs):
            with self._stored_at_once():
                return super().submit(*map(_sealed, args), **_all_sealed(kwargs))

        def with_options(self, **options):
            return changed_copy(self, super().with_options(**options))

    def _stored_at_once(self) -> AbstractContextManager[Any]:
        """Inside another task, a result would be stored only when that one ends, if ever."""
        return transaction(commit_mode=CommitMode.EAGER) if self.persist_result else nullcontext()


def changed_copy[R](original: R, changed: Any) -> R:
    """A copy of a task or flow, of its own class, with the options of Prefect's `changed` one."""
    duplicate = copy(original)
    vars(duplicate).update(vars(changed))
    return duplicate


def _sealed(value: Any) -> Any:
    return opaque(value) if is_dataclass(value) else value


def _all_sealed(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value if name == "wait_for" else _sealed(value) for name, value in values.items()}


def step[**P, R](name: str, **options: Any) -> Callable[[Callable[P, R]], Task[P, R]]:
    """Like `prefect.task`, but inputs are not hashed or walked, and results are not stored."""
    defaults: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}
    return lambda function: Step(function, name=name, **defaults | options)
