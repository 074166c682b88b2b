"""Leaks that settle part of a class, and the strong measurements that resemble them."""

import shlex

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import datasets

from foldwise import Problem
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.preprocessing.diagnostics import diagnose
from support import mixed_table

ROWS = 900


def blockers(table, **options):
    problem = Problem(data=table, target="y", **{"split": "random"} | options)
    return [f for f in diagnose(load_dataset(problem).training) if f.severity == "blocker"]


def named(table, **options):
    return [(finding.code, sorted(finding.columns)) for finding in blockers(table, **options)]


def notes(random, told, words, filler="ask bill plan price moved help late slow today", joint=" "):
    said = random.choice(filler.split(), (ROWS, 7)).astype(object)
    said[told, 3] = random.choice(words, told.sum())
    return {"note": [joint.join(row) for row in said]}


def dates(random, told):
    start = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 900, ROWS), "D")
    days = np.where(told, random.integers(1, 30, ROWS), random.integers(30, 90, ROWS))
    return {"start": start, "end": start + pd.to_timedelta(days, "D")}


def changed(random, told, labels):
    before = random.integers(len(labels), size=ROWS)
    after = (before + told * random.integers(1, len(labels), ROWS)) % len(labels)
    return {"before": np.array(labels)[before], "after": np.array(labels)[after]}


def paid(random, told, share=1.0):
    billed = random.lognormal(5, 1, ROWS)
    part = np.where(told, random.uniform(0.1, share, ROWS), random.uniform(share, 1, ROWS))
    return {"billed": billed, "paid": billed * part}


def both_flags(random, told):
    first, second = np.array([[0, 0], [0, 1], [1, 0]])[random.integers(3, size=ROWS)].T
    return {"locked": first | told, "called": second | told}


def filled(random, told):
    return {"reason": pd.Series(random.choice(["price", "moved"], ROWS)).where(told)}


JAPANESE = {"filler": "請求 料金 引越 遅延 相談 本日 機器 変更", "joint": "の"}
LEAKS = {
    "a word": ("leak_word", lambda r, told: notes(r, told, ["Cancelled"])),
    "synonyms": ("leak_word", lambda r, told: notes(r, told, ["cancelled", "terminated"])),
    "a Japanese word": ("leak_word", lambda r, told: notes(r, told, ["解約"], **JAPANESE)),
    "a duration": ("leak_pair", dates),
    "a changed plan": ("leak_pair", lambda r, told: changed(r, told, [*"abcd"])),
    "one of many": ("leak_pair", lambda r, told: changed(r, told, [f"p{n}" for n in range(60)])),
    "a changed price": ("leak_pair", lambda r, told: changed(r, told, np.arange(30) * 2.5)),
    "paid below billed": ("leak_pair", paid),
    "paid below a share": ("leak_pair", lambda r, told: paid(r, told, share=0.6)),
    "two flags": ("leak_pair", both_flags),
    "a status": ("leak_value", lambda r, told: {"s": np.where(told, "shut", "open")}),
    "a refund": ("leak_value", lambda r, told: {"refund": told * r.lognormal(3, 1, ROWS)}),
    "days overdue": ("leak_value", lambda r, told: {"days": 90 * (told + r.random(ROWS))}),
    "a reason": ("leak_blank", filled),
}


def leaked(kind, label="yes", task="binary", seed=0):
    random, table = np.random.default_rng(seed), mixed_table(ROWS, task, seed, signal=0.4)
    return table, LEAKS[kind][1](
        random, (table.y == label).to_numpy() & (random.random(ROWS) < 0.7)
    )


@pytest.mark.parametrize("label", ["yes", "no"])
@pytest.mark.parametrize("kind", LEAKS)
def test_what_settles_most_of_a_class_blocks(kind, label):
    table, columns = leaked(kind, label)
    assert named(table.assign(**columns)) == [(LEAKS[kind][0], sorted(columns))]


@pytest.mark.parametrize("kind", LEAKS)
def test_the_same_columns_do_not_block_where_they_are_often_wrong(kind):
    random, table = np.random.default_rng(1), mixed_table(ROWS, signal=0.4)
    guessed = (table.y == "yes").to_numpy() ^ (random.random(ROWS) < 0.12)
    assert named(table.assign(**LEAKS[kind][1](random, guessed))) == []


def test_leaks_do_not_excuse_each_other_and_each_can_be_answered():
    table, columns = leaked("a word")
    for kind in ("a duration", "a changed plan", "paid below billed", "a status", "a reason"):
        table = table.assign(**(more := leaked(kind)[1]))
        columns |= more
    table = table.assign(**columns)
    assert {name for _, names in named(table) for name in names} == set(columns)
    assert named(table, drop=list(columns)) == named(table, keep=list(columns)) == []


def test_a_leak_is_found_among_many_columns_and_many_classes():
    random, (table, columns) = np.random.default_rng(2), leaked("paid below billed")
    wide = pd.DataFrame(random.lognormal(size=(ROWS, 150))).add_prefix("x")
    assert named(wide.assign(y=table.y, **columns)) == [("leak_pair", ["billed", "paid"])]
    labels = random.choice([*"abcdefgh"], ROWS)
    table = table.assign(y=labels, status=np.where(random.random(ROWS) < 0.7, labels, "pending"))
    assert named(table) == [("leak_value", ["status"])]


def test_a_word_is_found_at_the_end_of_long_notes():
    table, columns = leaked("a word")
    padded = ["nothing to report. " * 150 + note for note in columns["note"]]
    assert named(table.assign(note=padded)) == [("leak_word", ["note"])]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("weights", [[8, 0], [5, -5], [3, 3]])
def test_the_pure_tail_of_a_measurement_does_not_block(weights, seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(300 * (seed + 1), 2)), columns=["a", "b"])
    assert named((table + 9).assign(y=random.random(len(table)) < expit(table @ weights))) == []


@pytest.mark.parametrize("load", [datasets.load_iris, datasets.load_wine])
def test_well_separated_kinds_do_not_block(load):
    table = load(as_frame=True).frame.rename(columns={"target": "y"})
    assert named(table, task="classification") == []


def test_a_pure_value_that_other_columns_bear_out_does_not_block():
    table, columns = leaked("a status")
    traits = np.random.default_rng(3).normal(size=(ROWS, 4)) + 2 * (table[["y"]] == "yes").values
    assert named(pd.DataFrame(traits).add_prefix("x").assign(y=table.y, **columns)) == []


@pytest.mark.parametrize("spelling", ["p{}".format, lambda n: 100 + 7 * n])
def test_a_blocked_column_of_entities_is_to_be_grouped_not_dropped(spelling):
    random = np.random.default_rng(0)
    who = random.integers(40, size=ROWS)
    table = mixed_table(ROWS).assign(y=random.integers(2, size=40)[who])
    (finding,) = blockers(table.assign(who=[spelling(n) for n in who]))
    assert "--group who" in finding.message
    assert "--drop" not in finding.message


def test_advice_is_quoted_for_a_shell():
    table, columns = leaked("a status")
    (finding,) = blockers(table.assign(**{"it's `s` $HOME": columns["s"]}))
    advice = finding.message.partition("prediction, add ")[2].partition("; if it is")[0]
    assert shlex.split(advice) == ["--drop", "it's `s` $HOME"]


@pytest.mark.parametrize("kind", ["status", "changed", "paid"])
def test_some_leaks_block_however_well_the_other_columns_tell_the_class(kind):
    random = np.random.default_rng(0)
    strong = random.normal(size=ROWS)
    told = 5 * strong + random.normal(size=ROWS) > 2
    y = np.where(told, "churned", "stayed")
    leak = {
        "status": {"status": np.where(random.random(ROWS) < 0.7, y, "unknown")},
        "changed": changed(random, told, ["free", "basic", "team"]),
        "paid": paid(random, told),
    }[kind]
    (found,) = named(pd.DataFrame({"strong": strong, "y": y, **leak}))
    assert found[1] == sorted(leak)


def test_a_reason_for_one_small_class_among_many_blocks():
    random = np.random.default_rng(0)
    y = random.choice(list("abcdefg"), ROWS)
    reason = filled(random, (y == "g") & (random.random(ROWS) < 0.7))
    table = pd.DataFrame({"x": random.normal(size=ROWS), "y": y, **reason})
    assert named(table) == [("leak_blank", ["reason"])]


def test_a_quantity_that_is_copied_beside_a_placeholder_blocks():
    table = mixed_table(ROWS, "regression")
    settled = table["y"].where(np.random.default_rng(0).random(ROWS) < 0.6, 0)
    assert named(table.assign(settled=settled)) == [("leak_copy", ["settled"])]


def test_a_cause_of_a_wandering_target_is_no_copy_but_a_copy_is():
    random = np.random.default_rng(0)
    cause = random.normal(0.3, 1, ROWS).cumsum()
    table = pd.DataFrame({"cause": cause, "y": 2 * cause + random.normal(0, 2, ROWS)})
    assert table.corr().iloc[0, 1] > 0.999 and not named(table)
    assert named(table.assign(copy=np.sqrt(table["y"] + 50))) == [("leak_copy", ["copy"])]
    assert named(table.sort_values("y")) == [("leak_copy", ["cause"])]
