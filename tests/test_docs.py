"""The manual's examples run, its lists are whole, and it builds as a site."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields

import pytest

import foldwise
from foldwise.cli.entry import COMMANDS, build_parser
from foldwise.reading import ReadOptions
from foldwise.result import RunResult
from support import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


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


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("commands", [*COMMANDS, *(field.name for field in fields(RunResult))]),
        ("problem-file", foldwise.Problem.model_fields.keys() - ReadOptions.model_fields),
        ("reading", ReadOptions.model_fields),
    ],
    ids=["commands", "problem-file", "reading"],
)
def test_a_page_lists_every_name(page, names):
    listed = re.findall(r"`\[?(\w+)", (ROOT / "docs" / f"{page}.md").read_text("utf-8"))
    assert not set(names) - set(listed)


@pytest.mark.parametrize("command", COMMANDS)
def test_every_argument_has_help(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "1000")
    with pytest.raises(SystemExit):
        build_parser(command).parse_args([command, "--help"])
    # A long argument has its help on the next line.
    entries = re.findall(r"^  \S.*(?:\n   +.*)?", capsys.readouterr().out, re.M)
    assert entries
    assert not [entry for entry in entries if "  " not in entry.strip()]


def test_the_site_builds_with_the_api_and_loads_nothing_from_elsewhere(tmp_path):
    shutil.copytree(ROOT / "docs", tmp_path / "docs")
    shutil.copy(ROOT / "mkdocs.yml", tmp_path)
    (tmp_path / "src").symlink_to(ROOT / "src")
    command = [sys.executable, "-m", "zensical", "build"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, re.sub(r"\x1b\[[\d;]*m", "", done.stdout + done.stderr)
    site = tmp_path / "site"
    api = (site / "api.html").read_text("utf-8")
    assert not [name for name in foldwise.__all__ if f'id="foldwise.{name}"' not in api]
    elsewhere = r"""(?:<link[^>]*href=|src=|url\(|@import )["']?(?:https?:)?//[^"')]*"""
    for file in [*site.rglob("*.html"), *site.rglob("*.css")]:
        assert not re.findall(elsewhere, file.read_text("utf-8")), file


def test_the_index_and_the_menu_name_every_page():
    pages = {str(page.relative_to(ROOT / "docs")) for page in (ROOT / "docs").rglob("*.md")}
    for listing in (ROOT / "docs" / "index.md", ROOT / "mkdocs.yml"):
        assert {"index.md", *re.findall(r"[\w/-]+\.md", listing.read_text("utf-8"))} == pages
