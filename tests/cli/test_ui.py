import re
import signal
from pathlib import Path

import httpx
import psutil

from browsing import browser_tab, needs_chromium
from foldwise import Problem
from foldwise.cli.entry import outcome_of
from foldwise.core.loopback import listening
from foldwise.flows import modelling_flow
from processes import names_in, started, wait_for
from support import FOLDWISE


def test_a_port_in_use_is_refused_before_anything_is_written(tmp_path):
    with listening(0) as taken:
        port = str(taken.getsockname()[1])
        outcome = outcome_of(["ui", "--port", port, "--workspace", str(tmp_path)])
    assert outcome.status == 2
    assert "--port" in outcome.data["hint"]
    assert names_in(tmp_path) == []


def test_an_unknown_name_gets_the_nearest(trained_copy):
    outcome = outcome_of(["ui", "mixd", "--port", "0", "--workspace", str(trained_copy.workspace)])
    assert "Did you mean 'mixed'?" in outcome.data["hint"]


@needs_chromium
def test_two_runs_are_compared_and_a_report_is_read(trained_copy, bare_environment, tmp_path):
    workspace, first = trained_copy.workspace, trained_copy.result
    second = modelling_flow(
        Problem(data=trained_copy.data, target="y", models="knn", workspace=workspace)
    )
    log = tmp_path / "ui.log"
    command = [*FOLDWISE, "ui", "--port", "0", "--workspace", workspace]
    with started(command, log, env=bare_environment) as ui, browser_tab(1700, 1000) as tab:
        wait_for(lambda: "Ctrl-C" in log.read_text() or ui.poll() is not None, "the UI")
        address = re.search(r"http://\S+", log.read_text())[0]
        sockets = psutil.Process(ui.pid).net_connections()
        assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}

        origin, secret = re.match(r"(http://[^/]+).*token=(\w+)", address).groups()
        [kept] = workspace.glob("mlruns/ui-secret-*")
        assert (kept.read_text(), kept.stat().st_mode & 0o777) == (secret, 0o600)
        with httpx.Client(base_url=f"{origin}/api/2.0/mlflow", trust_env=False) as client:
            delete = client.request("DELETE", "/registered-models/delete", json={"name": "mixed"})
            assert delete.status_code == 401
            client.auth = ("anyone", secret)
            assert "mixed" in client.get("/registered-models/search").text
            foreign = client.get("/registered-models/search", headers={"Host": "example.test"})
            assert foreign.status_code == 403

        page = tab.page
        page.goto(address)
        page.get_by_text(second.run_id).first.wait_for()
        # From the list, an experiment also opens on its runs, not on the pages for generative AI.
        page.goto(f"{origin}/#/experiments")
        page.get_by_role("link", name="mixed").click()
        page.wait_for_url(re.compile(r"/runs"))
        runs_page = page.url.partition("?")[0]
        page.get_by_text("mixed.csv").nth(1).wait_for()
        page.screenshot(path=tmp_path / "runs.png")
        page.locator(".ag-header-select-all input:visible").click()
        page.get_by_role("button", name="Compare", exact=True).click()
        page.get_by_text(re.compile(r"Comparing \d+ Runs")).wait_for()
        models = page.locator("tr").filter(has=page.get_by_text("model", exact=True)).first
        assert models.inner_text().split() == ["model", "knn", "logistic"]
        for run in (first, second):
            page.get_by_text(f"{run.scores.cv:.3f}".rstrip("0"), exact=True).first.wait_for()
        page.screenshot(path=tmp_path / "compare.png")

        page.goto(f"{runs_page}/{second.run_id}/artifacts/report.html")
        report = page.frame_locator("iframe")
        assert second.reasons[0] in report.locator(".callout").inner_text()
        report.locator("nav").get_by_text("Errors").click()
        assert 0 < report.get_by_role("heading", name="4 Errors").bounding_box()["y"] < 600
        page.screenshot(path=tmp_path / "report.png")
        assert tab.outside == []

        ui.send_signal(signal.SIGTERM)
        assert ui.wait(60) == 0
    assert not kept.exists()
    assert "Traceback" not in log.read_text()
    assert names_in(Path(bare_environment["HOME"])) == []
