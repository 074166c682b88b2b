"""Every Python example in the manual of release 0.1.0 still runs.

Each file in released_examples/ holds the examples of one page, in order. Never edit them.
"""

import re
import runpy
import shutil

import pytest

from support import ROOT

PAGES = sorted((ROOT / "tests" / "released_examples").glob("*.txt"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_examples_run(page, empty_workspace, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(page), run_name="__main__")
    printed = capsys.readouterr().out
    for promised in re.findall(r"# prints (.+)", page.read_text("utf-8")):
        assert promised in printed
