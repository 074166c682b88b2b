import json

import numpy as np
import pytest

from foldwise import Problem
from foldwise.applying.checking import check_problem, check_table
from foldwise.cli.entry import outcome_of
from foldwise.reading import ReadOptions
from support import TITANIC, foldwise, mixed_table


def check(*arguments):
    return outcome_of(["check", *map(str, arguments)])


def test_the_command_describes_every_column_and_writes_nothing(tmp_path, bare_environment):
    done = foldwise(
        "check", TITANIC, "--target", "survived", "--json", cwd=tmp_path, env=bare_environment
    )
    checked = json.loads(done.stdout)
    assert (checked["rows"], checked["task"], checked["positive"]) == (891, "binary", "1")
    assert checked["columns"]["Age"]["missing"] == 177
    assert checked["columns"]["Age"]["mean"] == pytest.approx(29.699118)
    assert checked["columns"]["PassengerId"]["type"] == checked["excluded"]["PassengerId"]
    assert checked == check(TITANIC, "--target", "survived").data
    assert list(tmp_path.iterdir()) == []


def test_reading_decisions_are_shown_without_a_target(tmp_path):
    path = tmp_path / "sales.csv"
    path.write_text("Tag;Preis;Leer\n13.01.2021;1,5;\n02.03.2021;2,25;\n")
    outcome = check(path)
    columns = outcome.data["columns"]
    assert "task" not in outcome.data
    assert (columns["Tag"]["min"][:10], columns["Tag"]["max"][:10]) == ("2021-01-13", "2021-03-02")
    assert columns["Preis"]["mean"] == 1.875
    assert columns["Leer"]["type"] == "empty"
    assert columns["Preis"]["read_as"] in outcome.text
    assert "comma" in columns["Preis"]["read_as"]


def test_a_leak_is_shown_and_can_be_answered(tmp_path):
    table = mixed_table(300)
    table.assign(**{"paid out": table["y"]}).to_csv(path := tmp_path / "t.csv", index=False)
    shown = check(path, "--target", "y")
    assert shown.status == 0
    assert "blocker [leak_copy]" in shown.text
    assert "--drop 'paid out'" in shown.data["findings"][0]["message"]
    assert check(path, "--target", "y", "--drop", "paid out").data["findings"] == []


def test_a_problem_files_constraints_are_enforced_on_the_chosen_rows(tmp_path, capsys):
    mixed_table(300).to_csv(tmp_path / "t.csv", index=False)
    problem = tmp_path / "problem.toml"
    problem.write_text('data = "t.csv"\ntarget = "y"\n[constraints.Age]\nmax = 70\n')
    assert check(problem).status == 2
    assert (
        f"'age' is above 70 in {(mixed_table(300).age > 70).sum()} rows" in capsys.readouterr().err
    )
    assert check(problem, "--where", "age <= 70").status == 0


@pytest.mark.parametrize(
    ("table", "task"),
    [
        (mixed_table(8), "binary"),
        (mixed_table(1), None),
        (mixed_table(100).assign(size=1, age=2, colour="red"), "binary"),
    ],
)
def test_a_table_that_cannot_be_trained_on_is_still_described(table, task):
    checked = check_problem(Problem(data=table, target="y")).to_dict()
    assert (checked["rows"], checked.get("task")) == (len(table), task)
    assert list(checked["columns"]) == list(table)
    assert checked["findings"][-1]["code"] == "cannot_train"


def test_a_mean_that_overflows_is_null():
    table = mixed_table(3).assign(size=[1.7e308, 1.6e308, np.inf])
    with np.errstate(over="ignore"):
        checked = check_table(table, ReadOptions()).to_dict()
    assert json.loads(json.dumps(checked, allow_nan=False))["columns"]["size"]["mean"] is None


def test_an_option_that_needs_a_target_says_so():
    outcome = check(TITANIC, "--group", "Ticket")
    assert (outcome.status, outcome.data["hint"]) == (2, "Add --target COL.")
