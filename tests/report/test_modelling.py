import re
import shlex
from html import unescape

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from foldwise import Problem
from foldwise.cli.entry import build_parser
from foldwise.cli.problem_options import problem_from
from foldwise.core.wording import number, percent
from foldwise.report.modelling import render_report
from foldwise.report.modelling.usage import run_command
from foldwise.result import Promotion
from support import mixed_table, modelled

FIRST = Promotion(True, "It is the first go.", 1)
SECTIONS = ["Verdict", "Data", "Model choice", "Errors", "What drives it", "Reproduce and use"]


def reported(table, promotion=FIRST, **options):
    """The run, and the words of its report."""
    run = modelled(table, **options)
    html = render_report(run, promotion, "run-1", "models:/m-1", 2_000_000, 12.0)
    assert re.findall(r"<h2><span>\d</span> (.*?)</h2>", html) == SECTIONS
    assert not re.search(r"\b(nan|inf|None)\b", html)
    body = re.sub(r"<[^>]*>", " ", html.partition("<body>")[2])
    return run, " ".join(unescape(body).split())


def test_a_binary_report_holds_the_runs_own_figures():
    challenged = Promotion(False, "The champion stays.", 3, 2, 0.1234, 0.4321, 77)
    options = {"models": "logistic,forest", "rule": "size > 0.3", "require": "recall>=0.9"}
    run, words = reported(mixed_table(500).assign(empty=np.nan), challenged, **options)
    evaluation, score = run.evaluation, run.evaluation.scores["log_loss"]
    positive = run.model.positive
    expected = [
        *evaluation.reasons,
        *run.model.decision.summary,
        f"{number(score.value)} 95%: {number(score.low)} to {number(score.high)}",
        f"Baseline {number(evaluation.baseline.scores['log_loss'].value)}",
        f"Your rule {number(evaluation.rule.scores['log_loss'].value)} size > 0.3",
        "Champion (version 2) 0.1234 this model: 0.4321, on the 77 rows",
        f"it finds {evaluation.confusion[positive][positive]} and misses",
        f"{run.model.decision.threshold:.3g} {percent(evaluation.scores['recall'].value)}",
        f"empty {run.dataset.excluded['empty']}",
        run.dataset.fingerprint,
        *("ROC curve", "Precision-recall", "Calibration", "The top 10% catches"),
        *("Validation curves", "Learning curve", "Permutation importance", "models:/m-1"),
    ]
    assert [phrase for phrase in expected if phrase not in words] == []


def test_a_regression_report_shows_the_coverage_and_width_that_predict_gives():
    run, words = reported(mixed_table(500, "regression"), models="ridge", coverage=0.8, refit=True)
    held = run.dataset.holdout
    _, low, high = run.model.predict(held.table).to_numpy().T
    assert (
        f"Coverage {percent(np.mean((low <= held.y) & (held.y <= high)))} the aim is 80%" in words
    )
    assert f"Median width {number(np.median(high - low))}" in words
    assert "that of the evaluated model" in words


def test_a_no_go_says_so_with_its_advice():
    never = Promotion(False, "A no-go is never promoted.")
    run, words = reported(
        mixed_table(300, signal=0).assign(y=["a", "b"] * 150), never, models="logistic"
    )
    assert "No-go: do not put this model into service" in words
    assert run.evaluation.advice[0] in words
    assert "foldwise serve" not in words


def awkward_tables():
    random = np.random.default_rng(0)
    yield "tiny", mixed_table(24), {"models": "logistic", "folds": 2}
    yield "one_rare_row", mixed_table(100).assign(y=["a"] * 99 + ["b"]), {"models": "logistic"}
    many = mixed_table(400).assign(y=[f"class {i % 30}" for i in range(398)] + ["lone", "other"])
    yield "many_classes", many, {"models": "logistic"}
    exact = pd.DataFrame({"x": np.arange(100.0) ** 1.5}).assign(y=lambda t: 2 * t.x)
    yield "exact", exact, {"models": "linear", "keep": "x"}
    dated = mixed_table(300, "regression").assign(
        day=pd.date_range("2020-01-01", periods=300),
        member=random.choice(["yes", "no"], 300),
        remark=[f"a remark of {i} words" for i in random.permutation(300)],
    )
    dated["y"] += np.arange(300) / 20 + 5 * (dated.member == "yes")
    yield "dates", dated, {"models": "ridge"}
    yield "time", dated, {"models": "lightgbm", "time": "day", "metric": "mae"}
    yield "own_estimator", mixed_table(100, "regression"), {"models": [Ridge()]}
    yield "costs", mixed_table(200), {"models": "knn", "cost_fp": 1, "cost_fn": 5}
    one_class = mixed_table(100, seed=1).query("y == 'no'")
    yield "one_class_held_out", mixed_table(200), {"models": "logistic", "test": one_class}
    yield (
        "one_row_held_out",
        mixed_table(99, "regression"),
        {"models": "ridge", "test": mixed_table(1, "regression", 1)},
    )


@pytest.mark.parametrize(
    ("table", "options"), [pytest.param(*case, id=name) for name, *case in awkward_tables()]
)
def test_awkward_runs_get_a_whole_report(table, options):
    run, words = reported(table, **options)
    assert " ".join(run.evaluation.reasons[0].split()) in words


def test_the_command_gives_the_same_problem_back(tmp_path):
    problem = Problem(
        data=tmp_path / "it's $HOME.csv",
        target="-価格 (円)",
        test=tmp_path / "test.csv",
        drop=["a b", "`c`"],
        where='colour == "red"',
        models="ridge,forest",
        require=["rmse<=3"],
        refit=False,
        simple=True,
        seed=3,
        cost_fp=1,
        cost_fn=2.5,
        missing=["-200", "x=?"],
        types={"code": "category"},
        date_order="dmy",
        no_header=True,
        names=["p", "q"],
        delimiter="tab",
    )
    program, *words = shlex.split(shlex.join(run_command(problem)))
    assert program == "foldwise"
    assert problem_from(build_parser("run").parse_args(words)).settings() == problem.settings()
    assert run_command(Problem(data="t.csv", target="y", constraints={"a": {"min": 0}})) is None
