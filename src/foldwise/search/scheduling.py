"""Share the splits among workers, so that none idles and none oversubscribes the cores."""

from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from joblib import cpu_count, effective_n_jobs
from scipy.sparse import issparse
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed

from foldwise.search.dispatch import can_take_apart, covered_groups
from foldwise.search.paths import path_for
from foldwise.search.settings import Estimator, Settings, addressed_to, grouped, identity, without
from foldwise.search.split_job import SharedInputs, Split, SplitScores, run_split
from foldwise.search.threads import blas_limited, openmp_limited

Job = tuple[int, Settings]


def run_search[T](
    inputs: SharedInputs,
    splits: list[Split],
    settings: Settings,
    n_jobs: int | None,
    pre_dispatch: int | str,
    meanwhile: Callable[[], T],
) -> tuple[list[dict[int, SplitScores]], T | None]:
    """The scores of each split, and what `meanwhile` gave if this process had time to call it."""
    workers = effective_n_jobs(n_jobs)
    jobs = _jobs(inputs, settings, len(splits), workers)
    extra = None
    if workers == 1:
        done = [run_split(inputs, splits[split], part) for split, part in jobs]
    elif _suits_threads(inputs, settings):
        done = _in_threads(inputs, splits, jobs, min(workers, len(jobs)))
    else:
        calls = [delayed(run_split)(inputs, splits[split], part) for split, part in jobs]
        with ThreadPoolExecutor(1) as pool:
            pending = pool.submit(_under, get_config(), meanwhile)
            done = Parallel(n_jobs=n_jobs, pre_dispatch=pre_dispatch, batch_size=1)(calls)
        extra = pending.result()
    by_split: list[dict[int, SplitScores]] = [{} for _ in splits]
    for (split, _), part in zip(jobs, done, strict=True):
        by_split[split].update(part)
    return by_split, extra


def _under[T](config: dict[str, Any], compute: Callable[[], T]) -> T:
    """Compute under scikit-learn's configuration, which a new thread does not inherit."""
    with config_context(**config):
        return compute()


def _jobs(inputs: SharedInputs, settings: Settings, split_count: int, workers: int) -> list[Job]:
    """Divide the work: whole splits while they keep every worker busy, the rest in parts."""
    whole = split_count - split_count % workers
    jobs = [(split, settings) for split in range(whole)]
    if whole < split_count:
        if inputs.fit_params or issparse(inputs.X):
            keys: dict[int, Hashable] = {position: position for position in settings}
        else:
            keys = _group_keys(inputs.estimator, settings)
        number = {key: index for index, key in enumerate(dict.fromkeys(keys.values()))}
        count = min(workers, len(number))
        for part in range(count):
            chosen = {at: settings[at] for at in settings if number[keys[at]] % count == part}
            jobs += [(split, chosen) for split in range(whole, split_count)]
    return jobs


def _group_keys(estimator: Estimator, settings: Settings) -> dict[int, Hashable]:
    """A key for each setting, equal for those that share work and so belong on one worker."""
    keys: dict[int, Hashable] = {position: position for position in settings}
    if can_take_apart(estimator, settings, {}):
        name, default = estimator.steps[-1]
        for step, group in grouped(settings, lambda setting: setting.get(name, default)):
            own = {position: addressed_to(name, setting) for position, setting in group.items()}
            for position, key in _group_keys(step, own).items():
                others = without(group[position], [f"{name}__{each}" for each in own[position]])
                keys[position] = identity(others), key
    elif path := path_for(estimator):
        for index, (_, covered) in enumerate(covered_groups(path, estimator, settings)):
            for position, point in covered.items():
                keys[position] = index, identity([point.get(name) for name in path.separable])
    return keys


def _suits_threads(inputs: SharedInputs, settings: Settings) -> bool:
    """Whether to use threads, which spare the copying of rows but queue Python code for the GIL."""
    path = path_for(inputs.estimator)
    if not (path and path.suits_threads) or inputs.fit_params or issparse(inputs.X):
        return False
    groups = covered_groups(path, inputs.estimator, settings)
    return not inputs.needs_fitted and sum(len(group) for _, group in groups) == len(settings)


def _in_threads(
    inputs: SharedInputs, splits: list[Split], jobs: list[Job], workers: int
) -> list[Any]:
    share = max(1, cpu_count() // workers)

    def run(config: dict[str, Any], job: Job) -> dict[int, SplitScores]:
        with config_context(**config), openmp_limited(share):
            return run_split(inputs, splits[job[0]], job[1])

    with blas_limited(share), ThreadPoolExecutor(workers) as pool:
        return list(pool.map(partial(run, get_config()), jobs))
