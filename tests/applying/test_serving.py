import asyncio
import io
import json
import os
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import asdict
from threading import Event
from types import SimpleNamespace

import httpx
import numpy as np
import pandas as pd
import pytest
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient

from foldwise import InputError, Problem
from foldwise.applying.frames import LoadedModel
from foldwise.applying.job import PredictOptions
from foldwise.applying.prediction import predict_file
from foldwise.applying.serving import app, following, server
from foldwise.applying.serving.answering import Answering
from foldwise.applying.serving.bodies import read_body
from foldwise.flows import modelling_flow
from foldwise.process import run_process
from foldwise.reading import ReadOptions
from foldwise.tracking.models import model_folder
from foldwise.tracking.succession import appoint
from foldwise.tracking.workspace import Workspace
from processes import assert_all_end, descendants, started, wait_for
from support import FOLDWISE, mixed_table, modelled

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


def app_of(model, host="127.0.0.1"):
    return server.guarded_app(SimpleNamespace(current=Answering(LoadedModel(model), 7)), host)


@pytest.fixture
def client(model):
    return TestClient(app_of(model), base_url="http://127.0.0.1")


def as_parquet(rows):
    pd.DataFrame(rows).to_parquet(data := io.BytesIO())
    return {
        "content": data.getvalue(),
        "headers": {"content-type": "application/vnd.apache.parquet"},
    }


def counted(text, name, **labels):
    samples = (s for family in text_string_to_metric_families(text) for s in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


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
        as_parquet(ROWS),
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
        ({"json": [1]}, 400, "exactly one of"),
        (
            {"json": {"dataframe_records": [{"size": 1, "age": 2}]}},
            400,
            "lack these columns: colour",
        ),
        ({"json": {"dataframe_records": [ROWS[0] | {"age": [1]}]}}, 400, "'age' holds a list"),
        ({"json": {"dataframe_split": {"columns": ["a"], "data": [[1, 2]]}}}, 400, "Row 1"),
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
        ({"content": TEXT, "headers": CSV | {"host": "other.test"}}, 403, "Host"),
        ({"json": {"inputs": ROWS, "params": {"reasons": -1}}}, 400, "whole number"),
        ({"content": "[" * 9000, "headers": JSON}, 400, "valid JSON"),
        (
            {"content": '{"inputs": {"size": 1, "age": 1, "colour": "\\ud800"}}', "headers": JSON},
            400,
            "UTF-8",
        ),
        (as_parquet(ROWS) | {"content": "PAR1"}, 400, "not Parquet"),
    ],
)
def test_a_malformed_request_is_told_its_cause(client, monkeypatch, request_, status, cause):
    monkeypatch.setattr(app, "MOST_BYTES", 10_000)
    answer = client.post("/invocations", **request_)
    assert (answer.status_code, cause in answer.text) == (status, True), answer.text


def test_no_rows_get_no_predictions(client):
    assert client.post("/invocations", json={"dataframe_records": []}).json()["predictions"] == []


@pytest.mark.parametrize("rows", [1, 60])
def test_findings_and_reasons_are_those_of_predict(client, model, tmp_path, rows):
    odd = mixed_table(rows).drop(columns="y").assign(colour="teal", age="old", size=99)
    odd.to_parquet(data := tmp_path / "odd.parquet")
    predicted = predict_file(
        model, "uri", data, tmp_path / "out.csv", ReadOptions(), PredictOptions(reasons=2)
    )
    for request in (
        {"json": {"inputs": odd.to_dict("list"), "params": {"reasons": 2}}},
        {"content": odd.to_csv(index=False), "headers": CSV, "params": {"reasons": 2}},
    ):
        answer = client.post("/invocations", **request).json()
        assert answer["findings"] == predicted.to_dict()["findings"]
        assert {"unreadable_cells", "new_category"} < {f["code"] for f in answer["findings"]}
        written = pd.read_csv(tmp_path / "out.csv").iloc[:, 3:]
        pd.testing.assert_frame_equal(pd.DataFrame(answer["predictions"]), written)
    counts = client.get("/metrics").text
    assert counted(counts, "foldwise_predictions_total", version="7") == 2 * rows
    assert counted(counts, "foldwise_findings_total", code="new_category") == 2


def test_requests_that_come_together_share_a_call_and_keep_their_own_rows_and_faults(model):
    calls = []

    def added_columns(typed):
        calls.append(len(typed))
        assert (typed["size"] != 13).all()
        return model.added_columns(typed)

    watched = copy(model)
    watched.added_columns = added_columns

    async def ask(sizes):
        transport = httpx.ASGITransport(app_of(watched))
        async with httpx.AsyncClient(transport=transport, base_url="http://127.0.0.1") as client:
            bodies = ({"inputs": [ROWS[0] | {"size": size}] * 2} for size in sizes)
            return await asyncio.gather(*(client.post("/invocations", json=b) for b in bodies))

    sizes = [-2, -1, 0, 1, 2]
    expected = model.predict(pd.DataFrame([ROWS[0] | {"size": size} for size in sizes]))
    answers = [
        answer.json()["predictions"][1]["probability_yes"] for answer in asyncio.run(ask(sizes))
    ]
    assert (calls, answers) == ([10], pytest.approx(list(expected["probability_yes"])))
    assert [answer.status_code for answer in asyncio.run(ask([1, 13, 2]))] == [200, 500, 200]


@pytest.mark.parametrize("requests", [1, 3, 50])
def test_single_rows_of_every_type_get_what_a_table_gets(every_type, requests):
    loaded, rows = every_type
    answering = Answering(loaded, 1)
    records = json.loads(rows[:requests].to_json(orient="records"))

    async def ask():
        bodies = (json.dumps({"inputs": [row]}).encode() for row in records)
        return await asyncio.gather(
            *(answering.answer(read_body(body, JSON["content-type"]), 0) for body in bodies)
        )

    answers = asyncio.run(ask())
    served = pd.DataFrame([answer["predictions"][0] for answer in answers], dtype=float)
    pd.testing.assert_frame_equal(served, loaded.predict(rows[:requests]))
    for row, answer in zip(records[:5], answers, strict=False):
        findings = loaded.read({name: [cell] for name, cell in row.items()})[1]
        assert answer["findings"] == [*map(asdict, findings)]
    assert {"out_of_range", "broken_constraint"} <= {f["code"] for f in answers[0]["findings"]}


@pytest.fixture(scope="module")
def every_type():
    """A model with an exposure, a derived column and uneven errors, and some odd rows for it."""
    random, table = np.random.default_rng(0), mixed_table(400, "regression")
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(300, size=400), "D")
    table = table.assign(
        day=days.astype(str),
        note=[f"the parcel {i} was {random.choice(['late', 'fine'])} today" for i in range(400)],
        member=random.random(400) < 0.5,
        years=random.uniform(0.5, 2, 400),
        y=random.poisson(np.exp(table["y"] / 4)),
    )
    options = {"exposure": "years", "derive": "ratio = size / age", "split": "random", "folds": 2}
    constraints = {"day": {"max": "2025-01-01"}}
    model = modelled(table, models="poisson", constraints=constraints, **options).model
    model.decision.factors = [{"column": "age", "knots": [0, 99], "sizes": [1, 2], "otherwise": 3}]
    rows = table[:50].drop(columns="y").astype(object)
    rows.loc[0, ["size", "day", "colour"]] = 99, "2030-01-01", "teal"
    rows.loc[1, ["age", "day", "note", "member", "colour"]] = None
    rows.loc[2, "years"] = None
    return LoadedModel(model), rows


def test_a_token_closes_all_but_ping_and_lets_any_host_name_in(model, monkeypatch):
    monkeypatch.setenv("FOLDWISE_TOKEN", "s3cret")
    client = TestClient(app_of(model, "models.test"), base_url="http://models.test")
    assert [client.get(path).status_code for path in ("/ping", "/metrics")] == [200, 401]
    for token, status in (("s3cret", 200), ("guess", 401)):
        headers = {"authorization": f"Bearer {token}"}
        assert (
            client.post("/invocations", json={"inputs": ROWS}, headers=headers).status_code
            == status
        )


def test_another_host_without_a_token_and_a_taken_port_are_refused(trained, monkeypatch):
    monkeypatch.delenv("FOLDWISE_TOKEN", raising=False)
    with pytest.raises(InputError, match="FOLDWISE_TOKEN"):
        server.serve(Workspace(trained.workspace), "no such model", 0, "0.0.0.0")
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        server.serve(Workspace(trained.workspace), trained.name, taken.getsockname()[1])


@pytest.fixture(scope="module")
def two_versions(trained, tmp_path_factory):
    place = shutil.copytree(trained.workspace, tmp_path_factory.mktemp("two") / "w", symlinks=True)
    problem = Problem(data=trained.data, target="y", models="logistic", drop="age", workspace=place)
    return Workspace(place), modelling_flow(problem).model_uri


def test_a_champion_that_does_not_load_leaves_the_old_one_serving(
    two_versions, monkeypatch, caplog
):
    (workspace, second), pinned = two_versions, "models:/mixed/1"
    monkeypatch.setattr(following, "SECONDS_BEFORE_RETRY", 0)
    appoint(workspace, "mixed", 1)
    follower, fixed = (following.Follower(workspace, name) for name in ("mixed", pinned))
    appoint(workspace, "mixed", 2)
    with model_folder(workspace, second) as (folder, _):
        (manifest,) = folder.rglob("model.json")
    whole = manifest.read_bytes()
    manifest.write_bytes(whole[:50])
    assert (follower.look(), follower.look(), follower.current.version) == (False, False, 1)
    assert caplog.text.count("Still serving version 1") == 1
    manifest.write_bytes(whole)
    assert (follower.look(), follower.current.version) == (True, 2)
    assert (fixed.look(), fixed.current.version) == (True, 1)


@pytest.mark.parametrize("workers", [1, 2])
def test_the_command_follows_a_promotion_and_drops_no_request(two_versions, tmp_path, workers):
    workspace, log, stop = two_versions[0], tmp_path / "log", Event()
    appoint(workspace, "mixed", 1)
    options = ["--port", 0, "--workers", workers, "--workspace", workspace.root]
    environment = os.environ | {"FOLDWISE_TOKEN": "s3cret"}
    with started([*FOLDWISE, "serve", "mixed", *options], log, env=environment) as process:
        origin = wait_for(lambda: re.search(r"http://127\.0\.0\.1:\d+", log.read_text()), "it")[0]
        headers = {"authorization": "Bearer s3cret", "connection": "close"}
        client = httpx.Client(base_url=origin, headers=headers, timeout=120, trust_env=False)
        versions = []

        def keep_asking():
            while not stop.wait(0.02):
                versions.append(
                    client.post("/invocations", json={"inputs": ROWS}).json()["version"]
                )

        with client, ThreadPoolExecutor(1) as thread:
            asking = thread.submit(keep_asking)
            try:
                wait_for(lambda: versions or asking.done(), "an answer")
                appoint(workspace, "mixed", 2)
                wait_for(lambda: versions[-20:] == [2] * 20 or asking.done(), "the new champion")
            finally:
                stop.set()
            asking.result()
            counts = client.get("/metrics").text
        children = descendants(process)
        process.terminate()
        assert process.wait(60) == 0
        assert_all_end(children)
    assert (versions[0], "Traceback" in log.read_text()) == (1, False)
    assert counted(counts, "foldwise_requests_total", status="200") == len(versions)
