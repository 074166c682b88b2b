"""Subtotals are left out, and rows that only look like them are not."""

import numpy as np
import pandas as pd
import pytest

from foldwise.reading import ReadOptions, read_like, read_table


def sales(seed=0, stores=12):
    random = np.random.default_rng(seed)
    store = np.repeat(np.arange(stores), random.integers(1, 15, stores))
    return pd.DataFrame(
        {
            "store": [f"Store {number:02}" for number in store],
            "qty": random.integers(1, 40, len(store)),
            "sales": random.uniform(5, 900, len(store)).round(2),
        }
    )


def with_totals(table, label="{} Total", how="sum", regions=0):
    blocks = []
    for number, (store, rows) in enumerate(table.groupby("store"), 1):
        blocks += [rows, rows.iloc[:, 1:].agg([how]).round(2).assign(store=label.format(store))]
        if regions and number % regions == 0:
            region = table[table["store"].between(f"Store {number - regions:02}", store)]
            blocks.append(region.iloc[:, 1:].agg(["sum"]).assign(store=label.format("Region")))
    return pd.concat(blocks, ignore_index=True)


@pytest.mark.parametrize(
    "layout",
    [
        *({"label": label} for label in ("{} Total", "Total {}", "{} 小計", "{}", "")),
        {"how": "mean"},
        {"how": "max"},
        {"regions": 4},
        {"regions": 4, "label": ""},
    ],
    ids=str,
)
@pytest.mark.parametrize("columns", [["qty", "sales"], ["qty"], ["sales"]], ids=str)
def test_subtotals_are_left_out(read, layout, columns):
    clean = sales(len(columns))[["store", *columns]]
    text = with_totals(clean, **layout).to_csv(index=False)
    table = read(text)
    assert table.fingerprint == read(clean.to_csv(index=False)).fingerprint
    assert {finding.code for finding in table.findings} == {"totals_row"}
    assert len(read(text, keep_totals=True).raw) == text.count("\n") - 1


@pytest.mark.parametrize("label", ["{}", "{} Total"])
def test_subtotals_above_their_blocks_are_left_out(label):
    clean = sales()
    table = read_table(with_totals(clean, label)[::-1], ReadOptions())
    assert table.typed["sales"].tolist() == clean["sales"][::-1].tolist()


def test_labelled_subtotals_may_miss_the_sum_of_rounded_parts():
    clean = sales().eval("sales = sales / 10")[["store", "sales"]]
    assert len(read_table(with_totals(clean).round(), ReadOptions()).raw) == len(clean)


def test_a_test_file_loses_its_subtotals_too():
    specs = list(read_table(sales(), ReadOptions()).columns.values())
    assert len(read_like(with_totals(sales(1)), specs, {}, ReadOptions()).raw) == len(sales(1))


@pytest.mark.parametrize("name", ["Total", "Total Wine", "Claim total", "Sum Ltd"])
def test_a_name_with_the_word_total_is_a_value(name):
    table = sales().replace({"Store 03": name, "Store 07": name})
    assert len(read_table(table, ReadOptions()).raw) == len(table)


def test_a_product_named_after_the_one_above_is_a_value():
    table = sales().replace({"Store 03": "Store 02 Total"})
    assert len(read_table(table, ReadOptions()).raw) == len(table)


def test_sums_by_chance_or_by_design_are_rows():
    random = np.random.default_rng(0)
    for rows in [12, 20, 40, 100] * 15:
        columns = [
            *(random.poisson(mean, rows) for mean in (0.3, 1, 3, 30)),
            *(random.integers(-size, size, rows) for size in (2, 5, 50)),
            random.lognormal(2, 2, rows).round(),
            random.normal(size=rows).round(1),
            np.tile([10, 20, 30], rows)[:rows],
            np.repeat(random.uniform(1, 99, rows), 2)[:rows],
            2.0 ** np.arange(rows),
        ]
        assert len(read_table(pd.DataFrame(dict(enumerate(columns))), ReadOptions()).raw) == rows
