import pytest

from foldwise import InputError, Problem
from foldwise.steps.data.loading import load_dataset
from support import ROOT, mixed_table


def test_a_problem_survives_its_own_file(tmp_path):
    problem = Problem(
        data=tmp_path / "a.csv",
        target="価格",
        name="a",
        drop="id",
        models="ridge, forest",
        require=["rmse<=3"],
        constraints={"age": {"min": 0, "not_null": True}},
        encoding="cp932",
    )
    (tmp_path / "problem.toml").write_text(problem.to_toml(), encoding="utf-8")
    assert Problem.from_file(tmp_path / "problem.toml") == problem


def test_paths_are_relative_to_the_file_and_options_override_it():
    problem = Problem.from_file(ROOT / "data" / "titanic.toml", seed=3)
    assert (problem.data, problem.seed) == (ROOT / "data" / "titanic.csv", 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "y", "fold": 3}, "Did you mean 'folds'"),
        ({}, "--target"),
        ({"target": "y", "folds": 1}, "'folds' cannot be 1"),
        ({"target": "y", "cost_fp": 1}, "cost_fn"),
        ({"target": "y", "name": "a/b"}, "a_b"),
        ({"target": "y", "constraints": {"a": {"least": 0}}}, "constraints.a.least"),
    ],
)
def test_bad_options_name_the_cause_and_the_fix(options, message):
    with pytest.raises(InputError, match=message):
        Problem(data="a.csv", **options)


def test_a_newer_problem_file_is_refused(tmp_path):
    (tmp_path / "p.toml").write_text('format = 99\ndata = "a.csv"\ntarget = "y"')
    with pytest.raises(InputError, match="Upgrade"):
        Problem.from_file(tmp_path / "p.toml")


def test_a_name_is_found_without_the_single_quotes_of_its_header():
    table = mixed_table(60).rename(columns=lambda name: f"'{name}'")
    assert load_dataset(Problem(data=table, target="y")).training.target.name == "'y'"
