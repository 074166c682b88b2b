"""Share the splits among workers, so that none idles and none oversubscribes the cores."""

from collections.abc import Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from joblib import cpu_count, effective_n_jobs
from scipy.sparse import issparse
from sklearn import config_context, get_config
from sklearn.utils.parallel import Parallel, delayed

from foldwise.search.paths import path_for
from foldwise.search.refitting import Head, fit_head
from foldwise.search.settings import Estimator, Settings, addressed_to, grouped, identity, without
from foldwise.search.split_job import SharedInputs, Split, SplitScores, run_split
from foldwise.search.threads import blas_limited, openmp_limited
from foldwise.search.walking import can_take_apart, covered_groups

Job = tuple[int, Settings]


def run_search(
    search: SharedInputs,
    splits: list[Split],
    settings: Settings,
    head_length: int,
    n_jobs: int | None,
    pre_dispatch: int | str,
) -> tuple[list[dict[int, SplitScores]], Head | None]:
    """The trials of each split, and the first `head_length` steps fitted on all rows.

    The refit needs those steps whichever setting wins, so a worker that is free fits them.
    """
    workers = effective_n_jobs(n_jobs)
    jobs = _jobs(search, settings, len(splits), workers)
    head = None
    if workers == 1:
        done = [run_split(search, splits[split], part) for split, part in jobs]
    elif _suits_threads(search, settings):
        done = _in_threads(search, splits, jobs, min(workers, len(jobs)))
    else:
        calls = [delayed(run_split)(search, splits[split], part) for split, part in jobs]
        if head_length:
            calls.append(delayed(fit_head)(search, head_length))
        done = Parallel(n_jobs=n_jobs, pre_dispatch=pre_dispatch, batch_size=1)(calls)
        head = done[-1] if head_length else None
    trials: list[dict[int, SplitScores]] = [{} for _ in splits]
    for (split, _), part in zip(jobs, done, strict=False):
        trials[split].update(part)
    return trials, head


def _jobs(search: SharedInputs, settings: Settings, split_count: int, workers: int) -> list[Job]:
    """Whole splits while they keep every worker busy; the remaining ones in parts."""
    whole = split_count - split_count % workers
    jobs = [(split, settings) for split in range(whole)]
    if whole < split_count:
        if search.fit_params or issparse(search.X):
            keys: dict[int, Hashable] = {position: position for position in settings}
        else:
            keys = _chain_keys(search.estimator, settings)
        number = {key: index for index, key in enumerate(dict.fromkeys(keys.values()))}
        count = min(workers, len(number))
        for part in range(count):
            chosen = {at: settings[at] for at in settings if number[keys[at]] % count == part}
            jobs += [(split, chosen) for split in range(whole, split_count)]
    return jobs


def _chain_keys(estimator: Estimator, settings: Settings) -> dict[int, Hashable]:
    """Equal for settings that belong on one worker, because one solution leads to the next."""
    keys: dict[int, Hashable] = {position: position for position in settings}
    if can_take_apart(estimator, settings, {}):
        name, default = estimator.steps[-1]
        for step, group in grouped(settings, lambda setting: setting.get(name, default)):
            own = {position: addressed_to(name, setting) for position, setting in group.items()}
            for position, key in _chain_keys(step, own).items():
                others = without(group[position], [f"{name}__{each}" for each in own[position]])
                keys[position] = identity(others), key
    elif path := path_for(estimator):
        for index, (_, covered) in enumerate(covered_groups(path, estimator, settings)):
            for position, point in covered.items():
                keys[position] = index, identity([point.get(name) for name in path.separable])
    return keys


def _suits_threads(search: SharedInputs, settings: Settings) -> bool:
    """Threads spare the copying of rows to processes, but transformers would queue for the GIL."""
    path = path_for(search.estimator)
    if not (path and path.suits_threads) or search.fit_params or issparse(search.X):
        return False
    groups = covered_groups(path, search.estimator, settings)
    return not search.needs_fitted and sum(len(group) for _, group in groups) == len(settings)


def _in_threads(
    search: SharedInputs, splits: list[Split], jobs: list[Job], workers: int
) -> list[Any]:
    share = max(1, cpu_count() // workers)

    def run(config: dict[str, Any], job: Job) -> dict[int, SplitScores]:
        with config_context(**config), openmp_limited(share):
            return run_split(search, splits[job[0]], job[1])

    with blas_limited(share), ThreadPoolExecutor(workers) as pool:
        return list(pool.map(partial(run, get_config()), jobs))
