"""The exercises, computed without servers."""

import re
from functools import cache

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer

from foldwise import InputError
from foldwise.course import Published
from foldwise.course.data import bundled
from foldwise.flows.chapters import CHAPTERS
from support import SHARED, needs_shared

every_chapter = pytest.mark.parametrize("name", CHAPTERS)


@cache
def as_taught(name):
    return CHAPTERS[name].work_through()


def saved(table, folder):
    table.to_csv(folder / "mine.csv", index=False)
    return folder / "mine.csv"


@every_chapter
def test_meets_the_published_values_with_no_solver_trouble(name):
    lesson = as_taught(name)
    assert lesson.checks
    assert [check for check in lesson.checks if not check.passed] == []
    assert lesson.notes == []


@every_chapter
def test_the_page_is_self_contained_with_formulas_plots_and_japanese(name):
    html = as_taught(name).html()
    assert html.count("<svg") >= 3
    assert "<sub>" in html
    assert not re.search(r"<td[^>]*>[^<]*_", html)
    assert len(re.findall(r"[\u3040-\u9fff]{2,}", html)) >= 6
    assert not re.search(r"\\frac|[_^]\{|<script|<link|src=", html.partition("</style>")[2])


@every_chapter
def test_its_own_data_read_back_from_a_file_is_still_judged(name, tmp_path):
    lesson = CHAPTERS[name].work_through(saved(as_taught(name).table, tmp_path))
    assert [check.passed for check in lesson.checks] == [True] * len(as_taught(name).checks)


@every_chapter
def test_other_data_changes_the_results_and_is_not_judged(name, tmp_path):
    fewer = as_taught(name).table.sample(frac=0.8, random_state=0)
    lesson = CHAPTERS[name].work_through(saved(fewer, tmp_path))
    assert lesson.checks == []
    assert lesson.results != as_taught(name).results
    assert "do not apply, as this run uses your own data" in lesson.html()


@needs_shared
def test_the_coursera_files_give_the_published_values():
    lesson = CHAPTERS["regularization"].work_through(SHARED / "coursera")
    passed = {check.name for check in lesson.checks if check.passed}
    assert len(passed) == len(lesson.checks)
    assert {"cost_at_optimum", "admission_45_85", "exam_accuracy", "degree6_accuracy"} <= passed


def test_a_folder_of_other_exercise_files_is_read_but_not_judged(tmp_path):
    for file, rows in as_taught("regularization").table.iloc[5:].groupby("file"):
        path = tmp_path / f"ex2data{file:.0f}.txt"
        rows.drop(columns="file").to_csv(path, header=False, index=False)
    lesson = CHAPTERS["regularization"].work_through(tmp_path)
    assert (len(lesson.table), lesson.checks) == (213, [])


def test_the_chapters_show_what_they_claim():
    curve, week3 = as_taught("nonlinear").results, as_taught("regularization").results
    assert curve["linear_test_mse"] > 3 * curve["best_test_mse"]
    assert curve["overfit_test_mse"] > max(2 * curve["overfit_train_mse"], curve["ridge_test_mse"])
    assert curve["ridge_zero_coefs"] == 0 < curve["lasso_zero_coefs"]
    assert curve["holdout_sd"] > 2 * curve["cv_sd"]
    assert week3["overfit_accuracy"] > week3["degree6_accuracy"] > week3["underfit_accuracy"] + 0.1
    assert week3["gradient_descent_iterations"] > 5 * week3["bfgs_iterations"]
    titanic, groups = as_taught("logistic").results, as_taught("kmeans").results
    assert titanic["sgd_cost_after_one_pass"] < titanic["gradient_descent_cost_after_one_pass"]
    assert titanic["majority_accuracy"] > 0.6 > titanic["majority_recall"] == 0
    assert groups["bad_start_inertia"] > 2 * groups["inertia"]
    assert groups["best_k"] == 3


def test_results_come_from_the_data(tmp_path):
    houses = pd.read_csv(bundled("boston.csv"))
    houses.loc[0, "MEDV"] = np.nan
    lesson = CHAPTERS["linear"].work_through(saved(houses.assign(MEDV=2 * houses.MEDV), tmp_path))
    expected = np.polyfit(houses.RM[1:], 2 * houses.MEDV[1:], 1)[0]
    assert lesson.results["rm_slope"] == pytest.approx(expected)
    assert "blank cell" in lesson.notes[0]


def test_pca_takes_the_kaggle_layout(tmp_path):
    cancer = load_breast_cancer(as_frame=True).frame
    cancer.insert(0, "diagnosis", np.where(cancer.pop("target") == 0, "M", "B"))
    cancer.insert(0, "id", range(842_302, 842_302 + len(cancer)))
    lesson = CHAPTERS["pca"].work_through(saved(cancer, tmp_path))
    assert lesson.results == pytest.approx(as_taught("pca").results)


def test_a_changed_parameter_is_used_and_not_judged():
    lesson = CHAPTERS["knn"].work_through(k="7")
    assert "k = 7" in [variant.name for variant in lesson.variants]
    assert lesson.checks == []
    assert lesson.standing.endswith("uses k = 7.")
    assert CHAPTERS["knn"].work_through(k="3").checks


def test_a_check_can_fail():
    assert not Published(1.0, 0.1).admits(1.2)
    assert not Published(0.99, at_least=True).admits(0.98)
    assert not Published(1.0, 0.1).admits(float("nan"))


@pytest.mark.parametrize(
    ("name", "parameters", "said"),
    [
        ("knn", {"kk": 7}, "Choose from: k, points, folds, seed"),
        ("knn", {"k": "many"}, "'k' cannot be 'many'"),
        ("knn", {"k": 51}, "lower k"),
        ("svm", {"c": "nan"}, "'C' cannot be"),
        ("pca", {"components": 31}, "from 1 to 30"),
        ("linear", {"learning_rate": 9}, "Lower learning_rate"),
        ("linear", {"data": bundled("titanic.csv")}, "needs the columns CRIM, RM, MEDV"),
        ("regularization", {"data": "nowhere"}, "ex2data1.txt and ex2data2.txt"),
    ],
)
def test_bad_input_names_the_cause(name, parameters, said):
    with pytest.raises(InputError, match=said):
        CHAPTERS[name].work_through(**parameters)
