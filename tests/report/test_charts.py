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
    Labels,
    Line,
    Page,
    Points,
    Reference,
    Section,
    Segments,
    render_page,
)
from foldwise.report.charts.axes import Axis, extent
from foldwise.report.charts.drawing import draw
from foldwise.report.charts.shapes import contour_lines


def drawn(figure, columns=2):
    return ElementTree.fromstring(draw(figure, columns).svg)


@pytest.mark.parametrize("log", [False, True])
def test_a_point_lies_where_the_labels_of_the_axes_say(log):
    ends = (1, 1000) if log else (0, 200)
    marks = [Points([100], [100])]
    svg = drawn(Chart("", "", "", marks, log_x=log, log_y=log, x_range=ends, y_range=ends))
    beside, below = (text for text in svg.iter("text") if text.text == "100")
    x, y = re.match(r"M([\d.]+) ([\d.]+)", next(svg.iter("path")).get("d")).groups()
    assert (float(x), float(y)) == pytest.approx(
        (float(below.get("x")), float(beside.get("y"))), abs=0.1
    )


def test_bars_are_as_long_as_their_values():
    svg = drawn(Bars("", ["a", "b", "c"], [4, 1, -2]))
    bars = [line for line in svg.iter("line") if line.get("stroke-width") == "15"]
    lengths = np.array([float(bar.get("x2")) - float(bar.get("x1")) for bar in bars])
    assert lengths / lengths[1] == pytest.approx([4, 1, -2], abs=0.01)


@pytest.mark.parametrize("log", [False, True])
def test_ticks_of_any_range_are_distinct_and_on_the_axis(log):
    random = np.random.default_rng(0)
    for _ in range(400):
        low = random.normal() * 10 ** random.uniform(*((-2, 1) if log else (-15, 15)))
        ends = np.array([low, low + abs(low) * 10 ** random.uniform(-4, 0.5)])
        axis = Axis(*extent(ends), length=300, log=log)
        ticks = axis.ticks()
        assert 1 <= len(set(ticks.values())) == len(ticks) <= 12
        assert (np.abs(axis.pixels(list(ticks)) - 150) <= 150.01).all()


@pytest.mark.parametrize(
    "values", [[], [3.0], [0, 0], [np.nan, np.nan], [1, np.inf, np.nan], [-1e200, 1e200], [None, 2]]
)
@pytest.mark.parametrize("log", [False, True])
def test_awkward_values_leave_no_broken_coordinate(values, log):
    names = [str(position) for position in range(len(values))]
    marks = [
        *(kind(values, values) for kind in (Line, Points, Columns)),
        Band(values, values, y_end=values),
        Segments(values, values, x_end=values, y_end=values),
        Labels(values, values, texts=names),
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
    x, y = np.linspace(-2, 2, 41), np.linspace(-3, 3, 80)
    (line,) = contour_lines(x, y, np.hypot(*np.meshgrid(x - 0.5, y)) - 1.01)
    assert np.hypot(line[:, 0] - 0.5, line[:, 1]) == pytest.approx(1.01, abs=0.005)
    assert np.hypot(*np.diff(line, axis=0).T).sum() == pytest.approx(2.02 * np.pi, rel=0.01)


def test_equal_axes_keep_a_circle_round():
    x, y = np.linspace(-3, 3, 60), np.linspace(-2, 2, 60)
    circle = Contour(x, y, values=np.hypot(*np.meshgrid(x, y)), levels=[1])
    path = next(drawn(Chart("", "", "", [circle], equal=True), 1).iter("path")).get("d")
    wide, tall = np.ptp(np.array(re.findall(r"([\d.]+) ([\d.]+)", path), dtype=float), axis=0)
    assert wide == pytest.approx(tall, rel=0.01)


def test_a_million_points_make_a_small_drawing():
    x = np.linspace(0, 1, 1_000_000)
    assert len(draw(Chart("", "", "", [Points(x, x), Line(x, x**2)]), 2).svg) < 150_000


@pytest.mark.parametrize("name", ["<script>", "$x^{$", '"><b a="', "価格&円"])
def test_names_stay_text(name):
    for figure in (
        Chart(name, name, name, [Labels([0], [0], texts=[name])], x_names=[name]),
        Bars(name, [name], [1], name),
        HeatMap(name, [name], [name], [[1]], x_label=name),
    ):
        svg = drawn(figure)
        assert svg.get("aria-label") == name
        assert [text.text for text in svg.iter("text")].count(name) >= 2


def test_a_formula_is_typeset_and_escaped():
    html = render_page(Page("", [Section("", [Formula(r"\frac{a_{i}}{b^{2}} <i>")])]))
    assert "<span>a<sub>i</sub></span><span>b<sup>2</sup></span></span> &lt;i&gt;" in html


def test_numbers_and_names_read_as_people_write_them():
    values = (0.123456, 1234567.8, 2.5, 0.49701, 999.97, np.int64(7), -0.0, None)
    expected = ["0.1235", "1,234,568", "2.5", "0.4970", "1000", "7", "0", "–"]
    assert [number(value) for value in values] == expected
    assert [percent(share) for share in (0.5, 0.1234, None)] == ["50%", "12.3%", "–"]
    assert (text_width("価格ab"), shortened("価格の合計", 7)) == (6, "価格の…")
