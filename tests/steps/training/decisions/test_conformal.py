import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import pytest

from foldwise.core.rows import Rows
from foldwise.runtime.decision import Decision
from foldwise.steps.training.decisions.conformal import fit_intervals, often_zero_until

SPREADS = {
    "even": lambda table, values: np.ones(len(values)),
    "value": lambda table, values: values / 10,
    "number": lambda table, values: np.exp(table["size"].fillna(1.5) / 2),
    "level": lambda table, values: np.where(table["shop"] == "東京", 4.0, 1.0),
}


def drawn(rows, seed, spread):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "size": np.where(random.random(rows) < 0.1, np.nan, random.normal(size=rows)),
            "shop": pd.array(random.choice(["東京", "b", "c"], rows), dtype="str"),
        }
    )
    values = random.uniform(5, 50, rows)
    scale = np.asarray(SPREADS[spread](table, values))
    return table, values, values + scale * random.normal(size=rows), scale


def fitted(table, values, y, coverage=0.9, weight=1.0):
    rows = Rows(table, y, np.arange(len(y)), weight * np.ones(len(y)))
    found = fit_intervals(values, rows, list(table), False, coverage)
    return Decision(**json.loads(json.dumps(asdict(found), allow_nan=False)))


@pytest.mark.parametrize("spread", SPREADS)
def test_easy_and_hard_rows_are_both_covered(spread):
    table, values, y, scale = drawn(20_000, 1, spread)
    low, high = fitted(*drawn(3000, 0, spread)[:3]).interval(values, table)
    covered = ((low <= y) & (y <= high))[np.argsort(scale, kind="stable")]
    assert covered.mean() == pytest.approx(0.9, abs=0.015)
    for quarter in np.split(covered, 4):
        assert quarter.mean() == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_few_rows_give_the_coverage_on_average(coverage):
    table, values, y, _ = drawn(2000, 10**6, "level")
    shares = []
    for seed in range(60):
        low, high = fitted(*drawn(80, seed, "level")[:3], coverage).interval(values, table)
        shares.append(np.mean((low <= y) & (y <= high)))
    assert np.mean(shares) == pytest.approx(coverage, abs=0.025)


def test_even_errors_give_one_width_of_the_normal_quantiles():
    decision = fitted(*drawn(10_000, 0, "even")[:3])
    assert not decision.factors
    assert (decision.below, decision.above) == pytest.approx((1.645, 1.645), abs=0.06)


def test_an_exact_model_gets_no_width():
    table, values, _, _ = drawn(200, 0, "even")
    np.testing.assert_array_equal(
        fitted(table, values, values).interval(values, table), [values] * 2
    )


def test_new_levels_blanks_and_single_rows_get_finite_intervals():
    decision = fitted(*drawn(2000, 0, "level")[:3])
    table = pd.DataFrame({"size": [np.nan, 1e9, 0], "shop": pd.array(["new", None, "東京"], "str")})
    values = np.array([-5.0, 10, 1e6])
    low, high = decision.interval(values, table)
    assert (np.isfinite(high - low) & (low < values) & (values < high)).all()
    assert decision.interval(values[2:], table[2:]) == (low[2], high[2])


def test_the_coverage_is_a_share_of_the_weight():
    def weighted(seed):
        table, values, y, scale = drawn(8000, seed, "level")
        return table[["size"]], values, y, scale**2

    table, values, y, weight = weighted(1)
    low, high = fitted(*weighted(0)[:3], weight=weighted(0)[3]).interval(values, table)
    assert np.average((low <= y) & (y <= high), weights=weight) == pytest.approx(0.9, abs=0.02)


def test_an_interval_starts_at_zero_where_zero_is_a_common_outcome():
    random = np.random.default_rng(0)
    rates = np.exp(random.uniform(-2, 3, 4000))
    y = 100.0 * random.poisson(rates)
    rows = Rows(pd.DataFrame(index=range(4000)), y, np.arange(4000), np.ones(4000))
    until = often_zero_until(100 * rates, rows, 0.9)
    # A Poisson count is zero one time in twenty at a rate of log(20).
    assert until == pytest.approx(100 * np.log(20), rel=0.2)
    decision = Decision(below=10.0, above=10.0, floor=0.0, often_zero_until=until)
    assert decision.interval(np.array([150.0, 900.0]), rows.table)[0].tolist() == [0, 890]
