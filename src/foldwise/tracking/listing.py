"""The modelling runs in a store, and which of their scores can be compared."""

from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from foldwise.core.errors import unknown_name
from foldwise.tracking.changes import changed_options, holdouts_of
from foldwise.tracking.experiments import experiment_ids
from foldwise.tracking.registry import CHAMPION, aliases_of, versions_of
from foldwise.tracking.runs import CAUSE_TAG, KIND_TAG
from foldwise.tracking.store import Store, all_pages, has_store, open_store, require_store
from foldwise.tracking.workspace import Workspace

SCORES = {
    "cv": "cv_score",
    "test": "test_score",
    "test_low": "test_low",
    "test_high": "test_high",
    "baseline": "baseline_score",
}


@dataclass(frozen=True)
class ListedRun:
    """Runs of one name and one `basis` can be compared. Basis 1 is the champion's, or else the
    newest scored run's, and `differs_in` says what sets this run's basis apart from that. `changed`
    holds every option that differs from that run's. `holdout_looks` counts the name's runs that
    were scored on this run's hold-out.
    """

    name: str
    run_id: str
    started: str
    status: str
    cause: str | None
    verdict: str | None
    model: str | None
    metric: str | None
    scores: dict[str, float | None]
    version: int | None
    champion: bool
    basis: int | None
    comparable: bool | None
    differs_in: list[str]
    changed: dict[str, dict[str, str | None]]
    holdout_looks: int | None


def list_runs(workspace: Workspace, name: str | None, most: int) -> tuple[list[ListedRun], int]:
    """Under each name the newest runs and the champion, and the number of runs left out."""
    if name is not None:
        require_store(workspace)
    if not has_store(workspace):
        return [], 0
    with open_store(workspace) as store:
        experiments = experiment_ids(store)
        if name is not None and name not in experiments:
            raise unknown_name("run named", name, sorted(set(experiments) - {"Default"}))
        listed, left_out = [], 0
        for each in sorted(experiments) if name is None else [name]:
            runs = _runs_of(store, each, experiments[each])
            shown = [run for position, run in enumerate(runs) if position < most or run.champion]
            listed += shown
            left_out += len(runs) - len(shown)
    return listed, left_out


def _runs_of(store: Store, name: str, experiment_id: str) -> list[ListedRun]:
    runs = modelling_runs(store, [experiment_id])
    if not runs:
        return []
    versions = {version.run_id: version.number for version in versions_of(store, name)}
    champion = aliases_of(store, name).get(CHAMPION, 0)
    scored = [run for run in runs if "verdict" in run.data.tags]
    scored.sort(key=lambda run: versions.get(run.info.run_id) != champion)
    holdouts = holdouts_of(scored)
    looks = Counter(holdouts.values())

    def grounds(run: Any) -> tuple[str | None, ...]:
        """Two scores can be compared where these agree."""
        return *map(run.data.params.get, ("target", "metric")), holdouts[run.info.run_id]

    bases = list(dict.fromkeys(map(grounds, scored)))

    def listed(run: Any) -> ListedRun:
        info, data = run.info, run.data
        is_scored = "verdict" in data.tags
        changed = changed_options(scored[0], run) if is_scored else {}
        # Other data may be why the hold-out is another; by itself, it is only another model.
        apart = ["target", "metric", *(["data", "hold-out"] if "hold-out" in changed else [])]
        differs_in = [ground for ground in apart if ground in changed]
        return ListedRun(
            name=name,
            run_id=info.run_id,
            started=datetime.fromtimestamp(info.start_time // 1000, UTC).astimezone().isoformat(),
            status=info.status,
            cause=data.tags.get(CAUSE_TAG),
            verdict=data.tags.get("verdict"),
            model=data.params.get("model"),
            metric=data.params.get("metric"),
            scores={key: data.metrics.get(logged) for key, logged in SCORES.items()},
            version=versions.get(info.run_id),
            champion=versions.get(info.run_id) == champion,
            basis=bases.index(grounds(run)) + 1 if is_scored else None,
            comparable=not differs_in if is_scored else None,
            differs_in=differs_in,
            changed=changed,
            holdout_looks=looks[holdouts[info.run_id]] if is_scored else None,
        )

    return [listed(run) for run in runs]


def modelling_runs(store: Store, experiments: list[str], start: str = "") -> list[Any]:
    """The runs of `foldwise run` in these experiments, newest first; ids begin with `start`."""
    ours = f"tags.`{KIND_TAG}` = 'modelling'"
    ours += f" AND attributes.run_id LIKE '{start}%'" if start else ""
    return all_pages(store.client.search_runs, experiment_ids=experiments, filter_string=ours)
