"""How a table is laid out as series: frequencies, seasons, gaps and ends."""

import numpy as np
import pandas as pd
import pytest

from foldwise import InputError, Problem
from foldwise.steps.data.loading import load_dataset
from support import modelled


def dataset_of(table, **options):
    return load_dataset(Problem(data=table, target="y", **{"time": "day", "horizon": 3} | options))


def codes(dataset):
    return {finding.code for finding in dataset.findings}


def next_rows(table, **options):
    options = {"time": "day", "horizon": 3, "models": "theta"} | options
    return modelled(table, **options).shipped.predict_typed(pd.DataFrame())


def series_at(times):
    return pd.DataFrame({"day": times, "y": 50 + np.random.default_rng(0).normal(size=len(times))})


@pytest.mark.parametrize(
    ("step", "count", "seasons"),
    [
        ("15min", 300, [96, 4]),
        ("h", 600, [168, 24]),
        ("D", 60, [7]),
        ("B", 62, [5]),
        ("W-FRI", 160, [52]),
        ("2W", 40, [26]),
        ("MS", 48, [12]),
        ("ME", 48, [12]),
        ("QS", 30, [4]),
        ("QE", 30, [4]),
        ("YS", 30, []),
        ("YE", 30, []),
    ],
)
def test_the_next_times_are_those_that_pandas_gives(step, count, seasons):
    times = pd.date_range("1990-01-01", periods=count + 3, freq=step)
    table = series_at(times[:-3]).sample(frac=1, random_state=0)
    assert dataset_of(table).history.lags.seasons == seasons
    assert list(pd.to_datetime(next_rows(table)["day"])) == list(times[-3:])


@pytest.mark.parametrize(
    ("written", "first"),
    [
        (lambda p: p.strftime("%Y-%m"), "2004-01-01"),
        (lambda p: p.strftime("%Y %b"), "2004-01-01"),
        (lambda p: p.strftime("%b %Y"), "2004-01-01"),
        (lambda p: pd.period_range("1992", periods=48, freq="Q").strftime("%Y Q%q"), "2004-01-01"),
        (lambda p: pd.period_range("1992", periods=48, freq="Q").astype(str), "2004-01-01"),
        (
            lambda p: pd.date_range("2020-03-02", periods=48, freq="7D").strftime("%G-W%V"),
            "2021-02-01",
        ),
        (lambda p: np.arange(1970, 2018), "2018"),
        (lambda p: np.arange(1, 49), "49"),
    ],
)
def test_periods_are_read_as_people_write_them(written, first):
    table = series_at(written(pd.period_range("2000-01", periods=48, freq="M")))
    assert str(next_rows(table)["day"][0]) == first


def test_a_year_and_month_in_one_number_are_refused_until_they_are_called_dates():
    table = series_at(pd.period_range("2000-01", periods=48, freq="M").strftime("%Y%m").astype(int))
    with pytest.raises(InputError, match="seems to join a year and a month"):
        dataset_of(table.rename(columns={"day": "t"}), time="t")
    assert next_rows(table, types={"day": "datetime"})["day"][0] == "2004-01-01"


@pytest.mark.parametrize("is_naive", [True, False])
def test_hours_run_through_both_changes_of_daylight_saving(is_naive):
    times = pd.date_range("2024-03-29", "2024-11-05", freq="h", tz="Europe/Berlin")
    written = times.tz_localize(None).astype(str) if is_naive else times.astype(str)
    history = dataset_of(series_at(written)).history
    assert history.lags.seasons == [168, 24]
    assert np.isnan(history.panel.values).sum() == is_naive
    [following] = history.lags.frequency.written(np.array([history.panel.origin + 1]))
    assert following == ("2024-11-05T01:00:00" if is_naive else "2024-11-05T00:00:00Z")


def test_local_midnights_keep_their_dates():
    times = pd.date_range("2024-02-01", "2024-04-30", tz="Europe/Berlin").astype(str)
    assert list(next_rows(series_at(times))["day"]) == ["2024-05-01", "2024-05-02", "2024-05-03"]


def test_series_are_inferred_from_a_pair_of_columns(sales):
    table = sales(stores=4)
    number = table["store"].str[-1].astype(int)
    table = table.assign(region=number // 2, line=np.array(["a", "b"])[number % 2])
    dataset = dataset_of(table.drop(columns="store"))
    assert set(dataset.problem.series) == {"region", "line"}
    assert {"series_inferred", "not_known_ahead", "frequency"} <= codes(dataset)


def test_rows_that_share_a_step_are_refused_until_they_are_joined(sales):
    table = sales()[["store", "day", "y"]]
    twice = pd.concat([table, table.assign(y=table["y"] + 2)])
    with pytest.raises(InputError, match="repeat the series and step") as refused:
        dataset_of(twice, series=["store"])
    assert "--aggregate sum" in refused.value.hint
    values = dataset_of(table).history.panel.values
    for how, expected in (("sum", 2 * values + 2), ("mean", values + 1)):
        joined = dataset_of(twice, series=["store"], aggregate=how).history.panel.values
        np.testing.assert_allclose(joined, expected)


def test_receipts_are_summed_by_week_and_the_unfinished_week_is_forecast():
    random = np.random.default_rng(0)
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.uniform(0, 283, 6000), "D")
    table = pd.DataFrame({"day": times.floor("s"), "y": random.gamma(5, 2, 6000).round(2)})
    with pytest.raises(InputError, match="not evenly spaced"):
        dataset_of(table)
    dataset = dataset_of(table, frequency="week", aggregate="sum")
    weekly = table.resample("W", on="day")["y"].sum()
    np.testing.assert_allclose(dataset.history.panel.values[0], weekly[:-1])
    assert "partial_period" in codes(dataset)


def test_a_last_period_that_falls_like_an_unfinished_one_is_not_continued():
    table = series_at(pd.date_range("2019-01-01", periods=48, freq="MS"))
    table.loc[47, "y"] = 12
    assert "partial_period" in codes(dataset_of(table))
    assert next_rows(table)["prediction"].between(47, 53).all()


def test_gaps_are_zero_only_where_rows_are_written_for_sales_alone(sales):
    table = sales()[["store", "day", "y"]]
    counts = np.random.default_rng(0).poisson(0.4, len(table))
    sparse = dataset_of(table.assign(y=counts)[counts > 0])
    assert {"series_gaps", "intermittent_series"} <= codes(sparse)
    assert np.nanmean(sparse.history.panel.values) == pytest.approx(counts.mean(), rel=0.05)
    assert sparse.training.metric.name == "rmse"
    holed = dataset_of(table.sample(frac=0.9, random_state=0))
    assert "series_gaps" in codes(holed)
    assert np.nanmin(holed.history.panel.values) > 0


def test_a_late_series_is_forecast_and_a_stopped_one_is_not(sales):
    table = sales()
    late = (table["store"] == "store 1") & (table["day"] < "2024-05-10")
    stopped = (table["store"] == "store 2") & (table["day"] > "2024-03-01")
    table = table[~late & ~stopped]
    assert {"late_series", "stopped_series"} <= codes(dataset_of(table, series=["store"]))
    rows = next_rows(table, series=["store"])
    assert list(rows["store"].unique()) == ["store 0", "store 1"]
    assert rows["prediction"][3:].between(100, 400).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"horizon": 100}, "too few to learn and test"),
        ({"time": "store"}, "neither dates nor numbers"),
        ({"time": None}, "without a time"),
        ({"horizon": None, "series": ["store"]}, "is for forecasts"),
        ({"series": ["shop"]}, "shop"),
        ({"known_ahead": ["y"]}, "target"),
        ({"series": ["day"]}, "day"),
        ({"weight": "visits"}, "does not apply"),
    ],
)
def test_what_cannot_be_forecast_is_refused(sales, options, message):
    with pytest.raises(InputError, match=message):
        dataset_of(sales(), **options)
