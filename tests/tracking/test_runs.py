import os
import shutil

import pandas as pd
import pytest

from foldwise.core.errors import InputError
from foldwise.tracking.runs import CAUSE_TAG, tracked_run
from foldwise.tracking.store import open_store
from foldwise.tracking.workspace import Workspace


@pytest.fixture
def workspace(empty_stores, tmp_path, monkeypatch):
    """Its name holds what addresses give a meaning to; the current folder must stay empty."""
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    yield Workspace(shutil.copytree(empty_stores, tmp_path / "作業 50%41 #1?'"))
    assert list((tmp_path / "elsewhere").iterdir()) == []
    assert "MLFLOW_TRACKING_URI" not in os.environ


def read(workspace, run_id):
    with open_store(workspace) as store:
        return store.client.get_run(run_id)


def test_any_key_and_value_can_be_logged(workspace):
    keys = ["価格（円）", "a%", "a(", "a//b", "a/", ".", "../x", "हिन्दी", "x" * 400, "a:b"]
    with tracked_run(workspace, "churn", "first", "modelling") as run:
        run.log(
            params=dict.fromkeys(keys, "v" * 9000) | {"none": None, "list": ["é", 1]},
            metrics=dict.fromkeys(keys, 1) | {"undefined": None, "nan": float("nan")},
            histories={"loss": [3, None, 1]},
        )
        child = run.child("ridge", params={"alpha": 1}, metrics={"cv": 0.5}, failed=True)
        run.log_dataset("table", "f" * 64, "http://ann:pw@localhost/t", pd.DataFrame({"a": [1.0]}))
    logged = read(workspace, run.id)
    assert logged.info.status == "FINISHED"
    assert len(logged.data.params) == len(logged.data.metrics) == len(keys) + 1
    assert logged.data.params["list"] == '["é", 1]'
    history = run.store.client.get_metric_history(run.id, "loss")
    assert [(m.step, m.value) for m in history] == [(0, 3), (2, 1)]
    assert "ann:pw" not in logged.inputs.dataset_inputs[0].dataset.source
    nested = read(workspace, child)
    assert (nested.info.status, nested.data.tags["mlflow.parentRunId"]) == ("FAILED", run.id)
    assert list(workspace.live.iterdir()) == []


@pytest.mark.parametrize(
    ("error", "status", "cause"),
    [
        (InputError("No column 'x'.", "Try 'y'."), "FAILED", "No column 'x'. Try 'y'."),
        (KeyError("tcp://ann:pw@localhost"), "FAILED", "KeyError: 'tcp://***@localhost'"),
        (KeyboardInterrupt(), "KILLED", "Stopped by Ctrl-C or a signal."),
    ],
)
def test_a_run_that_raises_is_marked_with_the_cause(workspace, error, status, cause):
    with pytest.raises(type(error)), tracked_run(workspace, "churn", "bad", "modelling") as run:
        raise error
    logged = read(workspace, run.id)
    assert (logged.info.status, logged.data.tags[CAUSE_TAG]) == (status, cause)


def test_the_next_run_looks_after_the_flow_run_of_a_stopped_one(workspace):
    with pytest.raises(KeyboardInterrupt), tracked_run(workspace, "churn", "a", "test", "flow-1"):
        raise KeyboardInterrupt
    for found in (["flow-1"], []):
        with tracked_run(workspace, "churn", "b", "test") as later:
            assert later.dead_flow_runs == found


def test_a_live_run_is_not_taken_for_dead_but_its_copy_is(workspace, tmp_path):
    with tracked_run(workspace, "churn", "live", "modelling", "flow-1") as live:
        copy = Workspace(shutil.copytree(workspace.root, tmp_path / "copy", symlinks=True))
        for place, found, status in [(workspace, [], "RUNNING"), (copy, ["flow-1"], "KILLED")]:
            with tracked_run(place, "other", "next", "modelling") as later:
                assert later.dead_flow_runs == found
            assert read(place, live.id).info.status == status
        assert read(workspace, live.id).info.status == "RUNNING"


def test_the_default_store_of_the_user_s_own_mlflow_is_left_to_it(workspace):
    shutil.rmtree(workspace.root)
    with tracked_run(workspace, "churn", "first", "modelling"):
        assert [path.name for path in workspace.root.iterdir()] == ["mlruns"]


def test_a_deleted_experiment_is_explained(workspace):
    with tracked_run(workspace, "churn", "first", "modelling") as run:
        pass
    run.store.client.delete_experiment(run.experiment_id)
    with (
        pytest.raises(InputError, match="experiments restore"),
        tracked_run(workspace, "churn", "second", "modelling"),
    ):
        pass
