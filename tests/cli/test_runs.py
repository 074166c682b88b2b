import json

import pytest

from foldwise import InputError, Problem
from foldwise.cli.entry import outcome_of
from foldwise.flows import modelling_flow
from support import foldwise, mixed_table


def runs(workspace, *arguments):
    return outcome_of(["runs", *arguments, "--workspace", str(workspace)])


def test_runs_marks_the_champion_and_the_scores_that_do_not_compare(trained_copy, monkeypatch):
    workspace, name, first = trained_copy.workspace, trained_copy.name, trained_copy.result

    def run(data, **options):
        problem = Problem(data=data, target="y", name=name, workspace=workspace, **options)
        return modelling_flow(problem.model_copy(update={"models": ("logistic",)}))

    same = run(trained_copy.data, require="roc_auc>=0.9999")
    other = run(mixed_table(200, seed=1, signal=0.1), metric="accuracy", require="roc_auc>=0.99")
    with pytest.raises(InputError):
        run(trained_copy.data, constraints={"age": {"max": 20}})

    outcome = runs(workspace, name)
    failed, *scored = json.loads(json.dumps(outcome.data["runs"], allow_nan=False))
    assert [each["run_id"] for each in scored] == [other.run_id, same.run_id, first.run_id]
    assert [each["scores"]["test"] for each in scored] == [
        r.scores.test for r in (other, same, first)
    ]
    assert [each["champion"] for each in scored] == [False, False, True]
    assert [each["differs_in"] for each in scored] == [["metric", "data", "hold-out"], [], []]
    assert (failed["status"], failed["comparable"]) == ("FAILED", None)
    lines = {line.split()[0]: line for line in outcome.text.splitlines()}
    assert lines[first.run_id[:8]].endswith("1 champion")
    assert f"{first.scores.cv:.4f}" in lines[first.run_id[:8]]
    assert lines[same.run_id[:8]].endswith("require=roc_auc>=0.9999")
    assert [each["holdout_looks"] for each in scored] == [1, 2, 2]
    assert lines[other.run_id[:8]].endswith("[1]")
    assert "not comparable with the champion's: different metric, data and hold-out" in lines["[1]"]
    assert "age" in lines[f"{failed['run_id'][:8]}:"]

    monkeypatch.setattr("foldwise.cli.runs.NEWEST", 1)
    brief = runs(workspace).data
    assert [each["run_id"] for each in brief["runs"]] == [failed["run_id"], first.run_id]
    assert brief["not_shown"] == 2


def test_an_unknown_name_gets_the_nearest(trained_copy):
    outcome = runs(trained_copy.workspace, "mixd")
    assert outcome.status == 2
    assert "Did you mean 'mixed'?" in outcome.data["hint"]


def test_an_empty_folder_has_no_runs_and_stays_empty(tmp_path):
    done = foldwise("runs", "--json", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["runs"]) == (0, [])
    assert list(tmp_path.iterdir()) == []
