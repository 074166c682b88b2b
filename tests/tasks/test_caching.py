import os
import shutil
import time
from datetime import timedelta

import pytest
from prefect.transactions import Transaction
from sklearn.linear_model import LogisticRegression

from foldwise import Problem
from foldwise.core import software
from foldwise.flows.managed import managed_flow
from foldwise.steps.data.loading import load_dataset
from foldwise.tasks import caching
from foldwise.tasks.caching import FamilyCache
from foldwise.tasks.step import step
from foldwise.tracking.workspace import Workspace
from processes import names_in
from support import mixed_table

TABLE = mixed_table(200)


@pytest.fixture
def computes(shared_prefect, tmp_path):
    """Whether a piece of work is done, as against taken from the cache."""
    calls = []

    @step("family")
    def family():
        calls.append(1)
        return "scores"

    @step("search")
    def search(training, work, fails):
        assert family.with_options(**FamilyCache(training).options(work))() == "scores"
        if fails:
            raise KeyboardInterrupt

    @managed_flow("cached")
    def flow(problem, work, fails):
        search(load_dataset(problem).training, work, fails)

    def run(table=TABLE, work="ridge", fails=False, **options):
        calls.clear()
        flow(Problem(data=table, target="y", workspace=tmp_path, **options), work, fails)
        return bool(calls)

    return run


def test_work_survives_the_step_around_it_and_only_the_same_work_hits(computes, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        computes(fails=True)
    assert not computes()
    trained = load_dataset(Problem(data=TABLE, target="y")).training.rows.table.index[0]
    edited = TABLE.copy()
    edited.iloc[trained - 1 : trained + 9, 0] += 1e-9
    assert computes(edited)
    assert computes(work="lasso")
    assert computes(seed=1)
    weighted = [TABLE.assign(w=1 + (TABLE.index % k == 0)) for k in (2, 3)]
    assert all(computes(table, weight="w") for table in weighted)
    assert computes(metric="roc_auc")
    monkeypatch.setitem(software.software_versions(), "lightgbm", "0.1")
    assert computes()


def test_an_expired_result_is_not_used(computes, monkeypatch):
    monkeypatch.setattr(caching, "EXPIRY", timedelta(microseconds=1))
    monkeypatch.setattr(caching, "sweep", lambda workspace: None)
    assert computes() and computes()


def test_a_half_written_result_is_computed_again(computes, tmp_path):
    computes()
    [stored] = Workspace(tmp_path).cache.iterdir()
    stored.write_bytes(stored.read_bytes()[:50])
    assert computes() and not computes()


def test_a_result_that_goes_just_before_it_is_read_is_computed_again(
    computes, tmp_path, monkeypatch
):
    computes()
    begin = Transaction.begin

    def begin_and_lose_the_result(transaction):
        begin(transaction)
        if transaction.is_committed():
            shutil.rmtree(Workspace(tmp_path).cache)

    monkeypatch.setattr(Transaction, "begin", begin_and_lose_the_result)
    assert computes()


def test_a_user_s_estimator_is_never_cached(computes):
    assert computes(models=[LogisticRegression()]) and computes(models=[LogisticRegression()])


def test_sweeping_bounds_age_and_size(tmp_path, monkeypatch):
    monkeypatch.setattr(caching, "MOST_BYTES", 25)
    workspace = Workspace(tmp_path)
    workspace.cache.mkdir(parents=True)
    for hours, size in [(0, 10), (2, 10), (3, 10), (25, 0)]:
        path = workspace.cache / str(hours)
        path.write_bytes(bytes(size))
        os.utime(path, (time.time() - hours * 3600,) * 2)
    caching.sweep(workspace)
    assert names_in(workspace.cache) == ["0", "2"]
