"""The tutorial and the guides, followed from top to bottom in an empty folder.

Every command of an `sh` block is run. A `text` block shows part of what the block before it
printed. A block after a line that ends in "`NAME`:" is saved under that name.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from foldwise.cli.entry import build_parser, outcome_of
from processes import free_port, started, wait_for
from support import FOLDWISE, ROOT

PAGES = [ROOT / "docs" / "tutorial.md", *sorted((ROOT / "docs" / "guides").glob("*.md"))]
BLOCK = re.compile(r"(?:`([\w.]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.S | re.M)
# A command ends at the first line end that is neither escaped nor inside quotes.
COMMAND = re.compile(r"""(?:\\.|"[^"]*"|'[^']*'|[^\n])+""", re.S)
RUN_ID = r"\b(?=\d*[a-f])[0-9a-f]{8}\b"
NUMBER = r"-?\d+(?:\.\d+)?"
SERVERS = ("serve", "ui", "schedule")


class Reader:
    """Types a page's commands, with this run's ids and ports in place of the page's."""

    def __init__(self, servers):
        self.servers = servers
        self.actual = {}

    def run(self, command):
        """What the command prints. A server is left running."""
        for shown, actual in self.actual.items():
            command = command.replace(shown, actual)
        program, *arguments = shlex.split(command.replace("\\\n", " "), comments=True)
        if program != "foldwise":
            done = subprocess.run(["bash", "-c", command], capture_output=True, text=True)
            assert done.returncode == 0, f"{command}\n{done.stderr}"
            return done.stdout
        if arguments[0] in SERVERS:
            return self.start(arguments)
        # In this process, as importing the libraries takes longer than most commands.
        outcome = outcome_of(arguments)
        assert outcome.status == 0, f"{command}\n{outcome.data}"
        return outcome.text

    def start(self, arguments):
        port, log = free_port(), Path(f"{arguments[0]}.log")
        if usual := build_parser(arguments[0]).parse_args(arguments).port:
            self.actual[f":{usual}/"] = f":{port}/"
            arguments = [*arguments, "--port", port]
        server = self.servers.enter_context(started([*FOLDWISE, *arguments], log))
        wait_for(lambda: "Ctrl-C" in log.read_text() or server.poll() is not None, "a server", 60)
        assert server.poll() is None, log.read_text()
        return log.read_text()

    def compare(self, shown, printed):
        """Each line that is shown was printed. Digits vary with the processor, so any will do."""
        printed = " ".join(printed.split())
        for line in shown.splitlines():
            found = re.search(pattern_of(line), printed)
            assert found, f"{line}\nis not in\n{printed}"
            self.actual.update(zip(re.findall(RUN_ID, line), found.groups(), strict=True))


def pattern_of(line):
    """A regular expression for a line of output, in which "..." stands for anything."""
    parts = re.split(f"({RUN_ID}|{NUMBER}|\\.\\.\\.)", " ".join(line.split()))
    parts[::2] = map(re.escape, parts[::2])
    parts[1::2] = [
        ".*?" if part == "..." else "([0-9a-f]{8})" if re.fullmatch(RUN_ID, part) else NUMBER
        for part in parts[1::2]
    ]
    return "".join(parts)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_command_runs_and_prints_what_is_shown(page, shared_prefect, tmp_path, monkeypatch):
    for folder in ("data", "examples"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    with ExitStack() as servers:
        reader, printed = Reader(servers), ""
        for name, language, body in BLOCK.findall(page.read_text("utf-8")):
            if language == "sh":
                printed = "\n".join(map(reader.run, COMMAND.findall(body)))
                print(body, printed)
            elif language == "text":
                reader.compare(body, printed)
            else:
                Path(name).write_text(body, encoding="utf-8")
