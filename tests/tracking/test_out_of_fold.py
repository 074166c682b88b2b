import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from foldwise.tracking.comparing import RunComparison, _with_gain
from foldwise.tracking.out_of_fold import OutOfFold, shared_rows
from support import mixed_table, modelled

TABLE = mixed_table(300).assign(key=range(300))


def logged(table, folder, **options):
    found = modelled(table, models="logistic", folds=2, split="random", **options)
    OutOfFold.of(found).save(folder / "run.npz")
    rows = found.dataset.training.rows.take(found.leaderboard.scored_rows)
    return OutOfFold.load(folder / "run.npz"), rows.table["size"].to_numpy()


@pytest.mark.parametrize(
    ("later", "options"),
    [
        (TABLE.sample(frac=1, random_state=0), {}),
        (TABLE.assign(extra=TABLE["size"] ** 2), {}),
        (TABLE.assign(extra=TABLE["size"] ** 2).sample(frac=1, random_state=0), {"id": "key"}),
    ],
    ids=["reordered", "a new column", "both, with an id"],
)
def test_rows_are_paired_with_themselves(later, options, tmp_path):
    first, old = logged(TABLE, tmp_path, **options)
    second, new = logged(later.reset_index(drop=True), tmp_path, **options)
    in_first, in_second = shared_rows(first, second)
    assert (old[in_first] == new[in_second]).all()
    assert len(in_first) == len(np.intersect1d(old, new)) > 150


def test_another_table_shares_no_rows(tmp_path):
    first, second = (logged(mixed_table(300, seed=seed), tmp_path)[0] for seed in (0, 1))
    assert len(shared_rows(first, second)[0]) == 0


def test_the_gain_is_scikit_learn_s_and_another_split_names_no_winner(tmp_path):
    first, second = (logged(TABLE, tmp_path, id="key", drop=d)[0] for d in (["size"], []))
    found = _with_gain(RunComparison("a", "b", {}, "roc_auc"), first, second)
    old, new = (
        roc_auc_score(run.answers.y[at], run.answers.predicted[at, 1])
        for run, at in zip((first, second), shared_rows(first, second), strict=True)
    )
    assert (found.gain, found.better) == (pytest.approx(new - old), "b")
    unfair = _with_gain(RunComparison("a", "b", {"split": {}}, "roc_auc"), first, second)
    assert unfair.better is None and "splits differ" in unfair.caveat
