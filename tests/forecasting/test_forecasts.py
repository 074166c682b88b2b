"""What a forecast knows, what it gives, and its verdict."""

import numpy as np
import pandas as pd
import pytest

from foldwise import Problem
from foldwise.runtime.forecasting.lags import STEP
from foldwise.runtime.forecasting.panel import CannotForecast
from foldwise.runtime.forecasting.smoothing import DAMPING, classical_forecasts, smoothed
from foldwise.runtime.storage import PICKLE, load_model, save_model
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.data.splitters.rolling_origin import ORIGIN
from support import modelled

OPTIONS = {"time": "day", "horizon": 7}
OUTPUTS = ["prediction", "prediction_low", "prediction_high"]


@pytest.fixture(scope="module")
def table(sales):
    return sales(days=154)


@pytest.fixture(scope="module")
def result(table):
    return modelled(table[table["day"] < "2024-05-20"], known_ahead=["promotion"], **OPTIONS)


def week_from(table, day):
    """The history before `day`, then a week that has only what is known ahead."""
    rows = table[table["day"] < pd.Timestamp(day) + pd.Timedelta(days=7)].copy()
    rows.loc[rows["day"] >= day, ["y", "visits"]] = np.nan
    return rows


def test_it_beats_the_rivals_by_what_is_known_ahead(result, table):
    evaluation = result.evaluation
    assert evaluation.verdict == "go"
    assert {"last value", "last season", "recent mean"} <= set(evaluation.rivals)
    assert {"mae", "wape", "mase"} <= set(evaluation.scores)
    assert evaluation.scores["mase"].value < 0.5
    rows = result.shipped.predict(week_from(table, "2024-05-20"))
    assert list(rows) == ["store", "day", *OUTPUTS]
    actual = table[table["day"].between("2024-05-20", "2024-05-26")]
    assert list(rows["day"]) == list(actual["day"].astype(str))
    assert np.abs(rows["prediction"] / actual["y"].to_numpy() - 1).mean() < 0.08


def test_no_value_after_an_origin_reaches_its_rows(table):
    def rows_from(data, origin):
        dataset = load_dataset(Problem(data=data, target="y", known_ahead=["promotion"], **OPTIONS))
        rows = pd.concat([dataset.training.rows.table, dataset.holdout.table])
        return rows[rows[ORIGIN] <= origin]

    random = np.random.default_rng(1)
    for origin in (40, 100, 130):
        changed, later = table.copy(), table["day"] > table["day"][origin]
        changed.loc[later, ["y", "visits"]] *= random.uniform(0.9, 9, (later.sum(), 2))
        pd.testing.assert_frame_equal(rows_from(changed, origin), rows_from(table, origin))


def test_other_columns_after_the_origin_change_nothing(result, table):
    rows = week_from(table, "2024-05-27")
    told = rows.assign(visits=rows["visits"].fillna(1e6))
    pd.testing.assert_frame_equal(result.shipped.predict(told), result.shipped.predict(rows))


def test_an_earlier_origin_does_not_read_the_stored_history_after_it(result, table):
    rows = week_from(table, "2024-05-06")
    model = result.shipped
    before = model.predict(rows)
    model.history.values[:, -14:] *= 100
    try:
        pd.testing.assert_frame_equal(model.predict(rows), before)
    finally:
        model.history.values[:, -14:] /= 100


def test_every_cut_fits_only_values_before_the_forecasts_that_it_scores(result):
    dataset = result.dataset
    rows = dataset.training.rows.table
    cuts = [(rows.iloc[fold.fit], rows.iloc[fold.score]) for fold in dataset.training.folds]
    for fit, scored in [*cuts, (rows, dataset.holdout.table)]:
        assert (fit[ORIGIN] + fit[STEP]).max() <= scored[ORIGIN].min()
    assert dataset.holdout.table[ORIGIN].nunique() > 10


def test_newer_rows_alone_continue_the_stored_history(result, table):
    whole = week_from(table, "2024-05-27")
    expected = result.shipped.predict(whole)
    assert expected["day"][0] == "2024-05-27"
    newer = whole[whole["day"] >= "2024-05-20"].sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(result.shipped.predict(newer), expected)
    alone = result.shipped.predict(newer[newer["store"] == "store 1"])
    pd.testing.assert_frame_equal(alone, expected[7:14].reset_index(drop=True))


def test_it_names_what_it_needs_to_know_ahead(result):
    with pytest.raises(CannotForecast, match=r"'promotion'.*2024-05-20 to 2024-05-26"):
        result.shipped.predict(pd.DataFrame())


def test_it_is_stored_without_pickle(result, table, tmp_path):
    save_model(result.shipped, tmp_path)
    assert not (tmp_path / PICKLE).exists()
    rows = week_from(table, "2024-05-20")
    pd.testing.assert_frame_equal(load_model(tmp_path).predict(rows), result.shipped.predict(rows))


def test_a_copy_of_the_target_that_is_named_as_known_ahead_blocks(table):
    found = modelled(table, known_ahead=["visits"], models="theta", **OPTIONS)
    assert found.evaluation.verdict == "no-go"
    assert ["visits"] in [each.columns for each in found.findings if each.severity == "blocker"]


def walks(seed, series, steps):
    values = np.random.default_rng(seed).normal(size=(series, steps)).cumsum(axis=1)
    days = pd.date_range("2020-01-01", periods=steps)
    names = np.repeat([f"s{number:03}" for number in range(series)], steps)
    return pd.DataFrame({"name": names, "day": np.tile(days, series), "y": values.ravel()})


def test_intervals_widen_and_cover_a_random_walk_which_is_no_go():
    table = walks(0, 150, 67)
    is_past = table["day"] < table["day"][60]
    found = modelled(table[is_past], models="last,theta,ridge", **OPTIONS)
    assert found.evaluation.verdict == "no-go"
    rows = found.shipped.predict(pd.DataFrame())
    widths = (rows["prediction_high"] - rows["prediction_low"]).to_numpy().reshape(150, 7)
    assert (np.diff(widths) > 0).all()
    np.testing.assert_allclose(widths.mean(axis=0), 2 * 1.645 * np.arange(1, 8) ** 0.5, rtol=0.2)
    actual = table["y"][~is_past].reset_index(drop=True)
    assert 0.85 < actual.between(rows["prediction_low"], rows["prediction_high"]).mean() < 0.95


def test_only_a_series_that_has_gone_below_zero_may_be_forecast_below_it():
    table = walks(1, 2, 80)
    table["y"] = np.where(table["name"] == "s000", np.abs(table["y"] / 9).round(), table["y"] - 30)
    rows = modelled(table, models="theta", **OPTIONS).shipped.predict(pd.DataFrame())
    assert rows[OUTPUTS][:7].min(axis=None) >= 0 > rows[OUTPUTS][7:].max(axis=None)


def test_the_filter_is_the_recursion_of_damped_trend_smoothing():
    values = np.random.default_rng(0).normal(size=50).cumsum()
    alpha, share = 0.4, 0.3
    level, trend = values[:4].mean(), 0.0
    for value in values:
        error = value - level - DAMPING * trend
        level, trend = (
            level + DAMPING * trend + alpha * error,
            DAMPING * trend + alpha * share * error,
        )
    found = smoothed(np.r_[np.full(5, np.nan), values][None], [(alpha, share)])
    np.testing.assert_allclose([found.level.item(), found.trend.item()], [level, trend])


def test_theta_continues_a_line_at_half_its_slope_and_repeats_a_season():
    steps = np.arange(1, 9)[None]
    line = classical_forecasts(np.arange(40.0)[None], 1, steps)["theta"]
    np.testing.assert_allclose(line, 39 + steps / 2, rtol=1e-3)
    season = np.tile([10.0, 20, 40, 30], 8)
    np.testing.assert_allclose(classical_forecasts(season[None], 4, steps)["theta"][0], season[:8])
