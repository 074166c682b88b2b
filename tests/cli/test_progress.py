import io
import logging

import pytest

from foldwise.cli import progress as shown
from foldwise.core.stopwatch import Stopwatch, progress, report_share


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture
def output_on(monkeypatch):
    """What a stage prints that is a quarter done after 20 s, and half done a second later."""

    def output(stream):
        clock = [0]
        monkeypatch.setattr(shown, "monotonic", lambda: clock[0])
        monkeypatch.setattr("sys.stderr", stream)
        monkeypatch.setenv("TERM", "xterm")
        for name in ("handlers", "propagate", "level"):
            monkeypatch.setattr(progress, name, getattr(progress, name))
        with shown.showing_progress(logging.Formatter()), Stopwatch().stage("s", "5/7 [bold]"):
            for clock[0], share in [(20, 0.25), (21, 0.5)]:
                report_share(share)
                progress.info("a family")
                progress.debug("a detail")
        return stream.getvalue()

    return output


def test_a_file_gets_a_plain_line_now_and_then(output_on):
    lines = ["5/7 [bold]", "      25% done, about 60 s left", "a family", "a family"]
    assert output_on(io.StringIO()).splitlines() == lines


def test_a_terminal_gets_a_bar_and_its_cursor_back(output_on):
    output = output_on(Terminal())
    assert "5/7 [bold]" in output and "━" in output and "50%, about 21 s left" in output
    assert output.rfind("\x1b[?25h") > output.rfind("\x1b[?25l") >= 0
