"""Files and databases behind a URL, through fsspec and SQLAlchemy. No error shows a secret."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from foldwise.core.address import Url
from foldwise.core.credentials import HIDDEN
from foldwise.core.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy import Connection

# The extra that brings each scheme's driver.
EXTRAS = {"http": "http", "https": "http", "s3": "s3", "postgresql": "postgres"}
SECONDS_WITHOUT_ANSWER = 60


@contextmanager
def file_system(url: Url, doing: str = "read") -> Iterator[tuple[Any, str]]:
    """The fsspec file system of a URL and its path there. Failures become input errors."""
    import fsspec  # slow to import, and seldom needed

    _require_secret(url)
    try:
        yield fsspec.url_to_fs(url.secret, skip_instance_cache=True, **_settings(url))
    except InputError:
        raise
    except ImportError as error:
        raise _no_driver(url, error) from None
    # Each file system raises its own library's errors.
    except Exception as error:  # noqa: BLE001
        cause = error.__cause__ or error
        reason = "it does not exist" if type(cause) is FileNotFoundError else url.hiding(cause)
        raise InputError(
            f"{url} cannot be {doing}: {reason or type(cause).__name__}.",
            "Check the address, the network and your credentials.",
        ) from None


def _settings(url: Url) -> dict[str, Any]:
    if url.scheme not in ("http", "https"):
        return {}
    from aiohttp import ClientTimeout

    # A large file may take any time, so long as it keeps coming. A signed URL must stay as it is.
    timeout = ClientTimeout(sock_connect=SECONDS_WITHOUT_ANSWER, sock_read=SECONDS_WITHOUT_ANSWER)
    is_encoded = url.secret.isascii() and " " not in url.secret
    return {"encoded": is_encoded, "client_kwargs": {"timeout": timeout, "trust_env": True}}


@contextmanager
def connected(database: Path | Url, read_only: bool) -> Iterator[Connection]:
    """A connection inside one transaction, which is rolled back unless the caller commits it."""
    import sqlalchemy  # slow to import, and seldom needed

    if isinstance(database, Url):
        _require_secret(database)
    try:
        engine = sqlalchemy.create_engine(
            _engine_url(database, read_only), poolclass=sqlalchemy.NullPool, hide_parameters=True
        )
    except (ImportError, sqlalchemy.exc.NoSuchModuleError) as error:
        raise _no_driver(database, error) from None
    except ValueError, sqlalchemy.exc.ArgumentError:
        hint = "Write it as postgresql://user:password@host:5432/name."
        raise InputError(f"{database} is not the URL of a database.", hint) from None
    try:
        with engine.connect() as connection:
            if engine.name == "sqlite":
                # Python's driver would leave CREATE and DROP outside the transaction.
                connection.exec_driver_sql(f"PRAGMA query_only = {int(read_only)}")
                connection.exec_driver_sql("BEGIN" if read_only else "BEGIN IMMEDIATE")
            elif read_only and engine.name in ("postgresql", "mysql", "mariadb", "oracle"):
                connection.exec_driver_sql("SET TRANSACTION READ ONLY")
            yield connection
    except sqlalchemy.exc.SQLAlchemyError as error:
        reason = str(getattr(error, "orig", None) or error).strip().splitlines()[0]
        reason = database.hiding(reason) if isinstance(database, Url) else reason
        raise InputError(
            f"The database {database} cannot be {'read' if read_only else 'written'}: {reason}.",
            "Check the address, your rights there and any --query, which may only read.",
        ) from None


def _engine_url(database: Path | Url, read_only: bool) -> Any:
    from sqlalchemy import URL, make_url

    if isinstance(database, Path):
        settings = {"uri": "true", "mode": "ro" if read_only else "rwc", "timeout": "30"}
        return URL.create("sqlite", database=f"file:{quote(str(database))}", query=settings)
    url = make_url(database.secret)
    is_postgres = url.drivername in ("postgres", "postgresql")
    return url.set(drivername="postgresql+psycopg") if is_postgres else url


def _require_secret(url: Url) -> None:
    if f"//{HIDDEN}@" in url.secret or url.secret.endswith(f"?{HIDDEN}"):
        raise InputError(
            f"{url} comes from a log, which holds no passwords or signatures.",
            f"Put them back in place of {HIDDEN}.",
        )


def _no_driver(place: Path | Url, error: Exception) -> InputError:
    scheme = place.scheme if isinstance(place, Url) else ""
    extra = EXTRAS.get("postgresql" if scheme in ("postgres", "postgresql+psycopg") else scheme)
    return InputError(
        f"The driver for {place} is not installed: {str(error).splitlines()[0]}",
        f"Install it: pip install 'foldwise[{extra}]'" if extra else "Install it with pip.",
    )
