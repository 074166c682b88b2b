"""What every kind of splitter must do."""

import pickle

import numpy as np
import pandas as pd
import pytest

from foldwise.core.rows import Rows, Target
from foldwise.core.splitter import Splitter
from foldwise.runtime.cells import ColumnSpec
from foldwise.steps.data.splitters.blocks import BlocksSplitter
from foldwise.steps.data.splitters.copies import CopiesSplitter
from foldwise.steps.data.splitters.given import GivenSplitter
from foldwise.steps.data.splitters.group import GroupSplitter
from foldwise.steps.data.splitters.random import RandomSplitter
from foldwise.steps.data.splitters.runs import RunsSplitter
from foldwise.steps.data.splitters.time import TimeSplitter

FEATURES = ["a", "b", "c", "d"]
# Each kind, and a column whose values it must keep on one side.
KINDS = {
    "random": (RandomSplitter(), "a"),
    "id": (RandomSplitter(id="who"), "who"),
    "group": (GroupSplitter(by=("who",)), "who"),
    "pair": (GroupSplitter(by=("site", "number")), "who"),
    "copies": (CopiesSplitter(), "who"),
    "runs": (RunsSplitter(by=("visit",)), "who"),
    "blocks": (BlocksSplitter(), "who"),
    "time": (TimeSplitter("day"), "day"),
    "time and group": (TimeSplitter("day", "who"), "who"),
    "given": (GivenSplitter(GroupSplitter(by=("who",))), "who"),
}


@pytest.fixture(params=KINDS)
def kind(request):
    return KINDS[request.param]


@pytest.fixture(params=[[], ["x", "y", "z"]], ids=["values", "classes"])
def target(request):
    task = "multiclass" if request.param else "regression"
    return Target("y", task, "", request.param, None, ColumnSpec("y", "number"))


def rows_of(splitter, target):
    random = np.random.default_rng(0)
    who = np.arange(120).repeat(4)
    values = random.normal(size=(120, 4))[who] + random.normal(0, 0.01, (480, 4))
    table = pd.DataFrame(values, columns=FEATURES).assign(
        who=who + 1.0, site=who % 3.0, number=who // 3.0, visit=np.arange(480) % 4.0
    )
    table["day"] = who // 2 + table["visit"]
    table = table.iloc[splitter.arrange(table, np.arange(480), [])]
    y = random.integers(3, size=480) if target.classes else random.normal(size=480)
    return Rows(table, y, splitter.units(table, FEATURES, y, []), np.ones(480))


def test_no_cut_parts_what_belongs_together(kind, target):
    splitter, column = kind
    rows = rows_of(splitter, target)
    folds = splitter.folds(rows, target, 4, seed=0)
    assert len(folds) == 4
    for cut in [splitter.holdout(rows, target, []), *folds]:
        fit, scored = rows.take(cut.fit), rows.take(cut.score)
        assert len(fit) > 100
        assert not set(fit.units) & set(scored.units)
        assert not set(fit.table[column]) & set(scored.table[column])
        if splitter.ordered:
            assert fit.table["day"].max() < scored.table["day"].min()
    scored = np.concatenate([fold.score for fold in folds])
    assert len(set(scored)) == len(scored) > len(rows) / 2


def test_about_a_fifth_is_held_out_unless_a_file_is_given(kind, target):
    splitter = kind[0]
    share = len(splitter.holdout(rows_of(splitter, target), target, []).score) / 480
    assert share == 0 if splitter.split.kind == "given" else 0.1 < share < 0.33


def test_rivals_answer_every_row_without_its_target(kind, target):
    splitter = kind[0]
    rows = rows_of(splitter, target)
    fold = splitter.folds(rows, target, 4, seed=0)[0]
    known, later = rows.take(fold.fit), rows.take(fold.score)
    rivals = splitter.rivals(known, target, later)
    blind = splitter.rivals(
        known, target, Rows(later.table, 0 * later.y, later.units, later.weight)
    )
    assert np.ptp(next(iter(rivals.values())), axis=0).max() == 0
    for name, predicted in rivals.items():
        np.testing.assert_array_equal(predicted, blind[name])
        assert len(predicted) == len(later) and np.isfinite(predicted).all()
        if target.classes:
            assert predicted.min() > 0 and np.allclose(predicted.sum(axis=1), 1)


def test_resampling_keeps_a_unit_or_a_moment_whole(kind, target):
    splitter = kind[0]
    rows = rows_of(splitter, target)
    blocks = pd.Series(splitter.blocks(rows))
    together = rows.table["day"].to_numpy() if splitter.ordered else rows.units
    assert blocks.groupby(together).nunique().max() == 1
    assert blocks.nunique() >= 12


def test_it_describes_itself_and_holds_no_rows(kind):
    splitter = kind[0]
    assert isinstance(splitter, Splitter)
    described = splitter.split.to_dict()
    assert set(described) == {"kind", "by", "reason"}
    assert described["kind"] in ("random", "group", "time", "given")
    assert (splitter.row_keys.time is not None) == splitter.ordered
    assert pickle.loads(stored := pickle.dumps(splitter)) == splitter and len(stored) < 600
