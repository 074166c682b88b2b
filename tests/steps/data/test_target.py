import numpy as np
import pandas as pd
import pytest

from foldwise import InputError
from foldwise.reading import ReadOptions, read_like, read_table
from foldwise.steps.data.target import infer_target, target_values


def frame(cells, name="y"):
    return pd.DataFrame({name: pd.Series(list(map(str, cells)), dtype="str"), "x": "1"})


def inferred(cells, name="y", **choices):
    table = read_table(frame(cells, name), ReadOptions(), name)
    target, findings = infer_target(table, name.upper(), **choices)
    return target, findings, target_values(table, target)


@pytest.mark.parametrize(
    "labels",
    [
        *(["Mild", "None"], ["EU", "NA"], ["NA", "None"], ["1", "2"], ["-1", "1"], ["01", "02"]),
        *(["False", "True"], ["no", "yes"], ["0.0", "1.0"], ["不合格", "合格"], ["1", "None"]),
    ],
)
def test_labels_come_back_as_written_and_the_rarer_is_positive(labels):
    for rare in (0, 1):
        target, _, values = inferred([labels[1 - rare]] * 3 + [labels[rare]])
        assert (target.task, target.classes, target.positive) == ("binary", labels, rare)
        assert values.tolist() == [1 - rare] * 3 + [rare]


def test_spellings_are_one_class_and_the_positive_may_be_named_in_any():
    target, _, values = inferred(["Yes", "yes", "YES ", "Yes", "No"], positive="yes")
    assert (target.classes, target.positive, values.sum()) == (["No", "Yes"], 1, 4)
    assert inferred([1, 2, 2], positive="2.0")[0].positive == 1


def test_a_rare_label_among_numbers_is_a_class():
    assert inferred([1, 2] * 40 + ["3+"] * 2)[0].classes == ["1", "2", "3+"]


def test_blank_targets_are_counted_and_never_filled():
    _, [finding], values = inferred(["1", "0", "", "NA", " ", "1"])
    assert np.isnan(values).tolist() == [False, False, True, True, True, False]
    assert (finding.code, finding.message[:6]) == ("blank_target", "3 of 6")


def test_a_rare_na_is_blank_where_the_numbers_write_blanks_so():
    table = frame(["male", "female"] * 10 + ["NA"]).assign(x=["1.5"] * 20 + ["NA"])
    assert infer_target(read_table(table, ReadOptions(), "y"), "y")[0].classes == ["female", "male"]


@pytest.mark.parametrize(
    ("cells", "name", "task", "says"),
    [
        (list(range(7)) * 20, "y", "multiclass", "--task regression"),
        (range(700), "y", "regression", "--task classification"),
        (np.repeat(range(3, 10), [2, 9, 40, 60, 30, 8, 1]), "y", "regression", "at both ends"),
        (list(range(26)) * 9, "label", "multiclass", "name of a class"),
        ([0.5, 1, 1.5] * 9, "y", "regression", "fractions"),
        (["a", "b", "c"], "y", "multiclass", "3 labels"),
    ],
)
def test_the_task_has_a_stated_reason(cells, name, task, says):
    target, _, _ = inferred(cells, name)
    assert target.task == task and says in target.reason


def test_the_task_can_be_overridden_and_numeric_classes_are_in_order():
    assert inferred([0, 1] * 5, task="regression")[0].task == "regression"
    target, _, _ = inferred(list(range(12)) * 3, task="classification")
    assert target.classes == [str(number) for number in range(12)]


@pytest.mark.parametrize(
    ("cells", "choices", "cause"),
    [
        (["a", "A", ""], {}, "only one class"),
        (["", ""], {}, "no values"),
        (["a", "b"], {"rows": np.array([True, False])}, "only one class"),
        (["a", "b"], {"task": "regression"}, "needs numbers"),
        (["a", "b"], {"positive": "c"}, "Choose from: a, b"),
        (["a", "b", "c"], {"positive": "c"}, "two classes"),
        (["2021-03-04", "2021-03-05"], {}, "holds dates"),
        ([f"n{at}" for at in range(50)], {}, "too many"),
    ],
)
def test_a_target_that_cannot_be_learned_is_refused(cells, choices, cause):
    with pytest.raises(InputError, match=cause):
        inferred(cells, **choices)


@pytest.mark.parametrize(
    ("labels", "new"),
    [(["cat", "dog"], ["DOG", "eel"]), ([1, 2], ["2.0", 3]), (["no", "yes"], ["Y", "maybe"])],
)
def test_new_rows_may_hold_other_spellings_unknown_labels_and_blanks(labels, new):
    target, _, _ = inferred(labels)
    table = read_like(frame([*new, ""]), [target.spec], {}, ReadOptions())
    np.testing.assert_array_equal(target_values(table, target), [1, -1, np.nan])
