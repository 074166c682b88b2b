import io
import shutil
import subprocess
import venv
from importlib import metadata
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import pytest
from packaging.requirements import Requirement

from foldwise import Problem
from foldwise.core.errors import InputError
from foldwise.flows import modelling_flow
from foldwise.tracking.models import load_model, model_folder
from foldwise.tracking.registry import champion_of
from foldwise.tracking.store import open_store
from foldwise.tracking.workspace import Workspace
from processes import snapshot
from support import mixed_table

PREDICT = """
import sys, mlflow.pyfunc, pandas as pd
print(mlflow.pyfunc.load_model(sys.argv[1]).predict(pd.read_csv(sys.argv[2])).to_csv(index=False))
try:
    import foldwise.steps.problem.problem
except ImportError:
    pass
else:
    sys.exit("foldwise is installed")
"""


def environment_from(requirements, folder):
    """A virtual environment that holds these packages and their dependencies, and no other.

    They are linked from this one, which needs no network.
    """
    venv.create(folder, symlinks=True)
    [site] = folder.glob("lib/*/site-packages")
    waiting, done = [Requirement(line) for line in requirements], set()
    while waiting:
        wanted = waiting.pop()
        package = metadata.distribution(wanted.name)
        assert wanted.specifier.contains(package.version, prereleases=True)
        if (key := (package.name, frozenset(wanted.extras))) in done:
            continue
        done.add(key)
        for top in {file.parts[0] for file in package.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(package.locate_file(top))
        for need in map(Requirement, package.requires or []):
            extras = ["", *wanted.extras]
            if not need.marker or any(need.marker.evaluate({"extra": e}) for e in extras):
                waiting.append(need)
    return folder / "bin" / "python"


def test_a_model_predicts_in_an_environment_of_its_own_requirements(trained, tmp_path):
    workspace = Workspace(tmp_path / "workspace")
    problem = Problem(data=trained.data, target="y", models="lightgbm", workspace=workspace.root)
    uri = modelling_flow(problem).model_uri
    with model_folder(workspace, uri) as (folder, _):
        alone = shutil.copytree(folder, tmp_path / "model")
    requirements = (alone / "requirements.txt").read_text().split()
    assert all("==" in line and "foldwise" not in line for line in requirements)
    assert not list(alone.rglob("*.p*kl*"))
    python = environment_from(requirements, tmp_path / "fresh")
    done = subprocess.run(
        [python, "-I", "-c", PREDICT, alone, trained.data],
        capture_output=True,
        text=True,
        cwd=alone,
    )
    assert done.returncode == 0, done.stderr
    expected = load_model(workspace, uri)[0].predict(pd.read_csv(trained.data))
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(done.stdout)), expected)


def test_every_kind_of_reference_gives_the_model(trained_copy):
    workspace, result = Workspace(trained_copy.workspace), trained_copy.result
    rows = mixed_table(20, seed=3)
    model, uri = load_model(workspace, "mixed")
    assert uri == result.model_uri
    with model_folder(workspace, uri) as (folder, _):
        references = [uri, "models:/mixed@champion", "models:/mixed/1", str(folder)]
    for reference in [*references, f"runs:/{result.run_id}/model"]:
        found = load_model(workspace, reference)[0]
        pd.testing.assert_frame_equal(found.predict(rows), model.predict(rows))


@pytest.mark.parametrize(
    ("reference", "says"),
    [
        ("mixd", "Did you mean 'mixed'"),
        ("models:/mixed/7", "cannot be loaded"),
        ("models:/mixed@absent", "cannot be loaded"),
        ("models:/m-00000000000000000000000000000000", "cannot be loaded"),
        ("no/folder", "holds no foldwise model"),
    ],
)
def test_a_wrong_reference_is_explained(trained_copy, reference, says):
    with pytest.raises(InputError, match=says):
        load_model(Workspace(trained_copy.workspace), reference)


def test_looking_in_an_empty_folder_creates_nothing(tmp_path):
    with pytest.raises(InputError, match="holds no runs"):
        load_model(Workspace(tmp_path), "mixed")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("moved", [False, True])
def test_a_moved_or_copied_workspace_works_and_leaves_the_old_place(moved, trained_copy, tmp_path):
    old, new = trained_copy.workspace, tmp_path / "new place"
    with open_store(Workspace(old)):
        pass
    shutil.move(old, new) if moved else shutil.copytree(old, new, symlinks=True)
    before = snapshot(old)
    problem = Problem(data=trained_copy.data, target="y", models="logistic", workspace=new)
    result = modelling_flow(problem)
    assert result.promotion.rows == result.rows.test
    with open_store(Workspace(new)) as store:
        version = champion_of(store, "mixed")
        assert "validation.json" in [f.path for f in store.client.list_artifacts(version.run_id)]
        place = store.client.get_model_version_download_uri("mixed", "1")
        assert place.startswith(new.as_uri())
    assert Path(result.report).is_relative_to(new)
    assert (old.exists(), snapshot(old)) == (not moved, before)


def test_plain_mlflow_takes_a_file_whose_header_was_tidied(shared_prefect, tmp_path):
    data = tmp_path / "padded.csv"
    mixed_table(200).rename(columns={"size": " size "}).to_csv(data, index=False)
    uri = modelling_flow(
        Problem(data=data, target="y", models="logistic", workspace=tmp_path)
    ).model_uri
    with model_folder(Workspace(tmp_path), uri) as (folder, _):
        plain = mlflow.pyfunc.load_model(folder)
    outputs = [(column.name, column.type.name) for column in plain.metadata.get_output_schema()]
    probabilities = [("probability_no", "double"), ("probability_yes", "double")]
    assert outputs == [("prediction", "string"), *probabilities]
    expected = plain.get_raw_model().predict(mixed_table(200))
    for rows in (pd.read_csv(data), mixed_table(200)):
        pd.testing.assert_frame_equal(plain.predict(rows), expected)
