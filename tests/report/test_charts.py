import re
from xml.etree import ElementTree

import numpy as np
import pytest

from foldwise.core.wording import number, percent, shortened, text_width
from foldwise.report import (
    Band,
    Bars,
    Chart,
    Columns,
    Contour,
    Formula,
    HeatMap,
    Line,
    Page,
    Points,
    Reference,
    Section,
    render_page,
)
from foldwise.report.charts.axes import Axis, extent
from foldwise.report.render import draw


def drawn(figure, columns=2):
    return ElementTree.fromstring(draw(figure, columns).body)


def texts_of(drawing):
    return [text for text in drawing.itertext() if text]


@pytest.mark.parametrize("log", [False, True])
def test_a_point_lies_where_the_labels_of_the_axes_say(log):
    ends = (1, 1000) if log else (0, 400)
    marks = [Points([100], [100])]
    svg = drawn(Chart("", "", "", marks, log_x=log, log_y=log, x_range=ends, y_range=ends))
    beside, below = (text for text in svg.iter("text") if text.text == "100")
    point = next(svg.iter("circle"))
    assert (point.get("cx"), point.get("cy")) == (below.get("x"), beside.get("y"))
    assert point.get("cx") == ("66.7%" if log else "25.0%")


@pytest.mark.parametrize("unit", ["m", "h", "D", "W", "M", "Y"])
def test_a_date_lies_where_its_label_says(unit):
    days = (np.datetime64("2020-03-05", unit) + np.arange(40).astype(f"m8[{unit}]")).astype(
        "M8[us]"
    )
    ends = (days[0], days[-1])
    svg = drawn(Chart("", "", "", [Line(days, np.ones(40))], x_range=ends), columns=1)
    ticks = [text for text in svg.iter("text") if text.get("y") == "100%" and text.text]
    assert len(ticks) >= 2
    for tick in ticks:
        date = np.datetime64(f"2020-{tick.text}" if ":" in tick.text else tick.text)
        share = (date.astype("M8[us]") - days[0]) / (days[-1] - days[0])
        assert tick.get("x") == f"{share:.1%}"


def test_bars_are_as_long_as_their_values():
    bars = [bar.get("style") for bar in drawn(Bars("", ["a", "b", "c"], [3, 1, -2])).iter("i")]
    assert bars == ["left:40.0%;width:60.0%", "left:40.0%;width:20.0%", "left:0.0%;width:40.0%"]


def test_long_names_of_a_heat_map_are_whole_and_their_columns_numbered():
    names = [f"a long name that differs only at its end, {letter}" for letter in "abcde"]
    square = texts_of(drawn(HeatMap("", names, names, np.eye(5, dtype=int))))
    assert square[:7] == [*"12345", "1", f" {names[0]}"]
    oblong = draw(HeatMap("", ["row"], names, np.ones((1, 5))), 2)
    assert [label for _, label in oblong.legend] == names


@pytest.mark.parametrize("log", [False, True])
def test_ticks_of_any_range_are_distinct_and_on_the_axis(log):
    random = np.random.default_rng(0)
    for _ in range(400):
        low = random.normal() * 10 ** random.uniform(*((-2, 1) if log else (-15, 15)))
        ends = np.array([low, low + abs(low) * 10 ** random.uniform(-4, 0.5)])
        axis = Axis(*extent(ends), log=log)
        ticks = axis.ticks_across(300)
        assert 1 <= len(set(ticks.values())) == len(ticks) <= 12
        assert all(-1e-6 <= share <= 1 + 1e-6 for share in ticks)


@pytest.mark.parametrize(
    "values", [[], [3.0], [0, 0], [np.nan, np.nan], [1, np.inf, np.nan], [-1e200, 1e200], [None, 2]]
)
@pytest.mark.parametrize("log", [False, True])
def test_awkward_values_leave_no_broken_coordinate(values, log):
    names = [str(position) for position in range(len(values))]
    marks = [
        *(kind(values, values) for kind in (Line, Points, Columns)),
        Band(values, values, y_end=values),
        Reference(),
        Reference(y=0),
    ]
    figures = [
        Chart("", "x", "y", marks, log_x=log, log_y=log),
        Bars("", names, values),
        Bars("", names, values, low=values, high=values),
    ]
    for figure in figures:
        attributes = " ".join(
            value for part in drawn(figure).iter() for value in part.attrib.values()
        )
        assert not re.search("nan|inf", attributes)


def test_the_contour_of_a_cone_is_one_closed_circle():
    x = y = np.linspace(-2, 2, 81)
    cone = Contour(x, y, values=np.hypot(*np.meshgrid(x - 0.5, y - 0.25)), levels=[1.01])
    path = next(drawn(Chart("", "", "", [cone])).iter("path")).get("d")
    line = np.array(re.findall(r"([\d.]+) ([\d.]+)", path), dtype=float) / 250 - 2
    assert np.hypot(line[:, 0] - 0.5, -line[:, 1] - 0.25) == pytest.approx(1.01, abs=0.005)
    assert np.hypot(*np.diff(line, axis=0).T).sum() == pytest.approx(2.02 * np.pi, rel=0.01)


def test_a_million_points_make_a_small_drawing():
    x = np.linspace(0, 1, 1_000_000)
    assert len(draw(Chart("", "", "", [Points(x, x), Line(x, x**2)]), 2).body) < 150_000


@pytest.mark.parametrize("name", ["<script>", "$x^{$", '"><b a="', "価格&円"])
def test_names_stay_text(name):
    for figure in (
        Chart(name, name, name, [Line([0], [0])]),
        Bars(name, [name], [1], name),
        HeatMap(name, [name], [name], [[1]], x_label=name),
    ):
        assert texts_of(drawn(figure)).count(name) >= 2


def test_a_formula_is_typeset_and_escaped():
    html = render_page(Page("", [Section("", [Formula(r"\frac{a_{i}}{b^{2}} <i>")])]))
    assert "<span>a<sub>i</sub></span><span>b<sup>2</sup></span></span> &lt;i&gt;" in html


def test_numbers_and_names_read_as_people_write_them():
    values = (0.123456, 1234567.8, 2.5, 0.49701, 999.97, np.int64(7), -0.0, None)
    expected = ["0.1235", "1,234,568", "2.5", "0.4970", "1000", "7", "0", "–"]
    assert [number(value) for value in values] == expected
    assert [percent(share) for share in (0.5, 0.1234, None)] == ["50%", "12.3%", "–"]
    assert (text_width("価格ab"), shortened("価格の合計", 7)) == (6, "価格の…")
