"""The Python examples of each page run, in order, in a folder that holds a copy of data/."""

import re
import runpy
import shlex
import shutil

import pytest

from foldwise.cli.entry import build_parser
from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples_run(page, shared_prefect, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    script = tmp_path / "example.py"
    script.write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    runpy.run_path(str(script), run_name="__main__")
    printed = capsys.readouterr().out
    for promised in re.findall(r"# prints (.+)", script.read_text("utf-8")):
        assert promised in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_parse_and_links_resolve(page):
    for block in blocks(page, "sh"):
        for line in re.findall(r"^foldwise .*", block.replace("\\\n", " "), re.M):
            arguments = shlex.split(line, comments=True)[1:]
            assert build_parser(arguments[0]).parse_args(arguments).command == arguments[0]
    for link in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text("utf-8")):
        assert (page.parent / link).exists(), link
