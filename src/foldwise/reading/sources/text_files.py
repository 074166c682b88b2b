"""A text file, gzipped or not: its size and its encoding."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TextIO, cast

import chardet

from foldwise.core.errors import InputError, listed
from foldwise.core.findings import Finding
from foldwise.reading import limits
from foldwise.reading.sources.source import File, FileSource, Request

GZIP_START = b"\x1f\x8b"
UNICODE = ["utf-8", "utf-8-sig", "utf-16"]
LEGACY_ENCODINGS = ["cp1252", "cp1250", "cp1251", "cp932", "gb18030", "big5", "cp949"]
BLOCK = 2**20
NAME_THE_ENCODING = "Name its encoding with --encoding, such as cp932, cp1252 or utf-16."
_WORD_OUTSIDE_ASCII = re.compile(r"\w{0,20}[^\0-\x7f]+\w{0,20}")


class TextSource(FileSource):
    """A kind of text file. `lines` is counted only for one that is read whole."""

    def __init__(self, file: File, kind: str, request: Request) -> None:
        super().__init__(file, kind, request)
        outside_ascii, self.lines = self._scan()
        encoding = request.options.encoding or self._detect(outside_ascii)
        self.layout["encoding"] = encoding
        if not (request.options.encoding or encoding.startswith("utf")):
            words = _WORD_OUTSIDE_ASCII.findall(outside_ascii[:10_000].decode(encoding, "ignore"))
            shown = listed([f"'{word:.30}'" for word in dict.fromkeys(words)][:5])
            message = (
                f"The file is not Unicode, and is read as {encoding}: {shown}. If these words "
                "look wrong, name the encoding with --encoding."
            )
            self.findings.append(Finding("guessed_encoding", "warning", message))

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        encoding = self.layout["encoding"]
        try:
            with self._unpacked() as data:
                codec = "utf-8-sig" if encoding == "utf-8" else encoding
                yield io.TextIOWrapper(data, codec, newline="")
        except UnicodeError:
            problem = f"{self.name} is not {encoding} text throughout."
            raise InputError(problem, NAME_THE_ENCODING) from None

    @contextmanager
    def _unpacked(self) -> Iterator[IO[bytes]]:
        with self.file.path.open("rb") as data:
            try:
                packed = self.file.start.startswith(GZIP_START)
                yield cast(IO[bytes], gzip.GzipFile(fileobj=data)) if packed else data
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                problem = f"{self.name} is damaged: {error}."
                raise InputError(problem, "Copy or pack it again.") from None

    def _scan(self) -> tuple[bytes, int]:
        """Within the limits: a block from the first line outside ASCII, and the count of lines."""
        outside_ascii, size, lines, unbroken, whole = b"", 0, 0, 0, self.request.whole
        with self._unpacked() as data:
            if whole:
                limits.check_bytes(self.file.path.stat().st_size)
            while block := data.read(BLOCK) + data.readline(BLOCK):
                if not (outside_ascii or block.isascii()):
                    first = len(block) - len(block.lstrip(bytes(range(128))))
                    outside_ascii = block[block.rfind(b"\n", 0, first) + 1 :]
                ends = block.count(b"\n") or block.count(b"\r")
                size, lines = size + len(block), lines + ends
                unbroken = 0 if ends else unbroken + len(block)
                limits.check_line_length(unbroken)
                if whole:
                    limits.check_bytes(size)
                    limits.refuse_past(limits.ROWS, lines - 1, "rows")
                elif outside_ascii:
                    break
        return outside_ascii, lines

    def _detect(self, data: bytes) -> str:
        # A few new rows say little, so the training file's legacy encoding is the only one tried.
        stored = (self.request.stored or {}).get("encoding", "utf-8")
        legacy = LEGACY_ENCODINGS if stored.startswith("utf") else [stored]
        encoding = chardet.detect(
            data, include_encodings=UNICODE + legacy, compat_names=False, no_match_encoding=None
        )["encoding"]
        if encoding is None:
            raise InputError(f"{self.name} is not text in a usual encoding.", NAME_THE_ENCODING)
        return encoding.removesuffix("-sig")


def whole_lines(stream: TextIO, size: int) -> str:
    """About `size` characters, up to the end of a line."""
    text, rest = stream.read(size), stream.readline(limits.LINE_LENGTH + 1)
    limits.check_line_length(len(rest))
    return text + rest
