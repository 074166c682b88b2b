"""Register a go, let it challenge the champion, and record what came of it."""

from dataclasses import asdict, replace
from typing import Any
from zipfile import BadZipFile

from foldwise.core.errors import InputError, listed
from foldwise.result import Modelled, Promotion, Scores
from foldwise.runtime.model import SupervisedModel
from foldwise.tracking import registry
from foldwise.tracking.changes import HOLDOUT_KEYS_TAG
from foldwise.tracking.inputs import note_inputs
from foldwise.tracking.models import load_model
from foldwise.tracking.promotion.challenge import (
    MARGIN,
    Comparison,
    challenge,
    no_comparison,
    risk_of_luck,
)
from foldwise.tracking.promotion.exposure import Exposure
from foldwise.tracking.provenance import EXPOSURE_FILE, exposure_of
from foldwise.tracking.registry import Version
from foldwise.tracking.runs import Run, as_code_block
from foldwise.tracking.store import all_pages, open_store, require_store, with_retries
from foldwise.tracking.workspace import Workspace

# The finding that today's table breaks the champion's suite.
GROSS_CHANGE = "gross_change"


def contend(run: Run, modelled: Modelled, model_uri: str, evaluated_uri: str) -> Promotion:
    """Settle what a run does to the champion of its name, and log that."""
    dataset, verdict = modelled.dataset, modelled.evaluation.verdict
    with run.artifact(EXPOSURE_FILE) as path:
        Exposure.of(dataset).save(path)
    looks = _looks(run)
    if verdict == "go":
        promotion = _register_and_challenge(run, modelled, model_uri, evaluated_uri, looks)
    else:
        champion = registry.champion_of(run.store, dataset.problem.model_name)
        promotion = Promotion(
            promoted=False,
            reason="A no-go is logged, and never promoted.",
            champion_version=champion.number if champion else None,
        )
    headline = _headline(promotion, dataset.problem.model_name)
    promotion = replace(promotion, headline=headline, holdout_looks=looks)
    _log(run, promotion)
    note_inputs(run, dataset, verdict, settled=not promotion.failed)
    return promotion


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


def _looks(run: Run) -> int:
    """How many runs under the name were scored on this one's hold-out, itself included."""
    client, ids = run.store.client, {run.id}
    own = client.get_run(run.id).data
    for kind, key in (("params", "holdout_fingerprint"), ("tags", HOLDOUT_KEYS_TAG)):
        if value := getattr(own, kind).get(key):
            same = f"{kind}.`{key}` = '{value}' AND tags.verdict LIKE '%'"
            runs = all_pages(
                client.search_runs, experiment_ids=[run.experiment_id], filter_string=same
            )
            ids |= {each.info.run_id for each in runs}
    return len(ids)


def _register_and_challenge(
    run: Run, modelled: Modelled, model_uri: str, evaluated_uri: str, looks: int
) -> Promotion:
    store, problem, training = run.store, modelled.dataset.problem, modelled.dataset.training
    name = problem.model_name
    with registry.name_lock(store, name):
        registry.require_same_target(store, name, training.target.name)
        champion = registry.champion_of(store, name)
        while True:
            comparison = _held_back(_compare(run, champion, modelled, looks), modelled)
            # The lock does not reach a run on another machine, which may have crowned its own.
            latest = registry.champion_of(store, name)
            if (latest and latest.number) == (champion and champion.number):
                break
            champion = latest
        tags = _version_tags(modelled)
        if evaluated_uri != model_uri:
            tags[registry.EVALUATED_TAG] = evaluated_uri
        note = as_code_block(comparison.reason)
        version = registry.register(store, name, model_uri, run.id, tags, note)
        if comparison.promote:
            registry.crown(store, version)
        elif problem.promote:
            store.client.set_registered_model_alias(name, registry.CHALLENGER, str(version.number))
    if champion:
        facts = {
            "champion_version": champion.number,
            "challenger_version": version.number,
            "metric": training.metric.name,
            "margin": MARGIN,
            "holdout_looks": looks,
            "risk_of_luck": risk_of_luck(looks),
        }
        run.log_json(facts | asdict(comparison), "comparison.json")
    overruling = registry.promote_command(store.workspace, name, version.number)
    return Promotion(
        promoted=comparison.promote,
        reason=comparison.reason,
        version=version.number,
        champion_version=champion.number if champion else None,
        champion_score=comparison.champion_score,
        challenger_score=comparison.challenger_score,
        rows=comparison.rows,
        failed=comparison.failed,
        command=overruling if comparison.arguable else "",
    )


def _compare(run: Run, champion: Version | None, modelled: Modelled, looks: int) -> Comparison:
    if champion is None:
        return Comparison(True, "It is the first go under this name.")
    client, workspace = run.store.client, run.store.workspace

    def fetch() -> tuple[Any, Exposure | None, set[str]]:
        model, _ = load_model(workspace, champion.evaluated_uri)
        if not champion.run_id or not (exposure := exposure_of(workspace, champion.run_id)):
            return model, None, set()
        then, now = (client.get_run(each).data.params for each in (champion.run_id, run.id))
        return model, exposure, {name for name in then | now if then.get(name) != now.get(name)}

    try:
        model, exposure, changed = with_retries(workspace, fetch)
    except (InputError, OSError, BadZipFile) as error:
        cause = error.problem if isinstance(error, InputError) else str(error)
        why = f"version {champion.number} cannot be opened ({cause.rstrip('.')})"
        return no_comparison(why, failed=True)
    if "horizon" in changed:
        return no_comparison(f"version {champion.number} has another --horizon", failed=True)
    if not isinstance(model, SupervisedModel) or exposure is None:
        why = f"the rows that version {champion.number} trained on are not known"
        return no_comparison(why, failed=True)
    same = "require" not in changed, changed.isdisjoint(["fingerprint", "where"])
    return challenge(model, exposure, modelled.model, modelled.dataset, looks, *same)


def _held_back(comparison: Comparison, modelled: Modelled) -> Comparison:
    """Take the promotion from a winner whose table looks broken, or that is only an experiment."""
    if breakage := [each.message for each in modelled.findings if each.code == GROSS_CHANGE]:
        reason = f"The champion stays until you accept a change in the data. {' '.join(breakage)}"
        return replace(comparison, promote=False, reason=reason, failed=True, arguable=True)
    if comparison.promote and not modelled.dataset.problem.promote:
        reason = f"Not promoted, as --no-promote asks. {comparison.reason}"
        return replace(comparison, promote=False, reason=reason, arguable=True)
    return comparison


def _headline(promotion: Promotion, name: str) -> str:
    former = promotion.champion_version
    if promotion.promoted:
        replacing = f", in place of version {former}" if former else ""
        return f"Champion changed: promoted version {promotion.version} of '{name}'{replacing}."
    standing = f"version {former} of '{name}' stays" if former else f"'{name}' has none yet"
    return f"Champion unchanged: {standing}."


def _version_tags(modelled: Modelled) -> dict[str, Any]:
    """The tags by which the registry's page alone tells versions apart."""
    training, scores = modelled.dataset.training, Scores.of(modelled)
    shown = {"cv": scores.cv, "test": scores.test, "baseline": scores.baseline}
    return {name: float(f"{score:.4g}") for name, score in shown.items() if score is not None} | {
        registry.TARGET_TAG: training.target.name,
        "metric": training.metric.name,
        "model": modelled.leaderboard.winner.name,
    }


def _log(run: Run, promotion: Promotion) -> None:
    run.log(
        metrics={
            "challenge_champion": promotion.champion_score,
            "challenge_challenger": promotion.challenger_score,
            "challenge_rows": promotion.rows or None,
            "holdout_looks": promotion.holdout_looks,
        },
        tags={
            "promoted": str(promotion.promoted).lower(),
            "promotion": promotion.reason,
            "registered_version": promotion.version,
        },
    )
