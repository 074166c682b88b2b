from pathlib import Path

import pandas as pd
import pytest
from sklearn.datasets import make_blobs

from browsing import browser_tab, faults_by_width, needs_chromium
from foldwise import InputError
from foldwise.exploration.options import ExploreOptions
from foldwise.flows import exploration_flow
from support import foldwise_json

pytestmark = pytest.mark.usefixtures("shared_prefect")


@pytest.fixture
def data(tmp_path):
    X, groups = make_blobs(120, 3, centers=3, random_state=1)
    table = pd.DataFrame(X.round(2), columns=["<script>", "価格", "size"])
    table.assign(cluster=[f"0{group}" for group in groups]).to_csv(tmp_path / "t.csv", index=False)
    return tmp_path / "t.csv"


def test_predict_gives_new_rows_what_explore_gave(data, tmp_path):
    result = foldwise_json("explore", data, "--drop", "cluster", cwd=tmp_path)
    assert (result["rows"], result["clusters"], result["structure"]) == (120, 3, True)
    assert sum(result["contribution_ratios"]) == pytest.approx(1)
    foldwise_json("predict", result["model_uri"], data, "--output", "new.csv", cwd=tmp_path)
    rows = pd.read_csv(result["output"], dtype={"cluster_input": str})
    pd.testing.assert_frame_equal(
        rows, pd.read_csv(tmp_path / "new.csv", dtype=rows.dtypes.to_dict())
    )
    assert set(rows["cluster_input"]) == {"00", "01", "02"}
    assert rows.groupby("cluster_input")["cluster"].nunique().max() == 1
    page = Path(result["report"]).read_text(encoding="utf-8")
    assert "価格" in page
    assert "<script>" not in page


def test_one_column_and_one_cluster_still_give_a_page(tmp_path):
    table = pd.DataFrame({"x": [0.5 * i**1.1 for i in range(12)]})
    result = exploration_flow(ExploreOptions(data=table, clusters=1, workspace=tmp_path))
    assert (result.components, result.clusters, result.silhouette) == (1, 1, None)
    assert "no clear clusters" in Path(result.report).read_text(encoding="utf-8")


def test_the_input_is_never_overwritten(data, tmp_path):
    before = data.read_bytes()
    with pytest.raises(InputError, match="is the input"):
        exploration_flow(ExploreOptions(data=data, output=data, workspace=tmp_path))
    assert data.read_bytes() == before


@needs_chromium
def test_the_page_fits_a_phone(data, tmp_path):
    result = exploration_flow(ExploreOptions(data=data, workspace=tmp_path))
    with browser_tab() as tab:
        tab.page.goto(Path(result.report).as_uri())
        assert faults_by_width(tab.page) == {}
