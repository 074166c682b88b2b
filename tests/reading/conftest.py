import threading
import uuid
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from postgres import postgres_server

from foldwise.reading import ReadOptions, read_table


@pytest.fixture
def saved(tmp_path):
    """Saves text or bytes as a file, and gives its path."""

    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def read(saved):
    """Reads text or bytes as a file, with options."""
    return lambda content, target=None, name="table.csv", **options: read_table(
        saved(content, name), ReadOptions(**options), target
    )


@pytest.fixture
def column(read):
    """Reads cells as the column `name` of a file, beside a column that settles nothing."""

    def read_column(cells, name="x", **options):
        rows = [f'"{cell}",{"ab"[at % 2]}' for at, cell in enumerate(cells)]
        return read("\n".join([f"{name},other", *rows]), header_row=1, **options)

    return read_column


@pytest.fixture(scope="session")
def postgres():
    with postgres_server() as url:
        yield url


@pytest.fixture(scope="session")
def s3_server():
    pytest.importorskip("s3fs")
    server = pytest.importorskip("moto.server").ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture
def bucket(s3_server, monkeypatch, tmp_path):
    """An empty bucket on a server of the tests' own: its file system and its name."""
    import s3fs

    settings = {"ENDPOINT_URL": s3_server, "EC2_METADATA_DISABLED": "true"}
    settings |= {"ACCESS_KEY_ID": "dummy", "SECRET_ACCESS_KEY": "dummy-key"}
    settings |= dict.fromkeys(("CONFIG_FILE", "SHARED_CREDENTIALS_FILE"), str(tmp_path / "none"))
    for name, value in settings.items():
        monkeypatch.setenv(f"AWS_{name}", value)
    files, name = s3fs.S3FileSystem(skip_instance_cache=True), f"bucket-{uuid.uuid4().hex}"
    files.mkdir(name)
    return files, name


@pytest.fixture
def web(tmp_path):
    """The address of a web server for `tmp_path`. A query must be just `sig=a%2Fsecret`."""

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path.partition("?")[2] not in ("", "sig=a%2Fsecret"):
                return self.send_error(403)
            return super().do_GET()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
