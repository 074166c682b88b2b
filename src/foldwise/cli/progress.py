"""Progress on standard error: a live bar on a terminal, and plain lines elsewhere."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TYPE_CHECKING

from foldwise.core.stopwatch import progress

if TYPE_CHECKING:
    from rich.console import RenderableType

SECONDS_BETWEEN_LINES = 15
# An estimate from less than this is noise.
LEAST_SHARE, LEAST_SECONDS = 0.03, 1.0


@contextmanager
def showing_progress(formatter: logging.Formatter) -> Iterator[None]:
    """Show what the `foldwise` logger hears while the block lasts."""
    handler = LiveBar() if sys.stderr.isatty() else PlainLines()
    handler.setFormatter(formatter)
    progress.handlers, progress.propagate = [handler], False
    progress.setLevel(logging.DEBUG)
    try:
        yield
    finally:
        handler.close()


def time_left(share: float, seconds: float) -> str:
    """What is left of a job that took `seconds` for this share; empty while that is unknown.

    >>> time_left(0.25, 10), time_left(0.1, 60), time_left(0.0, 5)
    ('about 30 s left', 'about 9 min left', '')
    """
    if share < LEAST_SHARE or seconds < LEAST_SECONDS:
        return ""
    left = max(seconds * (1 - share) / share, 1)
    return f"about {left:.0f} s left" if left < 100 else f"about {left / 60:.0f} min left"


class PlainLines(logging.Handler):
    """Prints each message, and now and then how far a long stage has come."""

    def __init__(self) -> None:
        super().__init__()
        self.began = self._last_line = monotonic()
        self.share = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        if record.levelno >= logging.INFO:
            self.print(self.format(record))
        elif (share := getattr(record, "share", None)) is not None:
            if share == 0:
                self.began = self._last_line = monotonic()
            self.share = share
            self.show_share()

    def print(self, line: str) -> None:
        print(line, file=sys.stderr, flush=True)

    def show_share(self) -> None:
        left = time_left(self.share, monotonic() - self.began)
        if left and self.share < 1 and monotonic() - self._last_line >= SECONDS_BETWEEN_LINES:
            self._last_line = monotonic()
            self.print(f"      {self.share:.0%} done, {left}")


class LiveBar(PlainLines):
    """Keeps a bar below the messages while a stage runs. It pulses until a share is known."""

    def __init__(self) -> None:
        from rich.console import Console
        from rich.live import Live

        super().__init__()
        self._console = Console(stderr=True)
        self._live = Live(
            console=self._console,
            get_renderable=self._bar,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )

    def print(self, line: str) -> None:
        self._console.out(line, highlight=False)

    def show_share(self) -> None:
        if self.share < 1:
            self._live.start()
            self._live.refresh()
        else:
            self._live.stop()

    def close(self) -> None:
        self._live.stop()
        super().close()

    def _bar(self) -> RenderableType:
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        if (seconds := monotonic() - self.began) < LEAST_SECONDS or self.share >= 1:
            return ""
        left = time_left(self.share, seconds)
        row = Table.grid(padding=(0, 1))
        bar = ProgressBar(1.0 if left else None, self.share, width=30)
        row.add_row("     ", bar, f"{self.share:.0%}, {left}" if left else f"{seconds:.0f} s")
        return row
