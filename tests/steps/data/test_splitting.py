import numpy as np
import pandas as pd
import pytest

from foldwise import InputError, Problem
from foldwise.steps.data.hashing import row_hashes
from foldwise.steps.data.loading import load_dataset
from support import mixed_table


def dataset(table, **options):
    return load_dataset(Problem(data=table, target="y", **options))


def held_sizes(table, **options):
    return set(dataset(table, **options).holdout.table["size"])


def sides(found):
    """Each split as a pair of tables: the hold-out's, then the folds'."""
    rows = found.training.rows.table
    yield rows, found.holdout.table
    for fold in found.training.folds:
        yield rows.iloc[fold.fit], rows.iloc[fold.score]


@pytest.mark.parametrize("seed", range(3))
def test_a_row_keeps_its_side_as_the_file_grows_and_is_reordered(seed):
    table = mixed_table(1200, seed=seed)
    early = table.iloc[:500]
    later = table.sample(frac=1, random_state=seed)[["colour", "y", "size", "age"]]
    assert held_sizes(early) == held_sizes(later, seed=7) & set(early["size"])
    assert 0.16 < len(held_sizes(later)) / 1200 < 0.24


def test_the_hash_behind_every_stored_split_does_not_change():
    table = pd.DataFrame({"a": [1.5, np.nan], "b": ["x", "日本"]})
    assert row_hashes(table, ["a", "b"]).tolist() == [11748716454309117314, 18328728066291339664]


def test_an_id_decides_the_side_whatever_happens_to_the_features():
    table = mixed_table(300).assign(key=[f"k{i}" for i in range(300)])
    edited = table.assign(size=table["size"] + 1)
    before, after = (set(dataset(t, id="key").holdout.table["key"]) for t in (table, edited))
    assert before == after


@pytest.mark.parametrize("copies", [2, 10])
def test_rows_with_the_same_features_stay_on_one_side(copies):
    table = pd.concat([mixed_table(60)] * copies, ignore_index=True)
    for fit, scored in sides(dataset(table)):
        assert len(scored) and not set(fit["size"]) & set(scored["size"])


def test_groups_stay_on_one_side_and_are_no_feature():
    table = mixed_table(600).assign(shop=[f"s{i % 50}" for i in range(600)])
    found = dataset(table, group="shop")
    assert "shop" not in found.training.features
    for fit, scored in sides(found):
        assert len(scored) and not set(fit["shop"]) & set(scored["shop"])


def test_natural_repeats_are_split_like_other_rows():
    table = mixed_table(1000)
    table.loc[:299, ["size", "age", "colour"]] = 0.0, 30.0, "red"
    found = dataset(table)
    assert 35 < (found.holdout.table["size"] == 0).sum() < 85
    assert "natural_repeats" in {finding.code for finding in found.findings}
    few = dataset(mixed_table(1000)[["colour", "y"]])
    assert set(few.holdout.table["colour"]) == set(few.training.rows.table["colour"])


def test_under_time_every_split_trains_on_the_past():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(500) // 7, unit="D")
    found = dataset(mixed_table(500).assign(day=days).sample(frac=1, random_state=0), time="day")
    assert len(found.training.folds) == 5
    for fit, scored in sides(found):
        assert fit["day"].max() < scored["day"].min()
    assert found.holdout.table["day"].max() == days.max()


def test_groups_that_span_all_time_get_advice():
    table = mixed_table(300).assign(
        day=np.arange(300) // 10, shop=[f"s{i}" for i in range(10)] * 30
    )
    with pytest.raises(InputError, match="span the whole time"):
        dataset(table, time="day", group="shop")


def test_folds_are_stratified_and_seeded():
    table = mixed_table(600, "multiclass")
    first, again, other = (dataset(table, seed=seed).training for seed in (1, 1, 2))
    counts = np.array([np.bincount(first.rows.y[fold.score]) for fold in first.folds])
    assert np.ptp(counts, axis=0).max() <= 1
    assert np.array_equal(first.folds[0].score, again.folds[0].score)
    assert not np.array_equal(first.folds[0].score, other.folds[0].score)


@pytest.mark.parametrize("seed", range(5))
def test_a_very_rare_class_stays_in_training(seed):
    table = mixed_table(200, "multiclass", seed)
    table.loc[:2, "y"] = "rare"
    found = dataset(table)
    assert (found.training.rows.y == found.training.target.classes.index("rare")).sum() == 3


def test_a_test_file_is_scored_whole_and_its_overlap_is_named():
    table = mixed_table(300, "multiclass")
    test = table.iloc[190:].copy()
    test.loc[299, "y"] = "new"
    found = dataset(table.iloc[:200], test=test)
    assert (len(found.training.rows), len(found.holdout)) == (200, 110)
    messages = {finding.code: finding.message for finding in found.findings}
    assert messages["test_overlap"].startswith("10 of 110")
    assert "new" in messages["unseen_class"]


def test_the_fingerprint_sees_a_change_in_the_last_row():
    table = mixed_table(20_000)
    edited = table.copy()
    edited.loc[19_999, "size"] += 1
    assert dataset(table).fingerprint != dataset(edited).fingerprint
