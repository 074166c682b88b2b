"""The address of a table: a path, or a URL whose secrets are never shown."""

import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from foldwise.core.credentials import HIDDEN, redacted

# The user part ends at the last @ before the query, since a password may hold / and @ unescaped.
_URL = re.compile(
    r"(?P<scheme>[a-z][\w+.:-]+)://(?P<user>(?:[^/?]*|[^/:?]*:(?!\d+[/?])[^@]*[^?]*)@)?"
    r"(?P<place>(?:(?!;\w+=)[^?])*)(?P<query>[?;].*)?",
    re.IGNORECASE | re.DOTALL,
)
_LOCAL = re.compile(r"(?:sqlite(?:\+pysqlite)?:///(?=[^?]+$)|file://(?=/))", re.IGNORECASE)


class Url:
    """A remote file or a database. As text it has no user, password or query; `secret` has all.

    >>> str(Url("postgresql://ann:s3cret@db.example/shop"))
    'postgresql://***@db.example/shop'
    """

    # Prefect and pydantic cannot serialise the attributes of a class with slots.
    __slots__ = ("_parts", "secret")

    def __init__(self, text: str) -> None:
        if not (match := _URL.fullmatch(text)):
            raise ValueError("A URL starts with its kind, such as https:// or postgresql://")
        self.secret, self._parts = text, match.groupdict("")

    @property
    def scheme(self) -> str:
        return self._parts["scheme"].lower()

    @property
    def place(self) -> str:
        """The host and the path."""
        return self._parts["place"]

    @property
    def name(self) -> str:
        """The last part of the path: a file's name, or a database's."""
        return PurePosixPath(unquote(self.place)).name

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    def with_path(self, own: str, other: str) -> Url:
        """The URL of a neighbour, given this one's path and its path as a file system has them."""
        start = (
            self.secret.removesuffix(self._parts["query"]).rstrip("/").removesuffix(own.rstrip("/"))
        )
        return Url(start + other + self._parts["query"])

    def hiding(self, message: object) -> str:
        """A library's message, without any of this address's secrets."""
        user, query = self._parts["user"].removesuffix("@"), self._parts["query"][1:]
        values = [pair.partition("=")[2] for pair in re.split("[&;]", query)]
        secrets = {query, user.split(":", 1)[-1], *(v for v in values if len(v) > 5)} - {""}
        text = str(message).replace(self.secret, str(self))
        for secret in sorted({*secrets, *map(unquote, secrets)}, key=len, reverse=True):
            text = text.replace(secret, HIDDEN)
        return redacted(text)

    def __str__(self) -> str:
        user = f"{HIDDEN}@" if self._parts["user"] else ""
        query = f"?{HIDDEN}" if self._parts["query"] else ""
        return f"{self._parts['scheme']}://{user}{self.place}{query}"

    def __repr__(self) -> str:
        return f"Url({str(self)!r})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Url) and other.secret == self.secret

    def __hash__(self) -> int:
        return hash(self.secret)


def address(text: str) -> Path | Url:
    """What a user typed as a table's place. A SQLite or file URL is the path that it names."""
    if local := _LOCAL.match(text):
        return Path(unquote(text[local.end() :]))
    return Url(text) if _URL.fullmatch(text) else Path(text)


def beside(folder: Path, text: str) -> Path | Url:
    """An address in a problem file, whose paths are relative to the file's `folder`."""
    place = address(text)
    return folder / place.expanduser() if isinstance(place, Path) else place
