import numpy as np
import pytest

from foldwise import InputError, Problem
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.evaluation.rivals import plain_rivals
from support import mixed_table


def dataset(table, **options):
    return load_dataset(Problem(data=table, target="y", **options))


@pytest.fixture
def table():
    return mixed_table(200, "regression").assign(W=np.arange(200) % 4 + 0.5)


def test_a_weight_is_no_feature_and_reaches_the_rivals(table):
    found = dataset(table, weight="w")
    rows, mean = found.training.rows, plain_rivals(found.training, found.holdout)["mean"]
    assert found.excluded == {"W": "weight"}
    np.testing.assert_array_equal(rows.weight, rows.table["W"])
    np.testing.assert_array_equal(mean.weight, found.holdout.table["W"])
    assert mean.predicted == pytest.approx(np.average(rows.y, weights=rows.table["W"]))


@pytest.mark.parametrize("option", ["weight", "exposure"])
@pytest.mark.parametrize("value", [np.nan, -1])
def test_blank_and_negative_values_are_refused_in_either_file(table, option, value):
    table = table.assign(y=table["y"].abs())
    spoiled = table.assign(W=table["W"].mask(table.index == 7, value))
    with pytest.raises(InputError, match="'W' is blank or negative in 1 rows"):
        dataset(spoiled, **{option: "W"})
    with pytest.raises(InputError, match="of the --test file"):
        dataset(table, test=spoiled, **{option: "W"})
    assert len(dataset(spoiled, where="`W` >= 0", **{option: "W"}).holdout)


def test_labels_and_the_target_are_no_weights_and_zero_leaves_a_row_out(table):
    with pytest.raises(InputError, match="needs numbers"):
        dataset(table, weight="colour")
    with pytest.raises(InputError, match="both the target and --weight"):
        dataset(table, weight="y")
    found = dataset(table.assign(W=table["W"] - 0.5), weight="W")
    assert len(found.training.rows) + len(found.holdout) == 150


def test_an_exposure_makes_two_values_a_count_and_scales_the_rival(table):
    found = dataset(table.assign(y=(table["y"] > 1).astype(int)), exposure="W")
    training, rows = found.training, found.training.rows
    assert (training.target.task, training.metric.name) == ("regression", "poisson")
    assert "W" not in training.features
    expected = rows.y.sum() / rows.table["W"].sum() * found.holdout.table["W"].to_numpy()
    np.testing.assert_allclose(
        plain_rivals(training, found.holdout)["mean rate"].predicted, expected
    )
    with pytest.raises(InputError, match="has classes"):
        dataset(mixed_table(200).assign(W=1.5), exposure="W")


def test_a_fairness_column_is_read_from_a_test_file_though_it_is_no_feature(table):
    found = dataset(table, test=table, drop="colour", fairness="Colour", increasing="SIZE")
    assert (found.problem.fairness, found.problem.increasing) == (("colour",), ("size",))
    assert "colour" in found.holdout.table and "colour" not in found.training.features
    with pytest.raises(InputError, match="colour"):
        dataset(table, test=table.drop(columns="colour"), drop="colour", fairness="colour")


@pytest.mark.parametrize("rate", [0.4, 1, 2])
def test_small_counts_are_a_quantity_and_codes_are_classes(table, rate):
    random = np.random.default_rng(0)
    rows = table.sample(2000, replace=True, random_state=0).assign(size=random.normal(size=2000))
    counts, codes = random.poisson(rate, 2000), random.choice(5, 2000, p=[0.4, 0.1, 0.3, 0.1, 0.1])
    tasks = [
        dataset(rows.assign(y=y), split="random").training.target.task for y in (counts, codes)
    ]
    assert tasks == ["regression", "multiclass"]
