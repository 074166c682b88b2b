import re
import signal
from pathlib import Path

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

        page = tab.page
        page.goto(address)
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

        page.goto(f"{address.partition('?')[0]}/{second.run_id}/artifacts/report.html")
        report = page.frame_locator("iframe")
        assert second.reasons[0] in report.locator(".callout").inner_text()
        report.locator("nav").get_by_text("Errors").click()
        assert 0 < report.get_by_role("heading", name="4 Errors").bounding_box()["y"] < 600
        page.screenshot(path=tmp_path / "report.png")
        assert tab.outside == []

        ui.send_signal(signal.SIGTERM)
        assert ui.wait(60) == 0
    assert "Traceback" not in log.read_text()
    assert names_in(Path(bare_environment["HOME"])) == []
