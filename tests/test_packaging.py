"""The package as users install it, away from the checkout."""

import json
import os
import shutil
import site
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from support import ROOT, TITANIC

FOLDERS = {"src/foldwise": "", "flows": "flows", "tasks": "tasks", "data": "data"}


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the source as it is now."""
    folder = tmp_path_factory.mktemp("source")
    for name in ("src", "flows", "tasks", "data"):
        ignored = shutil.ignore_patterns("__pycache__", "*.egg-info")
        shutil.copytree(ROOT / name, folder / name, symlinks=True, ignore=ignored)
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "-m", "source"]):
        run(*git, *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", folder, repository)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_source_file_and_no_other(repository, wheel):
    source = {
        Path("foldwise", inside, path.relative_to(repository / folder)).as_posix()
        for folder, inside in FOLDERS.items()
        for path in (repository / folder).rglob("*")
        if path.is_file()
    }
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == source


def test_a_copy_installed_from_git_runs_the_main_job(repository, empty_workspace, tmp_path):
    installed = tmp_path / "installed"
    package = f"git+{repository.as_uri()}"
    options = ["--no-deps", "--no-index", "--no-build-isolation", "--target", installed]
    run(sys.executable, "-m", "pip", "install", *options, package)
    before = set(installed.rglob("*"))
    # A bare environment sees the libraries by path, and so not the editable install among them.
    run(sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare")
    paths = os.pathsep.join([str(installed), *site.getsitepackages()])
    job = ["run", TITANIC, "--target", "Survived", "--models", "logistic", "--json"]
    python = tmp_path / "bare" / "bin" / "python"
    printed = run(
        python, "-m", "foldwise", *job, cwd=tmp_path, env=os.environ | {"PYTHONPATH": paths}
    )
    assert json.loads(printed)["verdict"] == "go"
    assert set(installed.rglob("*")) == before
