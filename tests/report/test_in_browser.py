import pytest

from browsing import browser_tab, faults_by_width, needs_chromium
from foldwise.flows.chapters import CHAPTERS
from foldwise.report.modelling import render_report
from foldwise.result import Promotion
from support import mixed_table, modelled

pytestmark = needs_chromium

NAMES = {"size": "<script>alert(1)</script>", "age": "年齢（歳）", "colour": "$x^{$"}
LABELS = {"yes": "<img src=x>", "low": "低い", "high": "</svg>"}
LONG = "a class whose label is so long that no plot has room for all of it, number "
OPTIONS = {
    "binary": {"cost_fp": 1, "cost_fn": 3, "require": "recall>=0.5", "fairness": "年齢（歳）"},
    "regression": {"models": "ridge"},
}


@pytest.fixture(scope="module")
def tab():
    with browser_tab() as opened:
        yield opened


def opened(tab, path, html):
    path.write_text(html, "utf-8")
    tab.requests.clear()
    tab.page.goto(path.as_uri())
    return tab.page


def report_of(table, **options):
    run = modelled(table, **{"models": "logistic"} | options)
    return render_report(run, Promotion(True, "First.", 1), "1", "models:/m-1", 1, 1.0)


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_report_opens_alone_with_its_names_as_text_and_fits_a_phone(tab, tmp_path, task):
    table = mixed_table(400, task).rename(columns=NAMES).replace({"y": LABELS})
    if task == "regression":
        table["y"] = 1e7 * (table["y"] + 20)
    table.to_csv(data := tmp_path / "table.csv", index=False)
    page = opened(tab, path := tmp_path / "report.html", report_of(data, **OPTIONS.get(task, {})))

    assert tab.requests == [path.as_uri()]
    assert tab.errors == []
    assert page.locator("script, img, iframe").count() == 0
    plots = page.locator("figure > svg")
    assert plots.count() >= 7
    assert all(plot.bounding_box()["height"] > 40 for plot in plots.all())
    assert {NAMES["size"], NAMES["age"]} <= set(page.locator("svg text").all_text_contents())
    assert set(NAMES.values()) <= set(page.locator(".bars span").all_text_contents())
    assert set(NAMES.values()) <= set(page.locator("td").all_text_contents())

    folded = page.locator("details > :not(summary)").first
    assert not folded.is_visible()
    page.emulate_media(media="print")
    assert folded.is_visible()
    page.emulate_media(media="screen")

    page.set_viewport_size({"width": 390, "height": 660})
    lead = page.locator(".lead").bounding_box()
    assert lead["y"] + lead["height"] < 660
    assert faults_by_width(page) == {}


def test_many_long_labels_stay_whole_and_fit_a_phone(tab, tmp_path):
    table = mixed_table(600, "regression")
    labels = [f"{LONG}{n}" for n in (table["y"].rank(pct=True) * 9.99).astype(int)]
    page = opened(tab, tmp_path / "report.html", report_of(table.assign(y=labels)))
    assert faults_by_width(page) == {}
    rows = page.locator("figure", has_text="Confusion matrix").locator(".name").all_inner_texts()
    assert rows == [f"{n + 1} {LONG}{n}" for n in range(10)]
    assert (
        len(set(page.locator("figure", has_text="ROC").locator(".legend span").all_inner_texts()))
        == 6
    )


@pytest.mark.parametrize("name", ["pca", "kmeans", "logistic"])
def test_a_chapter_fits_a_phone(tab, tmp_path, name):
    page = opened(tab, tmp_path / "chapter.html", CHAPTERS[name].work_through().html())
    assert faults_by_width(page) == {}


def test_tab_lands_only_on_what_can_be_seen_and_the_contents_lead_to_their_sections(tab, tmp_path):
    page = opened(tab, tmp_path / "report.html", report_of(mixed_table(200)))
    stops = []
    for _ in range(page.locator("a, summary").count()):
        page.keyboard.press("Tab")
        stops.append(page.evaluate("document.activeElement.innerText"))
    assert stops == page.locator("a, summary").all_inner_texts()
    for follow in (lambda link: link.click(), lambda link: link.press("Enter")):
        follow(page.get_by_role("link", name="Errors"))
        assert -1 < page.get_by_role("heading", name="4 Errors").bounding_box()["y"] < 300


def test_the_measure_of_faults_finds_them(tab, tmp_path):
    html = (
        '<svg viewBox="0 0 900 90"><text y="50" font-size="12">small</text></svg>'
        '<div style="overflow:auto"><table width="600"><td align="right">0.4078</table></div>'
        '<p style="width:3em">--cost-fp</p>'
    )
    found = faults_by_width(opened(tab, tmp_path / "bad.html", html), [390])
    assert found == {390: ["tiny: small", "off the screen: 0.4078", "broken: --cost-fp"]}
