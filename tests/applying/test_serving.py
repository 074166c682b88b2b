import re
import socket
import subprocess

import httpx
import pandas as pd
import pytest
from starlette.testclient import TestClient

from foldwise import InputError, Problem
from foldwise.applying import serving
from foldwise.applying.prediction import predict_file
from foldwise.process import run_process
from foldwise.reading import ReadOptions
from support import FOLDWISE, mixed_table

CSV, JSON = {"content-type": "text/csv"}, {"content-type": "application/json"}
ROWS = [{"size": 0.5, "age": None, "colour": "NA"}, {"size": -1, "age": 30, "colour": "007"}]
TEXT = "size,age,colour\n0.5,,NA\n-1,30,007\n"


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Its categories are ones that a careless CSV reader would change."""
    path = tmp_path_factory.mktemp("served") / "t.csv"
    table = mixed_table(600).replace({"red": "NA", "green": "007", "blue": "DE"})
    table.to_csv(path, index=False)
    return run_process(Problem(data=path, target="y", models="logistic")).model


@pytest.fixture
def client(model, monkeypatch):
    # MLflow marks the whole process as serving; this has the mark taken off afterwards.
    monkeypatch.setenv("_MLFLOW_IS_IN_SERVING_ENVIRONMENT", "true")
    return TestClient(serving.scoring_app(model), base_url="http://127.0.0.1")


@pytest.mark.parametrize(
    "request_",
    [
        {"json": {"dataframe_records": ROWS}},
        {
            "json": {
                "dataframe_split": {"columns": list(ROWS[0]), "data": [[*r.values()] for r in ROWS]}
            }
        },
        {"json": {"instances": ROWS}},
        {"json": {"inputs": ROWS}},
        {"json": {"inputs": {name: [row[name] for row in ROWS] for name in ROWS[0]}}},
        {"content": TEXT, "headers": CSV},
    ],
)
def test_it_answers_as_predict_does(client, model, tmp_path, request_):
    (tmp_path / "new.csv").write_text(TEXT)
    predict_file(model, "uri", tmp_path / "new.csv", tmp_path / "out.csv", ReadOptions())
    answer = pd.DataFrame(client.post("/invocations", **request_).json()["predictions"])
    pd.testing.assert_frame_equal(answer, pd.read_csv(tmp_path / "out.csv").iloc[:, 3:])


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"content": "{", "headers": JSON}, 400, "valid JSON"),
        ({"json": [1]}, 400, "Received a list"),
        (
            {"json": {"dataframe_records": [{"size": 1, "age": 2}]}},
            400,
            "lack these columns: colour",
        ),
        ({"json": {"dataframe_records": [ROWS[0] | {"age": [1]}]}}, 400, "'age' holds a list"),
        ({"json": {"dataframe_split": {"columns": ["a"], "data": [[1, 2]]}}}, 400, "2 columns"),
        ({"json": {"inputs": {"size": [1, 2], "age": [1]}}}, 400, "same length"),
        ({"json": {"inputs": 3}}, 400, "table"),
        ({"json": {"rows": ROWS}}, 400, "dataframe_records"),
        ({"content": "size,age\n1,2,3\n", "headers": CSV}, 400, "saw 3"),
        ({"content": "size,size,age,colour\n1,2,3,a\n", "headers": CSV}, 400, "twice: size"),
        ({"content": b"\xff\xfe", "headers": CSV}, 400, "UTF-8"),
        ({"content": "", "headers": CSV}, 400, "No columns"),
        ({"content": TEXT}, 415, "no Content-Type"),
        ({"content": TEXT, "headers": {"content-type": "text/plain"}}, 415, "text/plain"),
        ({"content": TEXT * 1000, "headers": CSV}, 413, "foldwise predict"),
        ({"content": TEXT, "headers": CSV | {"host": "other.test"}}, 400, "host"),
    ],
)
def test_a_malformed_request_is_told_its_cause(client, monkeypatch, request_, status, cause):
    monkeypatch.setattr(serving, "MOST_BYTES", 10_000)
    answer = client.post("/invocations", **request_)
    assert (answer.status_code, cause in answer.text) == (status, True), answer.text


def test_no_rows_get_no_predictions(client):
    assert client.post("/invocations", json={"dataframe_records": []}).json() == {"predictions": []}


def test_a_taken_port_is_refused(model):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        serving.serve(model, "uri", taken.getsockname()[1])


def test_the_command_serves_the_champion_on_loopback_and_stops_cleanly(trained):
    command = [*FOLDWISE, "serve", trained.name, "--port", "0", "--workspace", trained.workspace]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            announced = server.stderr.readline()
            address = re.search(r"http://127\.0\.0\.1:\d+/invocations", announced).group()
            rows = {"dataframe_records": [{"size": 3, "age": 60, "colour": "red"}]}
            answer = httpx.post(address, json=rows, timeout=60, trust_env=False)
        finally:
            server.terminate()
        assert (server.wait(60), server.stderr.read()) == (0, "")
    assert trained.result.model_uri in announced
    assert answer.json()["predictions"][0]["prediction"] == "yes"
