"""An installed foldwise loads a logged model with its own code, so it must open every format.

Before the first release of a new format, write its fixture:

    python tests/tracking/test_stored_formats.py

The fixture of a released format is never written again.
"""

import json
import platform
import shutil
import tarfile
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from foldwise import InputError, Problem
from foldwise.cli.entry import outcome_of
from foldwise.families.forecasting import FORECASTING_FAMILIES
from foldwise.flows import modelling_flow
from foldwise.process import run_process
from foldwise.runtime.storage import FORMAT_VERSION, MANIFEST, SKOPS, save_model
from foldwise.tracking.experiments import mark_as_machine_learning
from foldwise.tracking.models import load_model, model_folder
from foldwise.tracking.pyfunc import STORED
from foldwise.tracking.store import open_store
from foldwise.tracking.workspace import Workspace

FIXTURES = Path(__file__).parents[1] / "fixtures"
# One family for each kind of stored predictor, and the target that it learns.
FAMILIES = {
    "ridge": "amount",
    "logistic": "band",
    "lightgbm": "high",
    "forest": "high",
    "kernel": "amount",
    "network": "high",
}
LATER_FAMILIES = {"spline": "amount", "process": "high", "lightgbm_generated": "amount"}


def fixture_of(version, kind="models"):
    return FIXTURES / f"{kind}_format_{version}.tar.xz"


def unpacked(version, folder, kind="models"):
    with tarfile.open(fixture_of(version, kind)) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_model_predicts_as_it_did(version, tmp_path):
    folder = unpacked(version, tmp_path)
    later = [*LATER_FAMILIES, "blend", "text", "forecast"] if version > 1 else []
    for name in [*FAMILIES, *later]:
        # Outside a workspace's own store, only the trusted types load.
        model, _ = load_model(Workspace(tmp_path), str(folder / name))
        rows = pd.read_csv((folder / name if later else folder) / "rows.csv")
        expected = pd.read_csv(folder / name / "expected.csv")
        pd.testing.assert_frame_equal(model.predict(rows), expected, check_dtype=False, atol=1e-4)


@pytest.fixture
def released(tmp_path):
    """A workspace that release 0.1.0 made, with what its `runs` and `predict` printed.

    Version 1, the champion, is a default blend, and version 2 a refitted support vector machine.
    The table has numbers, a category, a date and text.
    """
    return unpacked(1, tmp_path, "workspace")


def test_a_released_workspace_lists_and_predicts_as_it_did(released):
    here, data = ["--workspace", str(released)], released / "customers.csv"
    expected = pd.read_csv(released / "expected.csv")
    output = released / "today.csv"
    assert outcome_of(["predict", "customers", str(data), "--output", str(output), *here]).data
    pd.testing.assert_frame_equal(pd.read_csv(output), expected, atol=1e-6)

    then = json.loads((released / "runs.json").read_text())["runs"]
    now = outcome_of(["runs", *here]).data["runs"]
    for old, new in zip(then, now, strict=True):
        assert datetime.fromisoformat(old.pop("started")) == datetime.fromisoformat(new["started"])
        assert old == {key: new[key] for key in old}

    with model_folder(Workspace(released), "customers") as (folder, _):
        plain = mlflow.pyfunc.load_model(folder).predict(pd.read_csv(data))
    pd.testing.assert_frame_equal(plain, expected[plain.columns], atol=1e-6)
    assert outcome_of(["promote", "customers", "2", *here]).data["previous_version"] == 1


def test_a_released_experiment_is_marked_as_machine_learning(released):
    with open_store(Workspace(released)) as store:
        mark_as_machine_learning(store)
        tags = store.client.get_experiment_by_name("customers").tags
    assert tags["mlflow.experimentKind"] == "custom_model_development"


def test_a_new_run_is_compared_with_a_released_champion(released, shared_prefect):
    data = released / "customers.csv"
    result = modelling_flow(Problem(data=data, target="left", models="svm", workspace=released))
    champion = json.loads((released / "runs.json").read_text())["runs"][-1]
    assert (result.promotion.version, result.promotion.rows) == (3, result.rows.test)
    assert result.split["reason"].startswith("The split is the champion's")
    assert result.promotion.champion_score == pytest.approx(champion["scores"]["test"])


def test_a_newer_or_damaged_model_is_refused_clearly(tmp_path):
    folder = unpacked(FORMAT_VERSION, tmp_path) / "ridge"
    manifest = folder / STORED / MANIFEST
    newer = json.dumps(json.loads(manifest.read_text()) | {"format": FORMAT_VERSION + 1})
    for text, says in [(newer, "Upgrade foldwise"), (newer[:100], "damaged")]:
        manifest.write_text(text)
        with pytest.raises(InputError, match=says):
            load_model(Workspace(tmp_path), str(folder))


def with_parts(folder, **parts):
    """The stored ridge model with other fitted parts, all of which its manifest vouches for."""
    stored = unpacked(1, folder) / "ridge" / STORED
    fitted = skops.io.load(stored / SKOPS, skops.io.get_untrusted_types(file=stored / SKOPS))
    skops.io.dump(fitted | parts, stored / SKOPS)
    manifest = json.loads((stored / MANIFEST).read_text())
    manifest["trusted"] = skops.io.get_untrusted_types(file=stored / SKOPS)
    (stored / MANIFEST).write_text(json.dumps(manifest))
    return str(folder / "ridge")


@pytest.mark.parametrize("part", [shutil.which, Fraction(1, 2), save_model])
def test_a_model_cannot_vouch_for_its_own_types(part, tmp_path, monkeypatch):
    reference = with_parts(tmp_path, metric=part)
    with pytest.raises(InputError, match="types that foldwise does not trust"):
        load_model(Workspace(tmp_path), reference)
    monkeypatch.setenv("FOLDWISE_TRUST_MODELS", "1")
    assert load_model(Workspace(tmp_path), reference)[0].task == "regression"


@pytest.mark.parametrize("named", [["pathlib", "Path"], ["foldwise.runtime.storage", "Path"]])
def test_a_manifest_cannot_name_another_class(named, tmp_path):
    manifest = Path(with_parts(tmp_path), STORED, MANIFEST)
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"class": named}))
    with pytest.raises(InputError, match="does not trust"):
        load_model(Workspace(tmp_path), str(tmp_path / "ridge"))


def test_a_pickle_loads_only_from_the_workspace_s_own_store(tmp_path):
    workspace = Workspace(tmp_path)
    model, _ = load_model(workspace, with_parts(tmp_path))
    model.metric = Fraction(1, 2)
    for folder in (workspace.artifacts / "model", tmp_path / "received"):
        save_model(model, folder / STORED)
    assert load_model(workspace, str(workspace.artifacts / "model"))[0].metric == 0.5
    with pytest.raises(InputError, match="is a pickle"):
        load_model(workspace, str(tmp_path / "received"))


def test_code_of_another_python_is_refused_and_its_other_pickles_load(tmp_path):
    workspace = Workspace(tmp_path)
    model, _ = load_model(workspace, with_parts(tmp_path))

    def stored_and_loaded(part, python):
        folder, model.metric = workspace.artifacts / "model", part
        save_model(model, folder / STORED)
        card = mlflow.models.Model().add_flavor("python_function", python_version=python)
        card.save(folder / "MLmodel")
        return load_model(workspace, str(folder))[0].metric

    assert stored_and_loaded(Fraction(1, 2), "3.11.7") == 0.5
    assert stored_and_loaded(lambda: 3, platform.python_version())() == 3
    with pytest.raises(InputError, match=r"only on Python 3\.11"):
        stored_and_loaded(lambda: 3, "3.11.7")


def test_an_estimator_gets_the_parameters_that_its_scikit_learn_lacked(tmp_path):
    """As scikit-learn 1.10 reads `alpha` of a model that 1.9 fitted."""
    pipeline = make_pipeline(LogisticRegression(alpha=3))
    del pipeline[0].fit_intercept
    loaded = load_model(Workspace(tmp_path), with_parts(tmp_path, metric=pipeline))[0].metric
    assert (loaded[0].fit_intercept, loaded[0].alpha) == (True, 3)


def sales(days=120):
    """Two daily series with a weekly season, and a price that is known ahead."""
    random = np.random.default_rng(0)
    steps, price = np.tile(np.arange(days), 2), random.choice([1.0, 2.0], size=2 * days)
    y = 40 + 10 * np.sin(steps * 2 * np.pi / 7) - 5 * price + random.normal(size=2 * days)
    day = (pd.Timestamp("2024-01-01") + pd.to_timedelta(steps, "D")).strftime("%Y-%m-%d")
    table = {"shop": np.repeat(["north", "南"], days), "day": day, "price": price, "y": y.round(1)}
    return pd.DataFrame(table)


FORECAST = {"time": "day", "horizon": 3, "series": "shop", "known_ahead": "price", "folds": 2}


@pytest.mark.parametrize("family", FORECASTING_FAMILIES)
def test_a_forecast_needs_no_pickle(family, tmp_path):
    table = sales()
    model = run_process(Problem(data=table[:-3], target="y", models=family, **FORECAST)).shipped
    save_model(model, tmp_path / STORED)
    rows = table.assign(y=table["y"].where(table["day"] < table["day"].iloc[-3]))
    loaded, _ = load_model(Workspace(tmp_path), str(tmp_path))
    pd.testing.assert_frame_equal(loaded.predict(rows), model.predict(rows))


def write_fixture(folder):
    random, count = np.random.default_rng(0), 150
    days = pd.to_timedelta(random.integers(900, size=count), "D")
    rows = pd.DataFrame(
        {
            "size": random.normal(size=count).round(2),
            "colour": random.choice(["red", "green", "青", None], size=count),
            "member": random.choice(["yes", "no"], size=count),
            "day": pd.Timestamp("2020-01-01") + days,
        }
    )
    amount = (3 * rows["size"] + (rows["member"] == "yes") + random.normal(size=count)).round(2)
    band = np.array(["low", "mid", "top"])[np.digitize(amount, [-1, 2])]
    targets = {"amount": amount, "high": np.where(amount > 1, "y", "n"), "band": band}
    words = ["the", "parcel", "came", "late", "early", "box", "and", "was", "very", "quite", "good"]
    reviews = [
        " ".join([*random.choice(words, size=8), "pleased" if each > 1 else "refund"])
        for each in amount
    ]
    history = sales()
    ahead = history["day"] >= history["day"].iloc[-3]

    def store(name, table, new_rows, **options):
        model = run_process(Problem(data=table, target="y", **{"folds": 2} | options)).shipped
        save_model(model, folder / name / STORED)
        new_rows.to_csv(folder / name / "rows.csv", index=False)
        loaded, _ = load_model(Workspace(folder), str(folder / name))
        expected = model.predict(new_rows := pd.read_csv(folder / name / "rows.csv"))
        pd.testing.assert_frame_equal(loaded.predict(new_rows), expected)
        expected.to_csv(folder / name / "expected.csv", index=False)

    for family, target in (FAMILIES | LATER_FAMILIES).items():
        store(family, rows.assign(y=targets[target]), rows[:20], models=family)
    store("blend", rows.assign(y=amount), rows[:20], derive="square = size * size")
    rows = rows.assign(review=reviews)
    store("text", rows.assign(y=targets["high"]), rows[:20], models="logistic_text,lightgbm")
    store("forecast", history[~ahead], history[ahead].assign(y=np.nan), **FORECAST)
    shutil.make_archive(str(fixture_of(FORMAT_VERSION)).removesuffix(".tar.xz"), "xztar", folder)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        write_fixture(Path(scratch))
