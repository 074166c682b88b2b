"""A real Dask scheduler and workers on loopback."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from foldwise import InputError
from foldwise.applying.job import PredictOptions
from foldwise.applying.prediction import predict_file
from foldwise.reading import ReadOptions
from processes import dead_port, names_in, started, wait_for
from support import mixed_table, modelled

distributed = pytest.importorskip("distributed")
PARTS, ROWS = 40, 150


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """The address, and the workers' processes. The last test ends one of them."""
    home = tmp_path_factory.mktemp("dask")
    card = home / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(name, *arguments):
            command = [sys.executable, "-m", "dask", *arguments, *common, "--scheduler-file", card]
            return stack.enter_context(started(command, home / f"{name}.log", cwd=home))

        start("scheduler", "scheduler", "--port", 0)
        options = ["--nthreads", 1, "--no-nanny", "--local-directory", home]
        workers = [start(name, "worker", *options) for name in "ab"]
        wait_for(lambda: card.exists() and card.read_text(), "the scheduler")
        address = json.loads(card.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
        yield address, workers


@pytest.fixture(scope="module")
def model():
    table = mixed_table(600).assign(ref=np.arange(600))
    return modelled(table, models="logistic", constraints={"ref": {"unique": True}}).model


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Parts by colour. Ages drift too little for one part to show, and one id is repeated."""
    folder = tmp_path_factory.mktemp("parts")
    table = mixed_table(PARTS * ROWS, seed=3).assign(ref=np.arange(PARTS * ROWS) % 5999)
    table.loc[[10, 4000], "size"] = 99
    table["age"] += 5
    table.to_parquet(folder, partition_cols=["colour"], max_rows_per_file=ROWS, row_group_size=ROWS)
    return folder


def predict(model, folder, output, **options):
    return predict_file(model, "uri", folder, output, ReadOptions(), PredictOptions(**options))


def test_the_highest_rows_come_back_as_one_file(cluster, model, folder, tmp_path):
    predict(model, folder, tmp_path / "here.csv", top=7)
    predict(model, folder, tmp_path / "there.csv", top=7, dask=cluster[0])
    assert (tmp_path / "there.csv").read_text() == (tmp_path / "here.csv").read_text()
    assert names_in(tmp_path) == ["here.csv", "there.csv"]


def test_a_failure_leaves_no_output_and_other_files_are_spared(cluster, model, folder, tmp_path):
    renamed = replace(model, columns=[replace(model.columns[0], name="height"), *model.columns[1:]])
    with pytest.raises(InputError, match="height"):
        predict(renamed, folder, tmp_path / "out", dask=cluster[0])
    with dead_port() as port, pytest.raises(InputError, match="cannot be reached"):
        predict(model, folder, tmp_path / "out", dask=f"tcp://127.0.0.1:{port}")
    assert names_in(tmp_path) == []
    (tmp_path / "notes.txt").touch()
    for output, cause in ((tmp_path, "did not write"), (folder / "out", "overlaps")):
        with pytest.raises(InputError, match=cause):
            predict(model, folder, output, dask=cluster[0])


def test_the_result_is_the_local_one_though_a_worker_is_killed(cluster, model, folder, tmp_path):
    address, workers = cluster
    local = predict(model, folder, tmp_path / "here.parquet", reasons=1)
    (output := tmp_path / "there").mkdir()
    for name in ("_foldwise", "part-999999.parquet"):
        (output / name).touch()
    with ThreadPoolExecutor(1) as thread:
        scoring = thread.submit(predict, model, folder, output, reasons=1, dask=address)
        wait_for(lambda: list(tmp_path.glob(".foldwise-*/new/part-*")) or scoring.done(), "a part")
        workers[0].kill()
        assert not scoring.done()
        remote = scoring.result()
    pd.testing.assert_frame_equal(pd.read_parquet(output), pd.read_parquet(local.output))
    assert {"drift", "out_of_range", "broken_constraint"} == {f.code for f in local.findings}
    assert (remote.findings, remote.drift) == (local.findings, local.drift)
    assert (remote.rows, remote.scores) == (local.rows, pytest.approx(local.scores))
    assert names_in(tmp_path) == ["here.parquet", "there"]
