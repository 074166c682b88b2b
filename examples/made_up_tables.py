"""Write the made-up tables that the guides in docs/guides/ use, into the current folder.

python examples/made_up_tables.py churn|pricing|forecasting
"""

import argparse
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd


def churn(random: np.random.Generator) -> list[str]:
    """Last quarter's customers, today's, their support tickets, and who of today's will leave."""
    past, rows = 1500, 1900
    customers = pd.DataFrame(
        {
            "customer_id": [f"C{number:04}" for number in range(rows)],
            "plan": random.choice(["monthly", "yearly"], rows, p=[0.6, 0.4]),
            "months": random.integers(1, 72, rows),
            "fee": random.uniform(20, 110, rows).round(2),
            "age": random.integers(18, 85, rows),
        }
    )
    counts = random.poisson(1.2, rows)
    tickets = pd.DataFrame({"customer_id": customers["customer_id"].repeat(counts)})
    tickets["topic"] = random.choice(["billing", "outage", "setup"], len(tickets))
    risk = 1.8 * (customers["plan"] == "monthly") - customers["months"] / 20 + 0.8 * counts
    left = risk + customers["fee"] / 40 + random.logistic(size=rows) > 3.6
    customers["churned"] = np.where(left, "yes", "no")
    # A leak: only those who have left are asked why, and most of them answer.
    reasons = pd.Series(random.choice(["price", "moved", "service"], rows))
    customers["exit_reason"] = reasons.where(left & (random.random(rows) < 0.7))
    current = customers[past:]
    with closing(sqlite3.connect("shop.db")) as database:
        for name, table in {
            "last_quarter": customers[:past],
            "customers": current.drop(columns=["churned", "exit_reason"]),
            "tickets": tickets,
        }.items():
            table.to_sql(name, database, if_exists="replace", index=False)
    current[["customer_id", "churned"]].to_csv("who_left.csv", index=False)
    return ["shop.db", "who_left.csv"]


def pricing(random: np.random.Generator) -> list[str]:
    """Motor policies with the cost of their claims, which is mostly zero."""
    rows = 6000
    policies = pd.DataFrame(
        {
            "driver_age": random.integers(18, 80, rows),
            "power": random.integers(50, 250, rows),
            "weight": random.integers(900, 2200, rows),
            "past_claims": random.poisson(0.5, rows),
            "area": random.choice(["city", "town", "country"], rows),
            "years": random.uniform(0.2, 1, rows).round(2),
        }
    )
    rate = 0.04 * np.exp(
        6 * policies["power"] / policies["weight"]
        + 0.4 * policies["past_claims"]
        + 0.6 * (policies["area"] == "city")
        + 1.5 * np.exp((18 - policies["driver_age"]) / 12)
    )
    claims = random.poisson(rate * policies["years"])
    policies["cost"] = random.gamma(2 * claims, 900).round(2)
    policies.to_csv("policies.csv", index=False)
    return ["policies.csv"]


def forecasting(random: np.random.Generator) -> list[str]:
    """Three years of weekly sales in four stores, and the promotions of the next four weeks."""
    weeks = pd.date_range("2023-01-02", periods=160, freq="W-MON")
    sizes = {"east": 300, "north": 120, "south": 80, "west": 200}
    sales = pd.MultiIndex.from_product([weeks, sizes], names=["week", "store"]).to_frame(False)
    sales["promotion"] = random.binomial(1, 0.35, len(sales))
    season = 1 + 0.25 * np.sin(2 * np.pi * sales["week"].dt.day_of_year / 365)
    sales["units"] = random.poisson(sales["store"].map(sizes) * season * 1.6 ** sales["promotion"])
    ahead = sales["week"] >= weeks[-4]
    sales[~ahead].to_csv("sales.csv", index=False)
    sales[ahead].assign(units=None).to_csv("plan.csv", index=False)
    return ["sales.csv", "plan.csv"]


if __name__ == "__main__":
    guides = {make.__name__: make for make in (churn, pricing, forecasting)}
    parser = argparse.ArgumentParser(description="Write a guide's tables into this folder.")
    parser.add_argument("guide", choices=guides)
    print("Wrote", ", ".join(guides[parser.parse_args().guide](np.random.default_rng(0))))
