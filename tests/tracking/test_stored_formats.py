"""An installed foldwise loads a logged model with its own code, so it must open every format.

Before the first release of a new format, run this file as a script to add its fixture. The fixture
of a released format is never written again.
"""

import json
import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pytest

from foldwise import InputError, Problem
from foldwise.process import run_process
from foldwise.runtime.storage import FORMAT_VERSION, MANIFEST, save_model
from foldwise.tracking.models import load_model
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


def fixture_of(version):
    return FIXTURES / f"models_format_{version}.tar.xz"


def unpacked(version, folder):
    with tarfile.open(fixture_of(version)) as archive:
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


def test_a_newer_or_damaged_model_is_refused_clearly(tmp_path):
    folder = unpacked(FORMAT_VERSION, tmp_path) / "ridge"
    manifest = folder / STORED / MANIFEST
    newer = json.dumps(json.loads(manifest.read_text()) | {"format": FORMAT_VERSION + 1})
    for text, says in [(newer, "Upgrade foldwise"), (newer[:100], "damaged")]:
        manifest.write_text(text)
        with pytest.raises(InputError, match=says):
            load_model(Workspace(tmp_path), str(folder))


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
