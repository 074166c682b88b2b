from pathlib import Path

import pytest

from foldwise.flows.chapters import CHAPTERS, logistic_flow
from foldwise.tracking.store import open_store
from foldwise.tracking.workspace import Workspace
from support import foldwise, foldwise_json

pytestmark = pytest.mark.usefixtures("shared_prefect")


def test_a_chapter_logs_its_results_variants_and_cost_histories(tmp_path):
    result = logistic_flow(workspace=tmp_path, threshold=0.3)
    with open_store(Workspace(tmp_path)) as store:
        client = store.client
        parent = client.get_run(result.run_id)
        nested = f"tags.mlflow.parentRunId = '{result.run_id}'"
        children = client.search_runs([parent.info.experiment_id], nested)
        by_name = {child.info.run_name: child.info.run_id for child in children}
        history = client.get_metric_history(by_name["gradient_descent"], "cost")
    assert parent.data.metrics == pytest.approx(result.results)
    assert parent.data.params["threshold"] == "0.3"
    assert parent.data.tags["prefect.flow_run_id"] == result.flow_run_id
    assert {"sgd", "fare", "two_feature", "the seven steps"} <= set(by_name)
    costs = [entry.value for entry in sorted(history, key=lambda entry: entry.step)]
    assert len(costs) > 20
    assert costs == sorted(costs, reverse=True)
    assert "the rule Sex == female" in Path(result.report).read_text(encoding="utf-8")


def test_the_command_runs_every_chapter(tmp_path):
    printed = foldwise_json("chapter", "all", "--workspace", tmp_path)
    assert printed["passed"]
    assert [chapter["chapter"] for chapter in printed["chapters"]] == list(CHAPTERS)
    for chapter in printed["chapters"]:
        assert Path(chapter["report"]).is_relative_to(tmp_path)
        assert set(chapter["checks"][0]) == {"name", "value", "expected", "passed"}
        assert chapter["notes"] == []


def test_the_command_lists_chapters_and_refuses_an_unknown_parameter(tmp_path):
    listing = foldwise("chapter", cwd=tmp_path).stdout
    assert all(name in listing for name in CHAPTERS)
    refused = foldwise("chapter", "knn", "--set", "neighbours=7", cwd=tmp_path)
    assert refused.returncode == 2
    assert "k, points, folds, seed" in refused.stderr
    assert list(tmp_path.iterdir()) == []
