"""An installed foldwise loads a logged model with its own code, so it must open every format.

Before the first release of a new format, run this file as a script to add its fixture. The fixture
of a released format is never written again.
"""

import json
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
from foldwise.flows import modelling_flow
from foldwise.process import run_process
from foldwise.runtime.storage import FORMAT_VERSION, MANIFEST, SKOPS, save_model
from foldwise.tracking.models import load_model, model_folder
from foldwise.tracking.pyfunc import STORED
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


def fixture_of(version, kind="models"):
    return FIXTURES / f"{kind}_format_{version}.tar.xz"


def unpacked(version, folder, kind="models"):
    with tarfile.open(fixture_of(version, kind)) as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_a_stored_model_predicts_as_it_did(version, tmp_path):
    folder = unpacked(version, tmp_path)
    rows = pd.read_csv(folder / "rows.csv")
    for family in FAMILIES:
        model, _ = load_model(Workspace(tmp_path), str(folder / family))
        expected = pd.read_csv(folder / family / "expected.csv")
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


def test_an_estimator_gets_the_parameters_that_its_scikit_learn_lacked(tmp_path):
    """As under scikit-learn 1.7, which reads `multi_class` of a model that 1.9 fitted."""
    pipeline = make_pipeline(LogisticRegression(C=3))
    del pipeline[0].fit_intercept
    loaded = load_model(Workspace(tmp_path), with_parts(tmp_path, metric=pipeline))[0].metric
    assert (loaded[0].fit_intercept, loaded[0].C) == (True, 3)


def write_fixture(folder):
    random = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "size": random.normal(size=80).round(2),
            "colour": random.choice(["red", "green", "青", None], size=80),
            "member": random.choice(["yes", "no"], size=80),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=80), "D"),
        }
    )
    amount = (3 * rows["size"] + (rows["member"] == "yes") + random.normal(size=80)).round(2)
    band = np.array(["low", "mid", "top"])[np.digitize(amount, [-1, 2])]
    targets = {"amount": amount, "high": np.where(amount > 1, "y", "n"), "band": band}
    rows[:20].to_csv(folder / "rows.csv", index=False)
    for family, target in FAMILIES.items():
        table = rows.assign(y=targets[target])
        model = run_process(Problem(data=table, target="y", models=family, folds=2)).model
        save_model(model, folder / family / STORED)
        expected = model.predict(pd.read_csv(folder / "rows.csv"))
        expected.to_csv(folder / family / "expected.csv", index=False)
    shutil.make_archive(str(fixture_of(FORMAT_VERSION)).removesuffix(".tar.xz"), "xztar", folder)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        write_fixture(Path(scratch))
