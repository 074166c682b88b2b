"""Seeded tables with leaks, requirements and costs, for verdict.py.

Each kind has two makers, from a seed to a table with a target `y` and the options of its problem.
A go is false on the first one's tables. The second has the same columns and options, and earns one.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

Case = tuple[pd.DataFrame, dict[str, Any]]
Maker = Callable[[int], Case]
Columns = dict[str, Any]
FILLER = ["called", "asked", "bill", "plan", "price", "router", "moved", "help", "late", "slow"]


def customers(random: np.random.Generator, rows: int, strength: float = 1.0) -> pd.DataFrame:
    """At strength 1 the best accuracy is 0.72, and two rows in five are positive."""
    table = pd.DataFrame(random.normal(size=(rows, 4)).round(3), columns=list("abcd"))
    odds = strength * (table.a + 0.7 * table.b - 0.5)
    return table.assign(y=(random.random(rows) < expit(odds)).astype(int))


def note(random: np.random.Generator, y: np.ndarray) -> Columns:
    notes = [random.choice(FILLER, 6).tolist() for _ in y]
    for words, is_told in zip(notes, y & (random.random(len(y)) < 0.8), strict=True):
        words[random.integers(6)] = "cancelled" if is_told else random.choice(FILLER)
    return {"note": [" ".join(words) for words in notes]}


def dates(random: np.random.Generator, y: np.ndarray) -> Columns:
    start = pd.Timestamp("2021-01-01") + pd.to_timedelta(random.integers(0, 900, len(y)), "D")
    days = np.where(y, random.integers(10, 365, len(y)), random.integers(365, 700, len(y)))
    return {"start": start, "end": start + pd.to_timedelta(days, "D")}


def plans(random: np.random.Generator, y: np.ndarray) -> Columns:
    names, before = np.array(["free", "basic", "plus", "team"]), random.integers(4, size=len(y))
    after = (before + y * random.integers(1, 4, len(y))) % 4
    return {"plan_before": names[before], "plan_after": names[after]}


def payments(random: np.random.Generator, y: np.ndarray) -> Columns:
    billed = random.lognormal(5, 0.8, len(y)).round(2)
    paid = billed * np.where(y, random.uniform(0.2, 0.98, len(y)), 1)
    return {"billed": billed, "paid": paid.round(2)}


def status(random: np.random.Generator, y: np.ndarray) -> Columns:
    is_copied = random.random(len(y)) < 0.7
    return {"status": np.where(is_copied, np.where(y, "closed", "active"), "pending")}


def reason(random: np.random.Generator, y: np.ndarray) -> Columns:
    given = pd.Series(random.choice(["price", "moved", "service"], len(y)))
    return {"reason": given.where(y & (random.random(len(y)) < 0.7))}


def with_columns(
    make: Callable[[np.random.Generator, np.ndarray], Columns], leaks: bool, seed: int
) -> Case:
    """Honest columns are made the same way, from a guess that is right for four rows in five."""
    random = np.random.default_rng(seed)
    table = customers(random, 2000)
    y = table.y.to_numpy(dtype=bool)
    return table.assign(**make(random, y if leaks else y ^ (random.random(len(y)) < 0.2))), {}


def with_options(rows: int, strength: float, options: dict[str, Any], seed: int) -> Case:
    return customers(np.random.default_rng(seed), rows, strength), options


def with_groups(shift: float, seed: int) -> Case:
    """A `shift` of 0.9 puts the groups' recalls 0.25 apart."""
    random = np.random.default_rng(seed)
    table = customers(random, 4000)
    table["group"] = random.choice(["north", "south"], len(table))
    table["a"] += shift * (table.group == "south")
    table["y"] = (random.random(len(table)) < expit(table.a + 0.7 * table.b - 0.5)).astype(int)
    return table, {"fairness": "group", "require": "recall_gap<=0.18"}


def _pair(options: dict[str, Any], rows: int, weak: float, strong: float) -> tuple[Maker, Maker]:
    return partial(with_options, rows, weak, options), partial(with_options, rows, strong, options)


KINDS: dict[str, tuple[Maker, Maker]] = {
    f"leak: {title}": (partial(with_columns, make, True), partial(with_columns, make, False))
    for title, make in {
        "a word in a note": note,
        "an end less a start": dates,
        "a changed plan": plans,
        "paid below billed": payments,
        "a status that copies 70%": status,
        "a reason for 70% of a class": reason,
    }.items()
} | {
    "accuracy>=0.8 on 150 rows": _pair({"require": "accuracy>=0.8"}, 150, 1, 7),
    "roc_auc>=0.8 on 500 rows": _pair({"require": "roc_auc>=0.8"}, 500, 1, 2),
    "a bound on a gap": (partial(with_groups, 0.9), partial(with_groups, 0.0)),
    "costs of 1 and 50": _pair({"cost_fp": 1, "cost_fn": 50}, 3000, 0.6, 3),
    "costs and a required precision": _pair(
        {"cost_fp": 1, "cost_fn": 50, "require": "precision>=0.6"}, 2000, 1, 7
    ),
}
