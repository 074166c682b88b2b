"""`predict`, `serve` and the plain MLflow model give one answer, however a row is spelled."""

import asyncio
import json
import random

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

from foldwise import InputError, Problem
from foldwise.applying.frames import LoadedModel
from foldwise.applying.prediction import predict_file
from foldwise.applying.serving.answering import Answering
from foldwise.applying.serving.bodies import read_body
from foldwise.process import run_process
from foldwise.reading import ReadOptions
from foldwise.tracking.pyfunc import save_pyfunc

ROWS = 300
# For each column: how the training file writes a value, and other spellings with one meaning.
SPELLINGS = {
    "weight": [lambda v: f"{v:.3f}".replace(".", ","), lambda v: f"{v:.3f}", float],
    "seen": [
        lambda v: v.isoformat() + "+09:00",
        lambda v: v.isoformat(),
        lambda v: f"{v:%Y%m%d-%H%M%S}",
        lambda v: (v - pd.Timedelta(hours=9)).isoformat() + "Z",
    ],
    "share": [lambda v: f"{v}%", lambda v: f"{v} %", int],
    "born": [lambda v: f"{v:%F}", lambda v: f"{v:%d %b %Y}", lambda v: v.value // 10**6],
    "price": [lambda v: f"${v:,}", lambda v: f"USD {v}", lambda v: f"${v / 1000}k", int],
}
UNCERTAIN = {"price": "¥1,200", "share": 0.45, "born": "03/04/1961", "weight": "2 kg"}


def values(seed=0):
    choose = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "weight": choose.integers(2, 80, ROWS) / 8,
            "seen": pd.Timestamp("2021") + pd.to_timedelta(choose.integers(0, 9000, ROWS), "h"),
            "share": choose.integers(3, 99, ROWS),
            "born": pd.Timestamp("1950") + pd.to_timedelta(choose.integers(0, 7000, ROWS), "D"),
            "price": choose.integers(10, 500, ROWS) * 10,
        }
    )


def spelled(rows, pick=lambda spellings: spellings[0]):
    return pd.DataFrame({n: list(map(pick(each), rows[n])) for n, each in SPELLINGS.items()})


@pytest.fixture(scope="module")
def ways(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("ways"), values()
    y = rows.eval("9 * weight + share + price / 50") + 3 * rows.seen.dt.hour + rows.born.dt.year
    spelled(rows).assign(y=y.round(1)).to_csv(folder / "t.csv", sep=";", index=False)
    problem = Problem(data=folder / "t.csv", target="y", models="linear", split="random")
    model = run_process(problem).model
    assert {spec.name for spec in model.columns} == set(SPELLINGS)
    server = Answering(LoadedModel(model), None)
    plain = mlflow.pyfunc.load_model(str(save_pyfunc(model, folder / "model")))

    def predict(rows):
        rows.to_csv(folder / "new.csv", index=False)
        predict_file(model, "uri", folder / "new.csv", folder / "out.csv", ReadOptions())
        return pd.read_csv(folder / "out.csv")["prediction"]

    def serve(data, kind):
        answer = asyncio.run(server.answer(read_body(data.encode(), kind), reasons=0))
        return [row["prediction"] for row in answer["predictions"]]

    return [
        predict,
        lambda rows: serve(rows.to_csv(index=False), "text/csv"),
        lambda rows: serve(json.dumps({"inputs": rows.to_dict("list")}), "application/json"),
        lambda rows: plain.predict(rows)["prediction"],
    ]


@pytest.mark.parametrize("seed", range(12))
def test_any_spelling_gets_the_prediction_of_the_training_spelling(ways, seed):
    choose = random.Random(seed)
    rows = values(seed + 1)[: choose.choice([1, 1, 40])]
    expected, respelled = ways[-1](spelled(rows)), spelled(rows, choose.choice)
    for way in ways:
        np.testing.assert_allclose(way(respelled), expected, rtol=1e-12)


@pytest.mark.parametrize("name", UNCERTAIN)
def test_an_uncertain_cell_is_refused_by_its_column(ways, name):
    row = spelled(values()[:1]).assign(**{name: UNCERTAIN[name]})
    for way in ways:
        with pytest.raises((InputError, ValueError), match=f"Column '{name}'"):
            way(row)
