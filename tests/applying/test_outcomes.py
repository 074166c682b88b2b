import shutil

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import log_loss

from foldwise import InputError, Problem
from foldwise.applying.frames import load_model
from foldwise.applying.outcomes import score_outcomes
from foldwise.applying.prediction import predict_file
from foldwise.flows import modelling_flow
from foldwise.reading import ReadOptions
from foldwise.tracking import predictions
from foldwise.tracking.store import open_store
from foldwise.tracking.workspace import Workspace
from support import foldwise_json, mixed_table


def customers(rows, seed):
    return mixed_table(rows, seed=seed).assign(ref=np.arange(rows) + 1000 * seed)


@pytest.fixture(scope="module")
def with_id(shared_prefect, tmp_path_factory):
    """A workspace with two versions of "churn"."""
    place = tmp_path_factory.mktemp("outcomes")
    common = {"target": "y", "id": "ref", "name": "churn", "models": "logistic", "workspace": place}
    for drop in ((), "age"):
        modelling_flow(Problem(data=customers(500, 0), drop=drop, **common))
    return place


@pytest.fixture
def workspace(with_id, tmp_path):
    return Workspace(shutil.copytree(with_id, tmp_path / "workspace", symlinks=True))


def predict(workspace, rows, version=1, day=None):
    """Predict the rows without their labels, as if on `day`."""
    loaded, output = load_model(f"models:/churn/{version}", workspace), workspace.root / "out.csv"
    rows = rows.drop(columns="y")
    predicted = predict_file(
        loaded.model, loaded.uri, rows, output, ReadOptions(), origin=loaded.origin
    )
    if day:
        newest = predictions.kept(workspace, "churn")[-1]
        newest.rename(newest.with_name(day + newest.name[8:]))
    return predicted, pd.read_csv(output)


def test_late_labels_are_scored_by_version_and_period_and_logged(workspace):
    early, late = customers(200, 1), customers(150, 2)
    _, first = predict(workspace, early, day="20240110")
    predict(workspace, late.assign(size=0.0), version=2, day="20240201")
    _, second = predict(workspace, late, version=2, day="20240205")
    labels = pd.concat([late, early, customers(7, 3)])[["y", "ref"]].astype({"ref": float})
    labels.to_csv(path := workspace.root / "labels.csv", index=False)
    found = foldwise_json(
        "outcomes", "churn", path, "--period", "month", "--workspace", workspace.root
    )
    assert (found["labels"], found["matched"], found["findings"]) == (357, 350, [])
    assert [(g["version"], g["period"], g["scores"]["log_loss"]) for g in found["periods"]] == [
        (1, "2024-01", pytest.approx(log_loss(early["y"], first["probability_yes"]))),
        (2, "2024-02", pytest.approx(log_loss(late["y"], second["probability_yes"]))),
    ]
    with open_store(workspace) as store:
        run = store.client.get_run(found["run_id"])
        of_run = f"tags.mlflow.parentRunId = '{found['run_id']}'"
        children = store.client.search_runs([run.info.experiment_id], of_run)
    assert run.data.metrics["v2_log_loss"] == pytest.approx(
        found["versions"][1]["scores"]["log_loss"]
    )
    assert {(c.data.params["period"], c.data.metrics["scored_rows"]) for c in children} == {
        ("2024-01", 200),
        ("2024-02", 150),
    }


def test_decay_in_the_latest_period_shows_and_training_rows_do_not_count(workspace):
    early, late = (
        pd.concat([customers(500, 0), customers(999, 1), customers(999, 2)]),
        customers(90, 3),
    )
    predict(workspace, early, day="20240110")
    predict(workspace, late, day="20240210")
    labels = pd.concat([early, late.assign(y=late["y"].to_numpy()[::-1])])
    found = score_outcomes(workspace, "churn", labels, ReadOptions(), "month")
    assert [group.decay for group in found.periods] == [False, True]
    assert [finding.code for finding in found.findings] == ["trained_rows", "decay"]
    assert 350 < found.versions[0].trained_rows == len(labels) - found.versions[0].rows


def test_labels_that_cannot_be_joined_are_refused(workspace):
    rows = customers(50, 1)
    predicted, _ = predict(workspace, rows.drop(columns="ref"))
    assert [finding.code for finding in predicted.findings] == ["predictions_not_kept"]
    with pytest.raises(InputError, match="keeps no predictions"):
        score_outcomes(workspace, "churn", rows, ReadOptions())
    predict(workspace, rows)
    for labels, cause in (
        (rows.drop(columns="ref"), "'ref'"),
        (customers(50, 2), "None of the 50"),
        (pd.concat([rows, rows.assign(y="no")]), "more than one 'y'"),
    ):
        with pytest.raises(InputError, match=cause):
            score_outcomes(workspace, "churn", labels, ReadOptions())


def test_old_predictions_expire(workspace):
    predict(workspace, customers(20, 1), day="20200101")
    predict(workspace, customers(20, 2))
    old, _ = predictions.kept(workspace, "churn")
    assert (
        predictions.expired(workspace, "churn", 400)
        == predictions.expired(workspace, None, 1)
        == [old]
    )
