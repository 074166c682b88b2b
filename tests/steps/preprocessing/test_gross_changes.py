import json

import numpy as np
import pandas as pd
import pytest

from foldwise import Problem
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.preprocessing.gross_changes import GrossCheck
from foldwise.steps.preprocessing.inspection import inspect_dataset
from foldwise.steps.preprocessing.reference import describe_reference, sample_rows
from support import mixed_table, modelled

MEASURES = ["centred", "weight", "income", "heavy", "count", "sparse"]


def draw(rows, seed):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "centred": random.normal(size=rows),
            "weight": random.normal(70, 12, rows).round(),
            "income": random.lognormal(10, 1.5, rows),
            "heavy": random.standard_t(2, rows),
            "count": random.poisson(2, rows).astype(float),
            "sparse": random.exponential(size=rows) * (random.random(rows) < 0.2),
            "patchy": np.where(random.random(rows) < 0.45, np.nan, random.random(rows)),
            "day": random.integers(1, 366, rows).astype(float),
            "year": random.choice([2023.0, 2024.0], rows),
            "colour": random.choice(["red", "green", "blue"], rows),
        }
    )


def specs_of(table):
    return {n: ColumnSpec(n, "number" if table[n].dtype.kind == "f" else "category") for n in table}


def gross(training, new, accepted=()):
    check = GrossCheck(json.loads(json.dumps(describe_reference(training, specs_of(training)))))
    check.add(new)
    return [finding.columns[0] for finding in check.findings(accepted)]


@pytest.mark.parametrize(("trained", "new"), [(60, 10), (100, 3000), (1000, 15), (1000, 300)])
def test_fresh_rows_are_never_a_gross_change(trained, new):
    assert not any(gross(draw(trained, seed), draw(new, 100 + seed)) for seed in range(10))


@pytest.mark.parametrize("factor", [100, 0.01])
def test_a_unit_changed_a_hundredfold_is_found_in_every_kind_of_column(factor):
    for seed in range(3):
        new = draw(200, 100 + seed)
        assert gross(draw(800, seed), new.assign(**new[MEASURES] * factor)) == MEASURES


def test_pounds_blanks_codes_and_a_part_in_another_unit_are_found_unless_accepted():
    new = draw(300, 1).replace({"red": "R", "green": "G", "blue": "B"})
    new["weight"] *= 2.2
    new.loc[60:, "income"] = np.nan
    new.loc[:59, "count"] *= 1000
    assert gross(draw(800, 0), new) == ["weight", "income", "count", "colour"]
    assert gross(draw(800, 0), new, ["Weight", "count"]) == ["income", "colour"]


@pytest.mark.parametrize("days", [(1, 1), (1, 7), (366, 420), (600, 607)])
def test_the_passing_of_time_and_mere_drift_are_no_gross_change(days):
    new = draw(300, 1).assign(day=np.linspace(*days, 300).round(), year=2025.0, colour="teal")
    assert gross(draw(800, 0), new.assign(weight=new["weight"] * 1.2)) == []


def test_the_stored_sample_is_balanced_and_holds_no_rare_word():
    table = draw(3000, 0).assign(note=[f"call Person{i}x today" for i in range(3000)])
    specs = specs_of(table) | {"note": ColumnSpec("note", "text")}
    sample = sample_rows(describe_reference(table, specs), list(specs.values()))
    assert sample["colour"].value_counts(normalize=True).sub(1 / 3).abs().max() < 0.04
    assert abs(sample["centred"].mean()) < 0.06
    assert sample["note"].str.fullmatch(r"call \w+ today").all()
    assert not sample["note"].str.contains("Person").any()


@pytest.fixture(scope="module")
def champion():
    return modelled(mixed_table(500, "regression"), models="ridge").model


@pytest.mark.parametrize(
    ("change", "options", "found", "suite_fails"),
    [
        (lambda t: t, {}, [], False),
        (lambda t: t.assign(age=t["age"] * 100), {}, [("gross_change", "age")], True),
        (lambda t: t.assign(y=t["y"] * 100), {}, [("gross_change", "y")], False),
        (lambda t: t.assign(size=np.nan), {}, [("gross_change", "size")], True),
        (lambda t: t.assign(size=np.nan), {"drop": ["size"]}, [], False),
        (lambda t: t[:200], {}, [("gross_change",)], True),
        (lambda t: t[:200], {"accept_change": ["rows"]}, [], True),
        (lambda t: t.replace({"red": "teal"}), {}, [("unlike_champion", "colour")], True),
    ],
)
def test_todays_table_is_held_to_the_champions_suite(champion, change, options, found, suite_fails):
    table = change(mixed_table(500, "regression", seed=1))
    dataset = load_dataset(Problem(data=table, target="y", **options))
    validation = inspect_dataset(dataset, champion).validation
    assert [(finding.code, *finding.columns) for finding in validation.findings] == found
    assert validation.result["success"] is not suite_fails
