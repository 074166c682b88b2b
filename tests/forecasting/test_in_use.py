"""One tracked forecast, through every way to apply it."""

import shutil
from types import SimpleNamespace

import mlflow.pyfunc
import pandas as pd
import pytest
from starlette.testclient import TestClient

from foldwise import load_model
from foldwise.applying.serving.answering import Answering
from foldwise.applying.serving.server import guarded_app
from foldwise.flows.scheduled import retraining_flow
from foldwise.tracking.models import model_folder
from foldwise.tracking.workspace import Workspace
from support import foldwise

PROBLEM = """
data = "sales.csv"
target = "y"
time = "day"
horizon = 7
models = "theta,ridge"
[predict]
output = "scheduled.csv"
"""


@pytest.fixture(scope="module")
def folder(sales, empty_stores, shared_prefect, tmp_path_factory):
    """A champion of 140 days, and `newer.csv` with the 10 days after them."""
    folder, table = tmp_path_factory.mktemp("forecast"), sales(days=150, stores=6)
    shutil.copytree(empty_stores, folder, dirs_exist_ok=True)
    is_new = table["day"] >= "2024-05-20"
    table[~is_new].to_csv(folder / "sales.csv", index=False)
    table[is_new].to_csv(folder / "newer.csv", index=False)
    (folder / "problem.toml").write_text(PROBLEM)
    state = retraining_flow(str(folder / "problem.toml"), str(folder), return_state=True)
    assert state.is_completed(), state.message
    return folder


def forecast(folder, *data):
    done = foldwise("forecast", "sales", *data, "--output", "next.csv", cwd=folder)
    assert done.returncode == 0, done.stderr
    return pd.read_csv(folder / "next.csv")


def test_the_command_and_a_schedule_continue_from_the_end_of_training(folder):
    rows = forecast(folder)
    assert list(rows) == ["store", "day", "prediction", "prediction_low", "prediction_high"]
    assert (len(rows), rows["day"].min(), rows["day"].max()) == (42, "2024-05-20", "2024-05-26")
    pd.testing.assert_frame_equal(pd.read_csv(folder / "scheduled.csv"), rows)
    pd.testing.assert_frame_equal(load_model("sales", folder).predict(pd.DataFrame()), rows)


def test_the_command_the_server_and_plain_mlflow_continue_newer_rows_alike(folder):
    rows, newer = forecast(folder, "newer.csv"), pd.read_csv(folder / "newer.csv")
    assert rows["day"].min() == "2024-05-30"
    loaded = load_model("sales", folder)
    app = guarded_app(SimpleNamespace(current=Answering(loaded, 1)), "127.0.0.1")
    answer = TestClient(app, base_url="http://127.0.0.1").post(
        "/invocations", json={"dataframe_records": newer.to_dict("records")}
    )
    pd.testing.assert_frame_equal(pd.DataFrame(answer.json()["predictions"]), rows)
    with model_folder(Workspace(folder), "sales") as (stored, _):
        pd.testing.assert_frame_equal(mlflow.pyfunc.load_model(stored).predict(newer), rows)
