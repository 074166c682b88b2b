import json
import subprocess
import sys

import pytest

from foldwise.cli.entry import outcome_of
from support import ROOT, TITANIC, foldwise, mixed_table


def test_the_demo_shows_the_steps_then_one_screen_and_no_noise(empty_workspace, tmp_path):
    done = foldwise("run", TITANIC, "--target", "survived", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    steps = [line[0] for line in done.stderr.splitlines() if not line.startswith(" ")]
    assert steps == list("1234567")
    assert "PassengerId (identifier)" in done.stderr
    assert "Verdict: GO" in done.stdout
    assert len(done.stdout.splitlines()) < 32


def test_a_problem_file_with_an_overriding_option_prints_json_and_exits_3(empty_workspace):
    options = ["--require", "rmse<=0.1", "--models", "ridge", "--fail-on-no-go", "--json"]
    done = foldwise("run", ROOT / "data" / "boston.toml", *options, "--workspace", empty_workspace)
    result = json.loads(done.stdout)
    assert (done.returncode, result["verdict"], result["promoted"]) == (3, "no-go", False)
    assert (result["task"], result["metric"], result["model"]) == ("regression", "rmse", "ridge")
    assert result["rows"]["train"] + result["rows"]["test"] == result["rows"]["read"] == 506
    assert result["scores"]["test_low"] < result["scores"]["test"] < result["scores"]["rule"]
    assert "B" in result["excluded"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.csv", "--target", "y"], "absent.csv"),
        (["rows.csv", "--target", "colur"], "Did you mean 'colour'"),
        (["rows.csv", "--target", "y", "--where", "y == yes"], "one"),
        (["rows.csv", "--target", "y", "--where", "size > 2"], "Too few rows"),
        (["rows.csv", "--target", "y", "--metric", "rmse"], "does not apply"),
        (["rows.csv", "--target", "y", "--budget", "1"], "too small"),
        (["rows.csv", "--target", "y", "--flods", "3"], "--flods"),
    ],
)
def test_bad_input_is_refused_and_leaves_nothing(
    arguments, message, shared_prefect, tmp_path, monkeypatch
):
    mixed_table(100).to_csv(tmp_path / "rows.csv", index=False)
    monkeypatch.chdir(tmp_path)
    outcome = outcome_of(["run", *arguments])
    assert outcome.status == 2 and message in " ".join(outcome.data.values())
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]


def test_nor_does_the_private_server_leave_anything(bare_environment, tmp_path):
    mixed_table(100).to_csv(tmp_path / "rows.csv", index=False)
    done = foldwise("run", "rows.csv", "--target", "colur", cwd=tmp_path, env=bare_environment)
    assert done.returncode == 2
    assert "hint:" in done.stderr and "Traceback" not in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]


def test_help_imports_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "foldwise", "run", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--target" in done.stdout
    assert not [name for name in ("numpy", "pydantic", "mlflow") if name in done.stderr]
