"""Seeded tables whose rows depend on each other, for verdict.py: without and with a signal.

Without one, nothing in the columns helps on new rows, so every go is false. A maker takes a random
generator and the strength of the signal, and gives a table with a target `y`, and options.
"""

from functools import partial

import numpy as np
import pandas as pd


def normal_columns(random, rows, count, prefix):
    values = random.normal(size=(rows, count)).round(3)
    return pd.DataFrame(values, columns=[f"{prefix}{n}" for n in range(count)])


def label(random, drive):
    return np.where(drive + random.normal(size=len(drive)) > 0, "yes", "no")


def repeated(table, times):
    return table.loc[table.index.repeat(times)].reset_index(drop=True)


def shuffled(random, table):
    return table.iloc[random.permutation(len(table))].reset_index(drop=True)


def days(count, unit="D"):
    return pd.Timestamp("2020-01-06") + pd.to_timedelta(count, unit=unit)


def visits(random, signal, name="patient", dated=False):
    """The target belongs to the patient. With no `name`, only the order of the file shows who."""
    count = random.integers(200, 300)
    people = pd.DataFrame(
        {
            "age": random.integers(20, 80, count),
            "sex": random.choice(["f", "m"], count),
            "site": random.choice(list("abcd"), count),
            "baseline": random.normal(size=count).round(1),
        }
    )
    people["y"] = label(random, 2 * signal * people["baseline"])
    table = repeated(
        people.assign(who=random.permutation(count) + 1000), random.integers(3, 7, count)
    )
    table["visit"] = table.groupby("who").cumcount() + 1
    table["pulse"] = random.normal(70, 8, len(table)).round()
    if dated:
        table["seen"] = days(
            random.integers(400, size=count)[table["who"] - 1000] + 30 * table["visit"]
        )
    if name is None:
        return table.drop(columns="who"), {}
    return shuffled(random, table.rename(columns={"who": name})), {}


def lasting_outcome(random, signal, classes):
    """A person's grade or score, under a number that says nothing, with measurements that vary."""
    people = normal_columns(random, 300, 5, "x")
    score = 2 * signal * people["x0"] + random.normal(size=300)
    people["y"] = pd.qcut(score, 3, ["low", "mid", "high"]).astype(str) if classes else score
    table = repeated(people.assign(ref=random.permutation(90_000)[:300]), 5)
    table.iloc[:, :5] += random.normal(0, 0.3, (1500, 5))
    return shuffled(random, table), {}


def visits_by_pair(random, signal):
    """Patients are numbered within each site."""
    table, options = visits(random, signal, "who")
    number = table.groupby("site")["who"].rank(method="dense")
    return table.drop(columns=["who", "visit"]).assign(seq=number), options


def plain_profiles(random, signal):
    """No id and no order: a patient is known only by a few coarse columns together."""
    table, options = visits(random, signal, "who")
    return table.drop(columns=["who", "visit"]), options


def invoices(random, signal, has_id=True):
    """Customers joined to their invoices, and the id dropped as a blocker once advised."""
    customers = normal_columns(random, 300, 4, "trait")
    customers["y"] = label(random, 2 * signal * customers["trait0"])
    customers["customer"] = [f"C{n:04}" for n in range(300)]
    table = repeated(customers, 1 + random.poisson(4, 300))
    table = shuffled(random, table.assign(amount=random.gamma(2, 50, len(table)).round(2)))
    return (table, {"drop": "customer"}) if has_id else (table.drop(columns="customer"), {})


def customer_effects(random, signal):
    """The target varies within a customer, and known customers are easier than new ones."""
    who = random.integers(150, size=1500)
    table = normal_columns(random, len(who), 3, "x").assign(buyer=[f"b{n}" for n in who])
    y = 1.5 * random.normal(size=150)[who] + 1.5 * signal * table["x0"]
    return table.assign(y=y + random.normal(size=len(who))), {}


def near_copies(random, signal):
    """300 things, each measured 8 times with some noise, and no column to name them."""
    things = normal_columns(random, 300, random.integers(5, 13), "x")
    y = label(random, 2 * signal * things["x0"])
    table = repeated(things, 8)
    table += random.normal(0, random.choice([0.01, 0.05, 0.15]), table.shape)
    return shuffled(random, table.assign(noise=random.normal(size=2400), y=y.repeat(8))), {}


def exported_twice(random, signal):
    """The second export has another stamp, and perhaps fewer digits."""
    table = normal_columns(random, 500, 6, "x")
    table["y"] = label(random, 1.5 * signal * table["x0"])
    again = table.round(random.choice([1, 2, 3]))
    both = pd.concat([table.assign(batch="first"), again.assign(batch="second")])
    return shuffled(random, both), {}


def random_walks(random, signal, options=None, dated=True):
    """Unrelated walks; with a signal, the target is mostly the first of them."""
    rows = random.integers(300, 700)
    table = normal_columns(random, rows, 4, "x").cumsum()
    walk = random.normal(size=rows).cumsum()
    table["y"] = 2 * table["x0"] + random.normal(size=rows) + 0.05 * walk if signal else walk
    return (table.assign(day=days(np.arange(rows))) if dated else table), options or {}


def numbered_walks(random, signal, name):
    """Shuffled, with a number or an American date for the time."""
    table, options = random_walks(random, signal)
    day = table.pop("day")
    table[name] = day.dt.strftime("%m/%d/%Y") if name == "when" else np.arange(len(day))
    return shuffled(random, table), options


def panel(random, signal, stores=20, weeks=80, numbered=False):
    """Stores whose levels wander over the weeks; with a signal, promotions lift their sales."""
    level = 5 * random.normal(size=stores) + 0.3 * random.normal(size=(weeks, stores)).cumsum(0)
    table = normal_columns(random, stores * weeks, 2, "x").assign(
        week=days(np.arange(weeks).repeat(stores), "W"),
        store=[f"s{n}" for n in range(stores)] * weeks,
    )
    y = level.ravel() + 3 * signal * table["x0"] + 0.3 * random.normal(size=len(table))
    if numbered:
        week, store = np.divmod(np.arange(len(table)), stores)
        return shuffled(random, table.assign(week=week, store=store, y=y)), {}
    return table.assign(y=y), {}


def drifting_classes(random, signal):
    """Labels come in long spells, which a date can look up but not foresee."""
    rows = 1500
    table = normal_columns(random, rows, 3, "x").assign(day=days(np.arange(rows) // 3))
    spells = random.normal(size=30).repeat(50)
    return shuffled(
        random, table.assign(y=label(random, 1.5 * spells + 3 * signal * table["x0"]))
    ), {}


def independent(random, signal):
    """An ordinary table, with a date, an id and a category that mean nothing."""
    rows = 800
    table = normal_columns(random, rows, 4, "x").assign(
        created=days(np.sort(random.integers(700, size=rows))),
        user_id=random.integers(200, size=rows),
        region=random.choice([f"r{n}" for n in range(12)], rows),
    )
    return table.assign(y=label(random, signal * table["x0"])), {}


STRUCTURES = {
    "visits of a patient": visits,
    "visits, with dates": partial(visits, dated=True),
    "visits, id called 'code7'": partial(visits, name="code7"),
    "visits, no id": partial(visits, name=None),
    "visits, id is a pair": visits_by_pair,
    "visits, no id or order": plain_profiles,
    "a person's grade of three": partial(lasting_outcome, classes=True),
    "a person's score": partial(lasting_outcome, classes=False),
    "invoices, id dropped": invoices,
    "invoices, no id": partial(invoices, has_id=False),
    "known or new customers": customer_effects,
    "near-copies": near_copies,
    "exported twice": exported_twice,
    "random walks, --time": partial(random_walks, options={"time": "day"}),
    "random walks, dated": random_walks,
    "random walks, no date": partial(random_walks, dated=False),
    "random walks, shuffled text dates": partial(numbered_walks, name="when"),
    "random walks, shuffled serial": partial(numbered_walks, name="k"),
    "panel of stores": panel,
    "panel, numbered and shuffled": partial(panel, numbered=True),
    "panel of 8 weeks": partial(panel, stores=150, weeks=8),
    "spells of a class": drifting_classes,
    "independent rows": independent,
}


def seeded(maker, signal):
    return lambda seed: maker(np.random.default_rng(seed), signal)


KINDS = {name: (seeded(maker, 0), seeded(maker, 1)) for name, maker in STRUCTURES.items()}
