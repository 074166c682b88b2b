import stat

import pytest
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route, WebSocketRoute
from starlette.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from foldwise.core.access import Guard, login_link, new_secret, secret_file

SECRET, ORIGIN = new_secret(), "http://127.0.0.1:5000"
BEARER = {"Authorization": f"Bearer {SECRET}"}


async def greet(socket):
    await socket.accept()
    await socket.send_text("in")
    await socket.close()


def client(secret=SECRET, **options):
    page = Route("/{path:path}", lambda request: PlainTextResponse("in"), methods=["GET", "POST"])
    app = Starlette(routes=[WebSocketRoute("/socket", greet), page])
    return TestClient(Guard(app, secret, **options), base_url=ORIGIN)


@pytest.mark.parametrize(
    "authorization",
    ["", "Bearer ", "Bearer wrong", "Basic !!", "Basic Og==", pytest.param(SECRET, id="no scheme")],
)
def test_without_the_secret_the_answer_is_401(authorization):
    assert client().get("/?token=", headers={"Authorization": authorization}).status_code == 401


def test_the_secret_lets_in_as_a_token_a_password_or_a_link():
    assert client().get("/", headers=BEARER).text == "in"
    assert client().get("/", auth=("anyone", SECRET)).text == "in"
    browser = client()
    assert SECRET not in str(browser.get(login_link(ORIGIN, SECRET)).url)
    assert browser.post("/later", headers={"Origin": ORIGIN}).text == "in"
    assert browser.post("/later", headers={"Origin": "http://127.0.0.1:5001"}).status_code == 403


@pytest.mark.parametrize("host", ["example.test", "127.0.0.1.example.test", "[", ""])
def test_a_foreign_host_is_refused_with_or_without_a_secret(host):
    for secret in (SECRET, None):
        assert client(secret).get("/", headers=BEARER | {"Host": host}).status_code == 403
    assert client(hosts=None).get("/", headers=BEARER | {"Host": host}).text == "in"


def test_only_the_open_paths_are_open():
    guarded = client(open_paths=["/ping"])
    assert [guarded.get(path).status_code for path in ("/ping", "/ping/x")] == [200, 401]


def test_a_websocket_needs_the_secret_too():
    address = "ws://127.0.0.1:5000/socket"
    with pytest.raises(WebSocketDisconnect), client().websocket_connect(address):
        pass
    with client().websocket_connect(address, headers=dict(BEARER)) as socket:
        assert socket.receive_text() == "in"


def test_only_the_owner_reads_the_secret_file(tmp_path):
    path = tmp_path / "secret"
    path.write_text("left by a killed server")
    with secret_file(path, SECRET):
        assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == (SECRET, 0o600)
    assert not path.exists()
