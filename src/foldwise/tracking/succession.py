"""Register a go, let it challenge the champion, and record what came of it."""

from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from foldwise.core.errors import InputError, listed
from foldwise.result import Modelled, Promotion
from foldwise.runtime.model import SupervisedModel
from foldwise.tracking import registry
from foldwise.tracking.inputs import note_inputs
from foldwise.tracking.models import load_model
from foldwise.tracking.promotion.challenge import MARGIN, Comparison, challenge, no_comparison
from foldwise.tracking.promotion.exposure import FILE_NAME, Exposure
from foldwise.tracking.registry import Version
from foldwise.tracking.runs import Run, as_code_block
from foldwise.tracking.store import open_store, require_store
from foldwise.tracking.workspace import Workspace


def contend(run: Run, modelled: Modelled, model_uri: str, evaluated_uri: str) -> Promotion:
    verdict = modelled.evaluation.verdict
    note_inputs(run, modelled.dataset, verdict)
    if verdict != "go":
        return _logged(run, Promotion(False, "A no-go is logged, and never promoted."))
    store, training = run.store, modelled.dataset.training
    name = modelled.dataset.problem.model_name
    with run.artifact(FILE_NAME) as path:
        Exposure.of(modelled.dataset).save(path)
    with registry.name_lock(store, name):
        registry.require_same_target(store, name, training.target.name)
        champion = registry.champion_of(store, name)
        while True:
            comparison = _compare(run, champion, modelled)
            # The lock does not reach a run on another machine, which may have crowned its own.
            latest = registry.champion_of(store, name)
            if (latest and latest.number) == (champion and champion.number):
                break
            champion = latest
        tags = _scores(modelled) | {registry.EVALUATED_TAG: evaluated_uri}
        note = as_code_block(comparison.reason)
        version = registry.register(store, name, model_uri, run.id, tags, note)
        if comparison.promote:
            registry.crown(store, version)
        else:
            store.client.set_registered_model_alias(name, registry.CHALLENGER, str(version.number))
    if champion:
        facts = {
            "champion_version": champion.number,
            "challenger_version": version.number,
            "metric": training.metric.name,
            "margin": MARGIN,
        }
        run.log_json(facts | asdict(comparison), "comparison.json")
    promotion = Promotion(
        promoted=comparison.promote,
        reason=comparison.reason,
        version=version.number,
        champion_version=champion.number if champion else None,
        champion_score=comparison.champion_score,
        challenger_score=comparison.challenger_score,
        rows=comparison.rows,
    )
    return _logged(run, promotion)


def appoint(workspace: Workspace, name: str, number: int) -> tuple[Version, Version | None]:
    """Make a version the champion whatever its scores; give it and the former champion."""
    require_store(workspace)
    with open_store(workspace) as store:
        if not registry.versions_of(store, name):
            raise registry.no_champion(store, name)
        with registry.name_lock(store, name):
            versions = {version.number: version for version in registry.versions_of(store, name)}
            if number not in versions:
                raise InputError(
                    f"'{name}' has no version {number}.",
                    f"Choose from: {listed(sorted(versions, reverse=True), 30)}.",
                )
            # A model that does not load must not take the place of one that does.
            load_model(workspace, versions[number].uri)
            former = registry.champion_of(store, name)
            registry.crown(store, versions[number])
    return versions[number], former


def _compare(run: Run, champion: Version | None, modelled: Modelled) -> Comparison:
    from mlflow.exceptions import MlflowException

    if champion is None:
        return Comparison(True, "It is the first go under this name.")
    try:
        model, _ = load_model(run.store.workspace, champion.evaluated_uri)
        with TemporaryDirectory(dir=run.scratch) as folder:
            path = run.store.client.download_artifacts(champion.run_id, FILE_NAME, folder)
            exposure = Exposure.load(Path(path))
    except (InputError, MlflowException, OSError) as error:
        cause = error.problem if isinstance(error, InputError) else str(error)
        return no_comparison(f"version {champion.number} cannot be opened ({cause.rstrip('.')})")
    if not isinstance(model, SupervisedModel):
        return no_comparison(f"version {champion.number} predicts no target")
    return challenge(model, exposure, modelled.model, modelled.dataset)


def _scores(modelled: Modelled) -> dict[str, Any]:
    """The tags by which the registry's page alone tells versions apart."""
    training, evaluation = modelled.dataset.training, modelled.evaluation
    metric = training.metric.name
    test = evaluation.scores[metric]
    scores = {
        "cv": modelled.leaderboard.winner.score,
        "test": test.value,
        "test_low": test.low,
        "test_high": test.high,
        "baseline": evaluation.baseline.scores[metric].value,
    } | {f"test_{name}": estimate.value for name, estimate in evaluation.scores.items()}
    return scores | {
        registry.TARGET_TAG: training.target.name,
        "metric": metric,
        "model": modelled.leaderboard.winner.name,
        "verdict": evaluation.verdict,
        "fingerprint": modelled.dataset.fingerprint,
    }


def _logged(run: Run, promotion: Promotion) -> Promotion:
    run.log(
        metrics={
            "challenge_champion": promotion.champion_score,
            "challenge_challenger": promotion.challenger_score,
            "challenge_rows": promotion.rows or None,
        },
        tags={
            "promoted": str(promotion.promoted).lower(),
            "promotion": promotion.reason,
            "registered_version": promotion.version,
        },
    )
    return promotion
