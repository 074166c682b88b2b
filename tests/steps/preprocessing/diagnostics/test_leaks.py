import numpy as np
import pandas as pd
import pytest

from foldwise import Problem
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.preprocessing.diagnostics import diagnose
from support import mixed_table


def findings_of(table, **options):
    return diagnose(load_dataset(Problem(data=table, target="y", **options)).training)


def blockers(table, **options):
    found = findings_of(table, **options)
    return [(f.code, sorted(f.columns)) for f in found if f.severity == "blocker"]


def noise(rows, columns, seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, columns))
    return pd.DataFrame(values, columns=[f"x{i}" for i in range(columns)])


def sometimes(share, rows=600):
    return np.random.default_rng(5).random(rows) < share


def jitter(size, rows=600):
    return np.random.default_rng(6).normal(0, size, rows)


COPIES = {
    "the same labels": ("binary", lambda y: y),
    "other labels": ("multiclass", lambda y: y.map({"low": "c", "mid": "a", "high": "b"})),
    "codes in no order": ("multiclass", lambda y: y.map({"low": 7, "mid": 90, "high": 12})),
    "finer labels": ("binary", lambda y: y + pd.Series(np.arange(600) % 9).astype(str)),
    "a few rows astray": ("binary", lambda y: ((y == "yes") ^ sometimes(0.015)).astype(int)),
    "a noisy score": ("binary", lambda y: (y == "yes") + jitter(0.1)),
    "an amount paid by one class": ("binary", lambda y: (y == "yes") * np.exp(jitter(1))),
    "half blank": ("binary", lambda y: y.mask(sometimes(0.5))),
    "other units": ("regression", lambda y: 32 - 1.8 * y),
    "an exponential": ("regression", np.exp),
    "noisy values": ("regression", lambda y: y + jitter(0.1)),
    "named bands": ("regression", lambda y: pd.qcut(y, 4, labels=list("dacb")).astype(str)),
    "a flag for high values": ("regression", lambda y: (y > 1).astype(int)),
}


@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_of_the_target_is_a_blocker(kind):
    task, encode = COPIES[kind]
    table = mixed_table(600, task)
    assert blockers(table.assign(suspect=encode(table["y"]))) == [("leak_copy", ["suspect"])]


FORMULAS = {
    "sum": (lambda t: t.x0 + t.x1, ["x0", "x1"]),
    "difference of near twins": (lambda t: t.twin - t.x3, ["twin", "x3"]),
    "six parts": (lambda t: t.iloc[:, :6].sum(axis=1), [f"x{i}" for i in range(6)]),
    "nearly": (lambda t: t.x0 + t.x1 - t.x2 + jitter(0.1), ["x0", "x1", "x2"]),
    "a few rows wrong": (lambda t: t.x0 + t.x1 + 9 * sometimes(0.03), ["x0", "x1"]),
    "with tax": (lambda t: (t.x0 + t.x1) * 1.08, ["x0", "x1"]),
    "blank means nothing": (lambda t: t.x0 + t.tip.fillna(0), ["tip", "x0"]),
    "product": (lambda t: t.price * t.quantity, ["price", "quantity"]),
    "hours between dates": (lambda t: (t.end - t.start) / pd.Timedelta("1h"), ["end", "start"]),
}


def parts():
    random, table = np.random.default_rng(1), noise(600, 12)
    start = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(0, 900, 600), "D")
    return table.assign(
        twin=table.x3 + random.normal(0, 0.01, 600),
        tip=pd.Series(random.exponential(size=600)).mask(sometimes(0.85)),
        price=random.uniform(1, 50, 600),
        quantity=random.integers(1, 20, 600),
        start=start,
        end=start + pd.to_timedelta(random.integers(1, 200, 600), "h"),
    )


@pytest.mark.parametrize("kind", FORMULAS)
def test_a_target_worked_out_from_columns_names_exactly_those(kind):
    formula, names = FORMULAS[kind]
    table = parts()
    assert blockers(table.assign(y=formula(table))) == [("leak_formula", names)]


def test_a_part_with_unknown_values_is_still_found():
    table = noise(600, 5)
    table = table.assign(y=table.x0 - table.x1, x1=table.x1.mask(sometimes(0.3)))
    assert blockers(table) == [("leak_formula", ["x0", "x1"])]


def test_a_small_count_taken_for_classes_is_still_a_sum():
    table = (noise(600, 6) > 0).astype(int)
    table = table.assign(y=table.x0 + table.x1 + table.x2, size=jitter(1))
    assert blockers(table, task="classification") == [("leak_formula", ["x0", "x1", "x2"])]


def test_a_sum_is_found_among_more_columns_than_rows():
    table = noise(150, 600)
    assert blockers(table.assign(y=table.x17 - table.x555)) == [("leak_formula", ["x17", "x555"])]


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_column_filled_for_one_outcome_is_a_blocker(task):
    table = mixed_table(600, task)
    if task == "regression":
        filled = table["y"] > 2
    else:
        filled = table["y"].isin(["yes", "high"]) ^ sometimes(0.02)
    table["refund"] = pd.Series(jitter(1)).where(filled)
    assert blockers(table) == [("leak_blank", ["refund"])]


@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_a_counter_in_a_sorted_file_never_reaches_the_model_unchallenged(task):
    table = mixed_table(600, task).sort_values("y", ignore_index=True)
    table["row"] = np.arange(600)
    table["filed"] = np.random.default_rng(0).integers(1, 90, 600).cumsum()
    training = load_dataset(Problem(data=table, target="y", types={"filed": "number"})).training
    found = {finding.code: finding for finding in diagnose(training)}
    assert "row" not in training.features
    assert found["sorted_by_target"].columns == ["row"]
    assert (found["leak_row_order"].severity, found["leak_row_order"].columns) == (
        "blocker",
        ["filed"],
    )


def test_a_leak_blocks_until_every_named_column_is_answered():
    table = noise(600, 5)
    table["y"] = table.x0 + table.x1
    half_answered = findings_of(table, keep="x0")[0]
    assert half_answered.severity == "blocker"
    assert "--drop x1" in half_answered.message
    assert "--keep x0" not in half_answered.message
    assert [f.code for f in findings_of(table, keep=["X0", "x1"])] == ["kept_suspect"]
    assert blockers(table, drop="x1") == []


def test_the_hold_out_is_not_searched():
    table = noise(300, 4).assign(y=jitter(1, 300))
    test = noise(3000, 4, seed=2)
    assert blockers(table, test=test.assign(y=test.x0)) == []
    assert blockers(test.assign(y=test.x0), test=table) == [("leak_copy", ["x0"])]


def test_a_copy_of_a_very_rare_class_is_found_in_a_large_table():
    table = noise(60_000, 2).assign(y=(np.arange(60_000) % 4000 == 7).astype(int))
    assert blockers(table.assign(flag=table.y)) == [("leak_copy", ["flag"])]


@pytest.mark.parametrize("seed", range(12))
def test_honest_and_lucky_columns_raise_no_alarm(seed):
    random = np.random.default_rng(seed)
    task = ["binary", "multiclass", "regression"][seed % 3]
    assert blockers(mixed_table(int(random.choice([40, 200, 1500])), task, seed, signal=2)) == []
    few_rows = noise(30, 120, seed)
    assert blockers(few_rows.assign(y=mixed_table(30, task, seed + 99)["y"])) == []


HONEST = {
    "a smooth curve": lambda t: np.sin(3 * t.x0) + jitter(0.05),
    "a close weighted sum": lambda t: 3 * t.x0 - 2 * t.x1 + jitter(0.1),
    "a noisy sum": lambda t: t.x0 + t.x1 + jitter(0.3),
    "a large effect": lambda t: 12 * t.treated + jitter(1),
    "a shared missing marker": lambda t: pd.Series(jitter(1)).mask(t.sensor == -999, -999),
}


@pytest.mark.parametrize("kind", HONEST)
def test_an_easy_target_is_no_leak(kind):
    table = noise(600, 4).assign(treated=sometimes(0.5).astype(int))
    table["sensor"] = table.x3.mask(np.arange(600) % 20 == 0, -999)
    assert blockers(table.assign(y=HONEST[kind](table))) == []


def test_near_copies_within_a_group_are_no_leak_under_group():
    random = np.random.default_rng(0)
    group = np.repeat(np.arange(40), 60)
    table = noise(40, 3).iloc[group].reset_index(drop=True) + random.normal(0, 1e-4, (2400, 3))
    table = table.assign(patient=[f"p{g}" for g in group], y=random.integers(0, 2, 40)[group])
    assert blockers(table, group="patient") == []
    assert blockers(table.assign(flag=table.y), group="patient") == [("leak_copy", ["flag"])]
