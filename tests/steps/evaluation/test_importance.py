import numpy as np
import pandas as pd
import pytest

from foldwise import Problem
from foldwise.core.sampling import weighted_sample
from foldwise.process import Process
from foldwise.steps.evaluation.importance import MOST_COLUMNS
from foldwise.steps.preprocessing.inspection import Inspection
from foldwise.steps.preprocessing.validation.training import Validation
from support import modelled


def noise(rows, columns):
    values = np.random.default_rng(0).normal(size=(rows, columns))
    return pd.DataFrame(values, columns=[f"x{j}" for j in range(columns)])


def test_a_linear_model_has_the_importances_of_theory():
    table = noise(5000, 4)
    table["y"] = 3 * table.x0 + table.x1 + table.pop("x3")
    found = modelled(table, models="ridge").evaluation.importance
    # Shuffling a column of slope b adds 2b² to a mean squared error of 1.
    expected = {"x0": 19**0.5 - 1, "x1": 3**0.5 - 1, "x2": 0}
    assert found == pytest.approx(expected, abs=0.15)
    assert list(found) == list(expected)


@pytest.mark.parametrize("models", ["ridge", "lightgbm_shallow", "forest"])
def test_a_wide_table_is_screened_and_its_late_columns_are_found(models):
    table = noise(250, 108)
    table = table.assign(y=2 * table.x106 + 2 * np.tanh(table.x103) + table.x0 / 3).drop(
        columns="x0"
    )
    # Validating so many columns would take most of the time.
    unchecked = Inspection(Validation({"expectations": []}, {}, []), [])
    problem = Problem(data=table, target="y", models=models, folds=2, split="random")
    found = Process(validate_dataset=lambda _: unchecked).run(problem).evaluation.importance
    assert len(found) <= MOST_COLUMNS
    assert list(found)[:2] == ["x106", "x103"]


def test_a_sample_favours_rare_classes_and_its_weights_undo_that():
    y = (np.arange(100_000) % 500 == 0).astype(int)
    rows, weights = weighted_sample(y, 1000, seed=0, by_class=True)
    assert len(rows) <= 1000
    assert y[rows].sum() > 20
    assert np.average(y[rows], weights=weights) == pytest.approx(y.mean())
