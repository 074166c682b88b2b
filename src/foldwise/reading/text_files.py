"""A text file, gzipped or not: its size and its encoding."""

import gzip
import io
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self, TextIO, cast

from charset_normalizer import CharsetMatch, from_bytes

from foldwise.core.errors import InputError
from foldwise.reading import limits
from foldwise.reading.source import Request

GZIP_START = b"\x1f\x8b"
ENCODINGS = ["utf_8", "utf_16", "cp932", "cp1252"]
BLOCK = 2**20
NAME_THE_ENCODING = "Name its encoding with --encoding, such as cp932, cp1252 or utf-16."


@dataclass(frozen=True)
class TextFile:
    """`lines` is counted only for a file that is read whole."""

    path: Path
    encoding: str
    lines: int

    @classmethod
    def inspect(cls, path: Path, request: Request) -> Self:
        sample, lines = _scan(path, request.whole)
        return cls(path, request.options.encoding or _encoding(path, sample, request), lines)

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        try:
            with _unpacked(self.path) as data:
                yield io.TextIOWrapper(data, encoding, newline="")
        except UnicodeError:
            problem = f"{self.path} is not {self.encoding} text throughout."
            raise InputError(problem, NAME_THE_ENCODING) from None


def whole_lines(stream: TextIO, size: int) -> str:
    """About `size` characters, up to the end of a line."""
    text, rest = stream.read(size), stream.readline(limits.LINE_LENGTH + 1)
    limits.check_line_length(len(rest))
    return text + rest


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes]]:
    with path.open("rb") as data:
        try:
            packed = data.peek(2).startswith(GZIP_START)
            yield cast(IO[bytes], gzip.GzipFile(fileobj=data)) if packed else data
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{path} is damaged: {error}.", "Copy or pack it again.") from None


def _scan(path: Path, whole: bool) -> tuple[bytes, int]:
    """The first block that shows the encoding, and the count of lines, within the limits."""
    sample, size, lines, unbroken = b"", 0, 0, 0
    with _unpacked(path) as data:
        if whole:
            limits.check_bytes(path.stat().st_size)
        while block := data.read(BLOCK) + data.readline(BLOCK):
            if len(block) % 2 and b"\n\0" in block:
                block += data.read(1)  # the other half of a UTF-16 line end
            if not sample or (sample.isascii() and not block.isascii()):
                sample = block
            ends = block.count(b"\n") or block.count(b"\r")
            size, lines = size + len(block), lines + ends
            unbroken = 0 if ends else unbroken + len(block)
            limits.check_line_length(unbroken)
            if whole:
                limits.check_bytes(size)
                limits.refuse_past(limits.ROWS, lines - 1, "rows")
            elif not sample.isascii():
                break
    return sample, lines


def _encoding(path: Path, sample: bytes, request: Request) -> str:
    # A few new rows say little, so the training file's legacy encoding is the only one tried.
    stored = (request.stored or {}).get("encoding", "utf-8")
    candidates = ENCODINGS if stored.startswith("utf") else [*ENCODINGS[:2], stored]
    # Tables are not prose, so no reading is thrown out for looking odd. They come best first.
    readings = from_bytes(sample, cp_isolation=candidates, threshold=math.inf)
    best = min(readings, key=_implausibility, default=None)
    if best is None:
        raise InputError(f"{path} is not text in a usual encoding.", NAME_THE_ENCODING)
    return best.encoding.replace("_", "-")


def _implausibility(reading: CharsetMatch) -> tuple[bool, bool]:
    """Bytes are not valid UTF-8 by chance, nor is Japanese written without one two-byte letter."""
    return reading.encoding != "utf_8", reading.encoding == "cp932" and not reading.multi_byte_usage
