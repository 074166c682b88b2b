"""Every shared table: the leaks that it has are named, and no other."""

import json

import pytest

from foldwise import Problem
from foldwise.applying.checking import check_problem
from support import SHARED, needs_shared

LEAKS = {
    "bike_hour.csv": {"casual", "registered"},
    "taxis.csv": {"fare", "tip", "tolls"},
    "financial_sample_currency_bom.csv": {"Sales", "COGS"},
    "estat_census_cp932.csv": {"人口（男）", "人口（女）"},
    "air_quality_decimal_comma.csv": {"PT08.S2(NMHC)"},
    "cabinet_turnover_bom.csv": {"start_date", "end_date"},
}
OPTIONS = {"air_quality_decimal_comma.csv": {"missing": "-200"}}


def shared_problems():
    for index in (*SHARED.glob("tables/index.json"), *SHARED.glob("wild/index.json")):
        for entry in json.loads(index.read_text(encoding="utf-8")):
            options = {"data": index.parent / entry["file"], "target": entry["target"]}
            if not entry.get("has_header", True):
                options["names"] = entry["read_csv_kwargs"]["names"]
            yield pytest.param(options | OPTIONS.get(entry["file"], {}), id=entry["file"])
    for index in (*SHARED.glob("arena/index.json"), *SHARED.glob("text/index.json")):
        for entry in json.loads(index.read_text(encoding="utf-8")):
            if entry["task"] != "regression":
                data = index.parent / f"{entry['name']}.train.csv.gz"
                yield pytest.param({"data": data, "target": entry["target"]}, id=entry["name"])


@needs_shared
@pytest.mark.parametrize("options", list(shared_problems()))
def test_leaks_are_caught_and_easy_tables_are_not(options):
    findings = check_problem(Problem(**options)).findings
    named = {name for f in findings if f.severity == "blocker" for name in f.columns}
    assert named == LEAKS.get(options["data"].name, set())
    if named:
        answered = check_problem(Problem(**options, drop=sorted(named))).findings
        assert [f for f in answered if f.severity == "blocker"] == []
