"""Registering, promoting by hand and pruning, over one name's short history."""

import json
import shutil
from pathlib import Path

import pytest

from foldwise import InputError, Problem
from foldwise.cli.entry import outcome_of
from foldwise.flows import modelling_flow
from foldwise.tracking.models import load_model, model_folder
from foldwise.tracking.registry import aliases_of, versions_of
from foldwise.tracking.store import open_store
from foldwise.tracking.workspace import Workspace
from processes import snapshot
from support import mixed_table

TABLE = mixed_table(600).assign(key=range(600))


def run(workspace, table=TABLE, target="y", **options):
    problem = Problem(data=table, target=target, name="m", id="key", workspace=workspace, **options)
    return modelling_flow(problem)


def command(workspace, *arguments):
    return outcome_of([*map(str, arguments), "--workspace", str(workspace)])


def aliases(workspace):
    with open_store(Workspace(workspace)) as store:
        return aliases_of(store, "m")


@pytest.fixture(scope="module")
def history(shared_prefect, tmp_path_factory):
    """Versions 1 to 3 are each better than the last, 4 repeats 3, and then comes a no-go."""
    workspace = tmp_path_factory.mktemp("history")
    strong = TABLE.assign(extra=(TABLE["y"] == "yes") + mixed_table(600, seed=5)["size"] / 2)
    return workspace, [
        run(workspace, models="logistic", drop=["age", "colour"]),
        run(workspace, models="logistic"),
        run(workspace, strong, models="logistic", refit=True),
        run(workspace, strong, models="logistic"),
        run(workspace, mixed_table(600, signal=0).assign(key=range(600)), models="logistic"),
    ]


@pytest.fixture
def workspace(history, tmp_path):
    return shutil.copytree(history[0], tmp_path / "copy", symlinks=True)


def test_each_go_is_registered_with_its_scores_and_its_comparison(history, tmp_path):
    workspace, results = history
    assert [result.promoted for result in results] == [True, True, True, False, False]
    assert aliases(workspace) == {"champion": 3, "challenger": 4}
    with open_store(Workspace(workspace)) as store:
        versions = versions_of(store, "m")
        logged = store.client.download_artifacts(results[3].run_id, "comparison.json", tmp_path)
    assert [version.uri for version in versions] == [result.model_uri for result in results[:4]]
    assert [float(v.tags["test"]) for v in versions] == [r.scores.test for r in results[:4]]
    # Version 3 ships a refit, which has seen the hold-out; its evaluated model is the one compared.
    comparison = json.loads(Path(logged).read_text())
    assert comparison["champion_score"] == pytest.approx(results[2].scores.test)
    assert comparison["challenger_score"] == pytest.approx(results[3].scores.test)


def test_another_target_is_refused(workspace):
    with pytest.raises(InputError, match="belongs to a model of 'y'"):
        run(workspace, target="size", models="ridge")


def test_rolling_back(history, workspace):
    assert command(workspace, "promote", "m", 1).data["previous_version"] == 3
    assert load_model(Workspace(workspace), "m")[1] == history[1][0].model_uri
    assert command(workspace, "promote", "m", 9).data["hint"] == "Choose from: 4, 3, 2, 1."
    assert command(workspace, "promote", "n", 1).status == 2


def test_a_version_that_does_not_load_is_not_promoted(history, workspace):
    with model_folder(Workspace(workspace), history[1][0].model_uri) as (folder, _):
        shutil.rmtree(folder / "data")
    assert command(workspace, "promote", "m", 1).status == 2
    assert aliases(workspace)["champion"] == 3


def test_prune_only_shows_until_told(history, workspace):
    before = snapshot(workspace / "mlruns" / "artifacts")
    shown = command(workspace, "prune", "--keep", 0)
    assert "version 1" in shown.text and not shown.data["removed"]
    assert snapshot(workspace / "mlruns" / "artifacts") == before
    assert [m["versions"] for m in command(workspace, "prune", "--keep", 4).data["models"]] == [[1]]


def test_prune_spares_the_champion_its_forerunner_and_aliases(history, workspace):
    results, place = history[1], Workspace(workspace)

    def size():
        return sum(path.stat().st_size for path in place.artifacts.rglob("*") if path.is_file())

    before = size()
    done = command(workspace, "prune", "m", "--keep", 0, "--yes").data
    assert {model["run_id"] for model in done["models"]} == {results[0].run_id, results[4].run_id}
    assert before - size() >= done["bytes"] > 0
    for result in results[1:4]:
        load_model(place, result.model_uri)
        load_model(place, result.evaluated_model_uri)
    with pytest.raises(InputError):
        load_model(place, results[0].model_uri)
    with open_store(place) as store:
        assert [version.number for version in versions_of(store, "m")] == [2, 3, 4]
        assert store.client.get_run(results[0].run_id).data.metrics


def test_prune_spares_an_old_version_that_was_rolled_back_to(workspace):
    command(workspace, "promote", "m", 1)
    done = command(workspace, "prune", "--keep", 0, "--yes").data
    assert [model["versions"] for model in done["models"]] == [[], [2]]
    load_model(Workspace(workspace), "m")
