import pandas as pd
import pytest

from foldwise import InputError, Problem
from foldwise.flows.scoring import scoring_flow
from foldwise.tracking.store import open_store
from foldwise.tracking.workspace import Workspace
from support import mixed_table


def problem_for(trained, **job):
    return Problem(data=trained.data, target="y", workspace=trained.workspace, predict=job or None)


def scoring_runs(trained):
    with open_store(Workspace(trained.workspace)) as store:
        experiment = store.client.get_experiment_by_name(trained.name)
        runs = store.client.search_runs([experiment.experiment_id])
    return [run for run in runs if run.info.run_name.startswith("score ")]


def test_counts_drift_and_scores_are_logged(trained_copy, tmp_path):
    new = mixed_table(300, seed=3)
    new.assign(age=new["age"] * 1.5).to_csv(tmp_path / "new.csv", index=False)
    job = {"data": tmp_path / "new.csv", "output": tmp_path / "out.csv"}
    predicted = scoring_flow(problem_for(trained_copy, **job))
    (run,) = scoring_runs(trained_copy)
    metrics = run.data.metrics
    assert len(pd.read_csv(tmp_path / "out.csv")["prediction"]) == metrics["rows"] == 300
    assert (metrics["drifted_columns"], run.data.tags["drifted"]) == (1, "age")
    assert metrics["drift_age"] > 2 * metrics["drift_size"]
    assert metrics["new_log_loss"] == pytest.approx(predicted.scores["log_loss"])
    assert run.data.params["model_uri"] == trained_copy.result.model_uri


def test_the_training_file_is_never_the_output_and_the_failure_is_recorded(trained_copy, tmp_path):
    mixed_table(30).to_csv(tmp_path / "new.csv", index=False)
    before = trained_copy.data.read_bytes()
    with pytest.raises(InputError):
        scoring_flow(problem_for(trained_copy, data=tmp_path / "new.csv", output=trained_copy.data))
    assert trained_copy.data.read_bytes() == before
    assert [run.info.status for run in scoring_runs(trained_copy)] == ["FAILED"]


def test_a_gross_change_fails_and_keeps_the_last_output_until_it_is_accepted(
    trained_copy, tmp_path
):
    new, output = mixed_table(300, seed=3), tmp_path / "out.csv"
    problem = problem_for(trained_copy, data=tmp_path / "new.csv", output=output)
    output.write_text("the last good output")
    for rows, cause in (
        (new[:0], "no rows"),
        (new.assign(age=new["age"] * 100), "'age'.*times larger"),
    ):
        rows.to_csv(tmp_path / "new.csv", index=False)
        with pytest.raises(InputError, match=cause):
            scoring_flow(problem)
    assert output.read_text() == "the last good output"
    failed = scoring_runs(trained_copy)[0]
    assert (failed.info.status, failed.data.tags["drifted"]) == ("FAILED", "age")
    scoring_flow(problem.model_copy(update={"accept_change": ("age",)}))
    assert len(pd.read_csv(output)) == 300


def test_a_problem_without_rows_to_score_is_refused(trained_copy):
    with pytest.raises(InputError, match=r"\[predict\]"):
        scoring_flow(problem_for(trained_copy))
