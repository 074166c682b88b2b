"""Registering, promoting by hand and pruning, over one name's short history."""

import json
import shlex
import shutil
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from foldwise import InputError, Problem
from foldwise.cli.entry import outcome_of
from foldwise.flows import modelling_flow
from foldwise.steps.data.loading import load_dataset
from foldwise.tracking.inputs import repeated_run
from foldwise.tracking.models import load_model, model_folder
from foldwise.tracking.predictions import TIME_FORMAT
from foldwise.tracking.provenance import champion_baseline, provenance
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
def history(empty_stores, tmp_path_factory):
    """Versions 1 to 3 are each better than the last, 4 repeats 3, and then comes a no-go."""
    workspace = shutil.copytree(empty_stores, tmp_path_factory.mktemp("history") / "workspace")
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
    assert [v.tags["test"] for v in versions] == [f"{r.scores.test:.4g}" for r in results[:4]]
    assert set(versions[3].tags) == {"target", "metric", "model", "cv", "test", "baseline"}
    assert [result.promotion.headline for result in results[2:]] == [
        "Champion changed: promoted version 3 of 'm', in place of version 2.",
        *["Champion unchanged: version 3 of 'm' stays."] * 2,
    ]
    assert [result.promotion.holdout_looks for result in results] == [1, 2, 3, 4, 1]
    # Version 3 ships a refit, which has seen the hold-out; its evaluated model is the one compared.
    comparison = json.loads(Path(logged).read_text())
    assert comparison["champion_score"] == pytest.approx(results[2].scores.test)
    assert comparison["challenger_score"] == pytest.approx(results[3].scores.test)


def test_an_experiment_changes_no_alias_and_its_command_promotes_it(workspace):
    command(workspace, "promote", "m", 1)
    result = run(workspace, models="logistic", promote=False)
    assert not result.promoted and "beats the champion" in result.promotion.reason
    assert aliases(workspace) == {"champion": 1, "challenger": 4}
    assert outcome_of(shlex.split(result.promotion.command)[1:]).data["version"] == 5


def test_a_champion_that_cannot_read_the_file_fails_the_comparison_every_time(workspace):
    result = run(workspace, models="logistic")
    assert result.promotion.failed and "lacks extra" in result.promotion.reason
    problem = Problem(data=TABLE, target="y", name="m", id="key", models="logistic")
    assert repeated_run(Workspace(workspace), load_dataset(problem)) is None
    assert aliases(workspace)["champion"] == 3


def test_a_model_s_provenance_is_the_same_by_any_of_its_addresses(history):
    place, refit = Workspace(history[0]), history[1][2]
    for uri in (
        refit.model_uri,
        "models:/m/3",
        "models:/m@champion",
        f"runs:/{refit.run_id}/model",
    ):
        found = provenance(place, uri)
        assert (found.run_id, found.name, found.version) == (refit.run_id, "m", 3)
        assert found.refitted and found.problem["id"] == "key"
        assert found.scores["log_loss"]["value"] == refit.scores.test
    assert len(found.exposure().trained) == refit.rows.train
    assert not provenance(place, refit.evaluated_model_uri).refitted
    assert provenance(place, "some/folder").exposure() is None


def test_the_champion_s_baseline_is_read_without_mlflow(history):
    script = (
        "import sys; from foldwise.tracking import provenance as p;"
        "b = p.champion_baseline(p.Workspace(sys.argv[1]), 'm');"
        "print(b.version, b.split['kind'], bool(b.suite), 'mlflow' in sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, history[0]], capture_output=True, text=True
    )
    assert done.stdout.split() == ["3", "random", "True", "False"], done.stderr
    assert champion_baseline(Workspace(history[0]), "other") is None


def test_compare_gives_what_changed_and_the_paired_gain(history):
    workspace, (narrow, full, refit, again, _) = history
    compared = command(workspace, "compare", narrow.run_id[:8], full.run_id[:8])
    assert compared.data["changed"] == {"drop": {"from": "age, colour", "to": None}}
    assert (compared.data["better"], compared.data["rows"]) == (full.run_id, full.rows.train)
    assert compared.data["gain"] == pytest.approx(narrow.scores.cv - full.scores.cv, abs=0.02)
    assert 0 < compared.data["gain_low"] < compared.data["gain"] < compared.data["gain_high"]
    assert f"{full.run_id[:8]} is better" in compared.text

    backwards = command(workspace, "compare", full.run_id, narrow.run_id).data
    assert (backwards["better"], backwards["gain"]) == (full.run_id, -compared.data["gain"])
    same = command(workspace, "compare", refit.run_id, again.run_id).data
    assert (same["better"], same["gain"], list(same["changed"])) == (None, 0, ["refit"])
    widened = command(workspace, "compare", full.run_id, again.run_id).data
    assert (widened["better"], widened["rows"]) == (again.run_id, full.rows.train)


@pytest.mark.parametrize("wrong", ["ffffffffffff", "", "%", "x' OR '1"])
def test_compare_refuses_what_is_no_run(history, wrong):
    outcome = command(history[0], "compare", history[1][0].run_id, wrong)
    assert outcome.status == 2 and "There is no run" in outcome.data["error"]


def test_a_run_logs_its_rivals_and_its_families_best_first(workspace):
    result = run(workspace, models=["knn", "logistic", "linear_svm"], simple=True)
    with open_store(Workspace(workspace)) as store:
        logged = store.client.get_run(result.run_id)
        children = f"tags.`mlflow.parentRunId` = '{result.run_id}'"
        listed = store.client.search_runs([logged.info.experiment_id], children)
    best_first = [line["model"] for line in result.leaderboard if line["model"] != "blend"]
    assert [child.info.run_name for child in listed] == best_first
    assert logged.data.metrics["rival_class shares"] == result.scores.baseline
    assert logged.data.params["split"].startswith("random")


def test_a_split_that_the_champion_kept_is_no_change_of_inputs(history):
    place = Workspace(history[0])
    table = mixed_table(600, signal=0).assign(key=range(600))
    problem = Problem(data=table, target="y", name="m", id="key", models="logistic")
    for kept in (None, champion_baseline(place, "m").split):
        assert repeated_run(place, load_dataset(problem, kept=kept)).id == history[1][-1].run_id


def test_options_and_added_columns_leave_scores_comparable(workspace):
    """The first two runs' file lacks a column of the champion's, and has the same ids."""
    listed = command(workspace, "runs", "m").data["runs"]
    assert [each["comparable"] for each in listed] == [False, True, True, True, True]
    assert list(listed[-1]["changed"]) == ["data", "drop", "refit"]


def test_keeping_a_column_changes_no_data_and_a_new_seed_wins_no_comparison(empty_workspace):
    def run_id(**options):
        options |= {"name": "m", "models": "logistic", "workspace": empty_workspace}
        table = TABLE.assign(key=[f"row {key}" for key in TABLE["key"]])
        return modelling_flow(Problem(data=table, target="y", **options)).run_id

    first, _, reseeded = run_id(), run_id(keep="key"), run_id(seed=3, folds=3)
    kept = command(empty_workspace, "runs").data["runs"][1]
    assert (kept["comparable"], list(kept["changed"])) == (True, ["keep"])
    compared = command(empty_workspace, "compare", first, reseeded).data
    assert compared["gain"] and compared["better"] is None and "chance" in compared["caveat"]


def test_the_champion_s_split_is_kept_where_the_rows_no_longer_call_for_it(empty_workspace):
    table = mixed_table(600).assign(shop=[f"s{row // 6}" for row in range(600)])
    options = {"target": "y", "name": "m", "models": "logistic", "workspace": empty_workspace}
    first = modelling_flow(Problem(data=table, group="shop", **options))
    later = modelling_flow(Problem(data=table, **options))
    assert (later.split["kind"], later.split["by"]) == ("group", ["shop"])
    assert (later.scores.test, later.promotion.rows) == (first.scores.test, first.rows.test)


def test_a_forecast_is_challenged_on_the_newer_steps_only(empty_workspace):
    days = np.arange(330)
    sales = 50 + 10 * np.sin(days * 2 * np.pi / 7) + np.random.default_rng(0).normal(size=330)
    table = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=330), "y": sales})

    def promotion(rows, horizon=3, **options):
        options |= {"name": "m", "models": "ridge", "workspace": empty_workspace}
        problem = Problem(data=table[:rows], target="y", time="day", horizon=horizon, **options)
        return modelling_flow(problem).promotion

    assert promotion(300).promoted
    again, grown, further = promotion(300, seed=1), promotion(330), promotion(330, horizon=5)
    assert not again.promoted and "no newer data" in again.reason
    assert grown.rows > 100 and not grown.failed
    assert not further.promoted and "--horizon" in further.reason and further.command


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
    pruned = command(workspace, "compare", results[0].run_id, results[1].run_id).data
    assert pruned["gain"] is None and "pruned" in pruned["caveat"] and pruned["changed"]


def test_prune_removes_only_the_kept_predictions_that_are_old_enough(workspace):
    folder = Workspace(workspace).predictions("m")
    folder.mkdir(parents=True)
    for days in (2, 30, 500):
        when = datetime.now(UTC) - timedelta(days=days)
        (folder / f"{when:{TIME_FORMAT}}-{days}.parquet").write_text("rows")

    def left_after(*options):
        command(workspace, "prune", "m", *options)
        return sorted(int(path.stem.partition("-")[2]) for path in folder.iterdir())

    assert left_after("--keep-days", 0) == [2, 30, 500]
    assert left_after("--yes") == [2, 30]
    assert left_after("--yes", "--keep-days", 7) == [2]


def test_prune_spares_an_old_version_that_was_rolled_back_to(workspace):
    command(workspace, "promote", "m", 1)
    done = command(workspace, "prune", "--keep", 0, "--yes").data
    assert [model["versions"] for model in done["models"]] == [[], [2]]
    load_model(Workspace(workspace), "m")
