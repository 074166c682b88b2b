import json
import shutil
from dataclasses import replace
from pathlib import Path
from uuid import UUID

import mlflow
import pandas as pd
import pytest
from prefect import get_client
from prefect.client.schemas.filters import FlowRunFilter

from foldwise import InputError, Problem
from foldwise.families.choice import choose_candidates
from foldwise.flows import managed_flow, modelling_flow, run_modelling
from foldwise.process import run_process, set_up_problem
from foldwise.tracking.models import load_model
from foldwise.tracking.workspace import Workspace
from processes import wait_for
from support import mixed_table

pytestmark = pytest.mark.usefixtures("empty_workspace")


def client_of(workspace):
    uri = f"sqlite:///{workspace}/mlruns/mlflow.db"
    return mlflow.MlflowClient(uri, uri)


@pytest.fixture(scope="module")
def done(empty_stores, tmp_path_factory):
    folder = shutil.copytree(empty_stores, tmp_path_factory.mktemp("modelling") / "workspace")
    mixed_table(300).to_csv(folder / "rows.csv", index=False)
    options = {"models": "logistic,knn,lightgbm", "rule": "size > 1", "seed": 4}
    problem = Problem(data=folder / "rows.csv", target="y", workspace=folder, **options)
    return problem, modelling_flow(problem), client_of(folder)


def test_the_parent_run_holds_the_problem_scores_and_files(done):
    _, result, client = done
    data = client.get_run(result.run_id).data
    assert (data.params["seed"], data.params["fingerprint"]) == ("4", result.fingerprint)
    assert (data.metrics["test_score"], data.tags["verdict"]) == (result.scores.test, "go")
    assert data.tags["prefect.flow_run_id"] == result.flow_run_id
    files = {file.path for file in client.list_artifacts(result.run_id)}
    assert {"validation.json", "cv_results.csv", "problem.toml", "report.html"} <= files
    assert client.get_model_version_by_alias("rows", "champion").source == result.model_uri
    assert Path(result.report).is_file()
    json.dumps(result.to_dict(), allow_nan=False)


def test_each_family_is_a_child_run_and_a_task_run(done):
    _, result, client = done
    experiment = client.get_run(result.run_id).info.experiment_id
    children = client.search_runs([experiment], f"tags.mlflow.parentRunId = '{result.run_id}'")
    families = {"logistic", "knn", "lightgbm"}
    assert {child.info.run_name for child in children} == families
    with get_client(sync_client=True) as prefect:
        assert f"mlflow:{result.run_id}" in prefect.read_flow_run(UUID(result.flow_run_id)).tags

        def names():
            own = FlowRunFilter(id={"any_": [result.flow_run_id]})
            return {task.name for task in prefect.read_task_runs(flow_run_filter=own)}

        wait_for(lambda: families <= names() and {n[0] for n in names()} >= set("1234567"), "tasks")


def test_the_logged_problem_file_reruns_to_the_same_model_without_servers(done, tmp_path):
    problem, result, client = done
    logged = client.download_artifacts(result.run_id, "problem.toml", str(tmp_path))
    again = run_process(Problem.from_file(logged)).model
    shipped, _ = load_model(Workspace(problem.workspace), result.model_uri)
    rows = pd.read_csv(problem.data)
    assert again.predict(rows).equals(shipped.predict(rows))


def test_a_no_go_is_logged_and_not_registered(tmp_path):
    table = mixed_table(200, signal=0)
    result = modelling_flow(Problem(data=table, target="y", models="logistic", workspace=tmp_path))
    assert (result.verdict, result.promoted) == ("no-go", False)
    assert client_of(tmp_path).get_run(result.run_id).info.status == "FINISHED"
    assert not client_of(tmp_path).search_model_versions()


def test_a_broken_constraint_fails_the_run_before_training(tmp_path):
    table = mixed_table(200)
    table.loc[[3, 150], "age"] = -5
    problem = Problem(data=table, target="y", constraints={"age": {"min": 0}}, workspace=tmp_path)
    with pytest.raises(InputError, match=r"age.*2|2.*age"):
        modelling_flow(problem)
    client = client_of(tmp_path)
    (run,) = client.search_runs([client.get_experiment_by_name("y").experiment_id])
    assert run.info.status == "FAILED"
    assert "age" in run.data.tags["foldwise.cause"]
    assert "validation.json" in {file.path for file in client.list_artifacts(run.info.run_id)}


def test_under_refit_both_models_are_logged(tmp_path):
    table = mixed_table(300, "regression")
    options = {"models": "ridge", "refit": True, "workspace": tmp_path}
    result = modelling_flow(Problem(data=table, target="y", **options))
    shipped, evaluated = (
        load_model(Workspace(tmp_path), uri)[0].predict(table)
        for uri in (result.model_uri, result.evaluated_model_uri)
    )
    assert result.refit
    assert not shipped.equals(evaluated)


def test_awkward_names_pass_through_every_library(tmp_path):
    table = mixed_table(200)
    table = table.assign(extra=table["size"] ** 2).set_axis(
        ["a[0]:{x}", 'A[0]:{X},"%', "2024", "結果 (円)", "<b>"], axis=1
    )
    table.to_csv(tmp_path / "変.csv", index=False)
    options = {"models": "lightgbm", "workspace": tmp_path}
    result = modelling_flow(Problem(data=tmp_path / "変.csv", target="結果 (円)", **options))
    assert (result.name, result.verdict) == ("変", "go")
    assert result.features == ["a[0]:{x}", 'A[0]:{X},"%', "2024", "<b>"]


def test_the_form_s_defaults_make_the_same_problem():
    fields = modelling_flow.parameters.definitions["Problem"]["properties"]
    given = {"data": "rows.csv", "target": "y"}
    sent = {name: field["default"] for name, field in fields.items() if "default" in field}
    assert set_up_problem(json.loads(json.dumps(sent | given))) == Problem(**given)


def test_a_flow_of_ones_own_is_tracked_promoted_and_reported(tmp_path):
    def only_knn(training, encoders, budget):
        choice = choose_candidates(training, encoders)
        return replace(choice, candidates=[c for c in choice.candidates if c.name == "knn"])

    @managed_flow("own")
    def own(problem):
        return run_modelling(problem, choose_models=only_knn)

    table = mixed_table(200)
    problem = Problem(data=table, target="y", models="logistic,knn", workspace=tmp_path)
    result = own.with_options(name="renamed")(problem)
    assert (result.model, result.promoted) == ("knn", True)
    assert Path(result.report).is_file()
    assert client_of(tmp_path).get_run(result.run_id).data.tags["verdict"] == "go"
    with get_client(sync_client=True) as prefect:
        sent = prefect.read_flow_run(UUID(result.flow_run_id)).parameters
    assert sent["problem"]["data"] == "<DataFrame>"


def test_a_workspace_s_first_run_reads_its_table_once(tmp_path):
    """The table is read before the flow starts, so that bad input creates no folder."""
    mixed_table(100).to_csv(tmp_path / "rows.csv", index=False)

    def check_and_delete(problem):
        dataset = modelling_flow.check(problem)
        problem.data.unlink()
        return dataset

    flow = managed_flow("once", check=check_and_delete)(modelling_flow.fn)
    problem = Problem(data=tmp_path / "rows.csv", target="y", models="knn", workspace=tmp_path)
    assert flow(problem).rows.read == 100


def test_bad_input_in_a_used_workspace_adds_no_run(done):
    problem, result, client = done
    experiments = [client.get_run(result.run_id).info.experiment_id]
    before = len(client.search_runs(experiments))
    with pytest.raises(InputError, match="Did you mean 'colour'"):
        modelling_flow(problem.model_copy(update={"target": "colur"}))
    assert len(client.search_runs(experiments)) == before
