import pytest

from browsing import browser_tab, needs_chromium
from foldwise.report.modelling import render_report
from foldwise.result import Promotion
from support import mixed_table, modelled

pytestmark = needs_chromium

NAMES = {"size": "<script>alert(1)</script>", "age": "年齢（歳）", "colour": "$x^{$"}
LABELS = {"yes": "<img src=x>", "low": "低い", "high": "</svg>"}
TEXTS_OUTSIDE_THEIR_PLOT = """texts => texts.filter(text => {
    const box = text.getBoundingClientRect(), plot = text.closest('figure').getBoundingClientRect()
    return box.width && (box.left < plot.left - 10 || box.right > plot.right + 10)
}).map(text => text.textContent)"""


@pytest.fixture(scope="module")
def tab():
    with browser_tab() as opened:
        yield opened


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_report_opens_alone_with_its_names_as_text(tab, tmp_path, task):
    table = mixed_table(400, task).rename(columns=NAMES).replace({"y": LABELS})
    table.to_csv(data := tmp_path / "table.csv", index=False)
    run = modelled(data, models="ridge" if task == "regression" else "logistic")
    path = tmp_path / "report.html"
    path.write_text(
        render_report(run, Promotion(True, "First.", 1), "1", "models:/m-1", 1, 1.0), "utf-8"
    )
    tab.requests.clear()
    page = tab.page
    page.goto(path.as_uri())

    assert tab.requests == [path.as_uri()]
    assert tab.errors == []
    assert page.locator("script, img, iframe").count() == 0
    plots = page.locator("figure > svg")
    assert plots.count() >= 10
    assert all(plot.bounding_box()["height"] > 40 for plot in plots.all())
    assert set(NAMES.values()) <= set(page.locator("svg text").all_text_contents())
    assert set(NAMES.values()) <= set(page.locator("td").all_text_contents())
    assert page.locator("svg text").evaluate_all(TEXTS_OUTSIDE_THEIR_PLOT) == []
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    folded = page.locator("details > :not(summary)").first
    assert not folded.is_visible()
    page.emulate_media(media="print")
    assert folded.is_visible()
    page.emulate_media(media="screen")
