import json
import runpy
import tomllib

import numpy as np
import pandas as pd
import pytest
from sklearn import datasets

from foldwise import Problem
from foldwise.applying.checking import check_problem
from foldwise.steps.data.loading import load_dataset
from support import ROOT, SHARED, TITANIC, mixed_table, modelled, needs_shared

KINDS = runpy.run_path(ROOT / "benchmarks" / "verdict_structures.py")["KINDS"]


def made(name, signal=0, seed=0):
    return KINDS[name][signal](seed)[0]


def dataset(table, kept=None, **options):
    return load_dataset(Problem(data=table, target="y", **options), kept=kept)


def chosen(found):
    second = found.other_use and found.other_use.splitter.split.audience
    return found.split_choice.kind, found.split_choice.by, second


@pytest.mark.parametrize(
    "name, expected",
    [
        ("visits, with dates", ("group", ("patient",), None)),
        ("visits, id called 'code7'", ("group", ("code7",), None)),
        ("visits, id is a pair", ("group", ("site", "seq"), None)),
        ("visits, no id", ("runs", ("visit",), None)),
        ("near-copies", ("copies", (), None)),
        ("known or new customers", ("random", (), "new values of 'buyer'")),
        ("random walks, dated", ("time", ("day",), None)),
        ("random walks, no date", ("random", (), "other stretches of the file")),
        ("panel of stores", ("time", ("week",), None)),
        ("random walks, shuffled serial", ("random", (), "other stretches of 'k'")),
        ("panel, numbered and shuffled", ("time", ("week",), None)),
        ("panel of 8 weeks", ("time", ("week",), None)),
        ("independent rows", ("random", (), None)),
    ],
)
def test_the_split_follows_the_structure(name, expected):
    assert chosen(dataset(made(name, signal=1))) == expected


@pytest.mark.parametrize("seed", range(3))
def test_both_exports_of_a_row_are_on_one_side(seed):
    found = dataset(made("exported twice", seed=seed))
    batches = found.holdout.table["batch"].value_counts()
    assert found.training.splitter.split.kind == "group"
    assert abs(batches["first"] - batches["second"]) <= 1


def test_close_copies_of_a_part_of_the_rows_stay_together():
    table = mixed_table(500).assign(**{n: np.random.default_rng(ord(n)).random(500) for n in "pq"})
    again = table.head(150).assign(p=table["p"] + 1e-4)
    found = dataset(pd.concat([table, again], ignore_index=True))
    assert not set(found.holdout.table["q"]) & set(found.training.rows.table["q"])


def test_the_neighbours_in_a_series_are_not_taken_for_copies():
    table = made("panel of stores").drop(columns=["x0", "x1"])
    assert chosen(dataset(table.assign(area=table["store"].str[-1]))) == ("time", ("week",), None)


def test_a_factorial_design_has_no_entities():
    table = pd.MultiIndex.from_product([range(12)] * 3, names=list("abc")).to_frame(index=False)
    noise = np.random.default_rng(0).normal(0, 0.2, len(table))
    assert chosen(dataset(table.assign(y=np.sin(table.a / 2) + table.b + noise)))[0] == "random"


@pytest.mark.parametrize("wording", ["R{}", "called about the bill, outcome {}"])
def test_codes_of_the_outcome_are_a_leak_and_not_entities(wording):
    table = mixed_table(800)
    code = 2 * np.random.default_rng(0).integers(15, size=800) + pd.factorize(table["y"])[0]
    checked = check_problem(
        Problem(data=table.assign(end=[*map(wording.format, code)]), target="y")
    )
    assert checked.split.kind == "random"
    assert [f.columns for f in checked.findings if f.severity == "blocker"] == [["end"]]


def test_a_table_of_few_values_pasted_twice_is_not_taken_as_natural_repeats():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(4, size=(300, 5)), columns=list("abcde"))
    table = pd.concat([table.assign(y=random.integers(2, size=300))] * 2, ignore_index=True)
    found = dataset(table)
    assert found.holdout.table.merge(found.training.rows.table).empty


def test_entities_and_copies_are_found_in_a_large_table():
    random = np.random.default_rng(0)
    who = random.permutation(np.arange(10_000).repeat(3))
    values = random.normal(size=(10_000, 6))[who] + random.normal(0, 0.01, (30_000, 6))
    table = pd.DataFrame(values, columns=list("abcdef")).assign(
        y=random.integers(2, size=10_000)[who]
    )
    assert chosen(dataset(table.assign(who=who)))[:2] == ("group", ("who",))
    found = dataset(table)
    owner = pd.Series(who, table["a"])
    held, trained = (owner[side.table["a"]] for side in (found.holdout, found.training.rows))
    assert np.isin(held, trained).mean() < 0.01


def ordinary_tables():
    random = np.random.default_rng(0)
    grid = random.integers(6, size=(1200, 5))
    yield "mixed", mixed_table(600, "multiclass")
    yield "sorted by target", mixed_table(600, "regression").sort_values("y")
    yield "titanic", pd.read_csv(TITANIC).rename(columns={"Survived": "y"})
    for name, (X, y) in {
        "a rule on a grid": (grid, grid[:, 0] + grid[:, 1] * grid[:, 2] > 8),
        "iris": datasets.load_iris(return_X_y=True),
        "digits": datasets.load_digits(return_X_y=True),
        "moons": datasets.make_moons(800, noise=0.2, random_state=0),
    }.items():
        yield name, pd.DataFrame(X).add_prefix("x").assign(y=y)


@pytest.mark.parametrize("table", [pytest.param(t, id=name) for name, t in ordinary_tables()])
def test_ordinary_tables_are_split_at_random(table):
    assert chosen(dataset(table)) == ("random", (), None)


def test_an_inferred_group_is_the_stated_one_whatever_the_order_or_the_options():
    table = made("visits of a patient")
    stated = dataset(table, group="patient")
    for found in (dataset(table.iloc[::-1], seed=3), dataset(table, drop=["patient", "age"])):
        assert found.holdout_fingerprint == stated.holdout_fingerprint
    assert dataset(table).training.features == stated.training.features


def test_a_panel_keeps_its_entity_as_a_feature_and_is_not_refitted():
    found = dataset(made("panel of stores"))
    assert "store" in found.training.features and not found.problem.refits


def test_split_random_answers_and_check_shows_the_same_choice():
    table = made("visits of a patient")
    assert chosen(dataset(table, split="random")) == ("random", (), None)
    checked = check_problem(Problem(data=table, target="y")).to_dict()
    assert checked["split"] == dataset(table).training.splitter.split.to_dict()
    messages = {finding["code"]: finding["message"] for finding in checked["findings"]}
    assert "--split random" in messages["split_inferred"]


@pytest.mark.parametrize("name", ["near-copies", "panel of stores", "known or new customers"])
def test_the_logged_problem_holds_the_choice(name, tmp_path):
    made(name).to_csv(tmp_path / "table.csv", index=False)
    first = dataset(tmp_path / "table.csv")
    (tmp_path / "problem.toml").write_text(first.problem.to_toml())
    again = load_dataset(Problem.from_file(tmp_path / "problem.toml"))
    assert tomllib.loads(first.problem.to_toml())["split"]["kind"] == first.split_choice.kind
    assert chosen(again) == chosen(first)
    assert again.holdout_fingerprint == first.holdout_fingerprint


def test_the_champions_split_holds_and_a_new_structure_gets_the_second_score():
    visits, plain = made("visits of a patient"), dataset(mixed_table(200))
    kept = plain.split_choice.model_dump(mode="json")
    assert chosen(dataset(visits, kept)) == ("random", (), "new values of 'patient'")
    assert chosen(dataset(visits, kept | {"stated": True})) == ("random", (), None)
    assert chosen(dataset(visits, kept, group="patient")) == ("group", ("patient",), None)

    grouped = dataset(visits).split_choice.model_dump(mode="json")
    noise = visits.assign(y=np.random.default_rng(0).permutation(list(visits["y"])))
    assert chosen(dataset(noise, grouped)) == ("group", ("patient",), None)
    assert chosen(dataset(mixed_table(200), grouped)) == ("random", (), None)


def test_a_structure_that_a_dropped_leak_hid_gets_the_second_score():
    table = made("known or new customers")
    leaky = table.assign(total=table["y"] + (table["x1"] > 0))
    assert chosen(dataset(leaky)) == ("random", (), None)
    assert chosen(dataset(leaky, drop="total"))[::2] == ("random", "new values of 'buyer'")


def test_where_only_known_entities_can_be_predicted_the_no_go_asks():
    table = made("known or new customers")
    judged = modelled(table, models="ridge").evaluation
    assert judged.verdict == "no-go"
    assert judged.other_use.scores["rmse"].value > 1.3 * judged.scores["rmse"].value
    (advice,) = judged.advice
    assert "--group buyer" in advice and "--split random" in advice
    assert modelled(table, models="ridge", split="random").evaluation.verdict == "go"
    assert modelled(made("known or new customers", 1), models="ridge").evaluation.verdict == "go"


def test_a_requirement_must_hold_for_both_uses():
    table = made("known or new customers", 1)
    judged = modelled(table, models="ridge", require="r2>=0.6").evaluation
    assert judged.requirements[0].met and judged.verdict == "no-go"
    assert judged.reasons[0].startswith("On new values of 'buyer', it misses r2>=0.6")
    assert "--split random" in judged.advice[0]


def shared_tables(folder):
    index = SHARED / folder / "index.json"
    return json.loads(index.read_text(encoding="utf-8")) if index.exists() else []


@needs_shared
@pytest.mark.parametrize("entry", shared_tables("panels"), ids=lambda entry: entry["file"])
def test_real_panels_are_split_by_their_entity(entry):
    found = load_dataset(Problem(data=SHARED / "panels" / entry["file"], target=entry["target"]))
    assert list(found.split_choice.by) == list(np.atleast_1d(entry["entity"]))


@needs_shared
@pytest.mark.parametrize("entry", shared_tables("time"), ids=lambda entry: entry["name"])
def test_real_series_are_split_by_their_time(entry):
    data = SHARED / "time" / f"{entry['name']}.csv.gz"
    found = load_dataset(Problem(data=data, target=entry["target"]))
    assert chosen(found) == ("time", (entry["time"],), None)
