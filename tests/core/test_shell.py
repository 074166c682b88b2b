"""Printed advice, pasted into bash, gives the very words that were meant and runs nothing."""

import random
import re
import subprocess

import pandas as pd
import pytest

from foldwise import InputError, Problem
from foldwise.core.shell import command
from foldwise.steps.data.loading import load_dataset
from foldwise.tracking.registry import promote_command
from foldwise.tracking.workspace import Workspace
from support import mixed_table

HOSTILE = ["region", "it's $(touch ran)", 'a"; touch ran; "', "x' ; touch ran #", "*", "~ $HOME!"]


@pytest.fixture
def pasted(tmp_path):
    """The words that bash makes of a line."""

    def words(line):
        script = f"printf '%s\\0' {line}"
        done = subprocess.run(["bash", "-c", script], cwd=tmp_path, capture_output=True, check=True)
        assert not (tmp_path / "ran").exists() and not done.stderr
        return done.stdout.decode().split("\0")[:-1]

    return words


def test_any_words_survive(pasted):
    letters = random.Random(0)
    words = ["".join(letters.choices("a `'\"$(){};&|<>*?~#!\\\n\t価", k=6)) for _ in range(300)]
    assert pasted(command(*words, "")) == [*words, ""]


@pytest.mark.parametrize("name", HOSTILE)
def test_the_advice_on_totals_leaves_them_out(name, pasted):
    table = mixed_table(100)
    table.insert(0, name, ["north", "south", "Total", "east"] * 25)
    dataset = load_dataset(Problem(data=table, target="y"))
    [advice] = [each.message for each in dataset.findings if each.code == "totals_row"]
    option, where = pasted(re.search(r"--where .*(?=\.$)", advice)[0])
    dataset = load_dataset(Problem(data=table, target="y", where=where))
    assert (option, len(dataset.training.rows) + len(dataset.holdout)) == ("--where", 75)


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hint_names_the_column_whole(name, pasted):
    table = mixed_table(60).assign(**{name: pd.date_range("2020-01-01", periods=60)})
    with pytest.raises(InputError) as raised:
        load_dataset(Problem(data=table, target=name))
    option = re.search(r"--type .*(?=\.$)", raised.value.hint)[0]
    assert pasted(option) == ["--type", f"{name}=category"]


@pytest.mark.parametrize("name", HOSTILE)
def test_the_promote_command_names_the_model_and_the_workspace(name, pasted, tmp_path):
    line = promote_command(Workspace(tmp_path / name), name, 2)
    assert pasted(line) == ["foldwise", "promote", name, "2", "--workspace", str(tmp_path / name)]
