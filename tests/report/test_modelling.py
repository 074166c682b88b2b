import re
import shlex
from dataclasses import astuple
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
from foldwise.report.modelling.choice import why_chosen
from foldwise.report.modelling.usage import run_command
from foldwise.result import Promotion
from support import mixed_table, modelled

FIRST = Promotion(True, "It is the first go.", 1)
SECTIONS = ["Verdict", "Data", "Model choice", "Errors", "What drives it", "Reproduce and use"]


def words_of(html):
    body = re.sub(r'<span class="option">(.*?)</span>', r"\1", html.partition("<body>")[2])
    return " ".join(unescape(re.sub(r"<[^>]*>", " ", body)).split())


def absent(phrases, words):
    return [phrase for phrase in phrases if phrase not in words]


def reported(table, promotion=FIRST, **options):
    """The run, and the words of its report."""
    run = modelled(table, **options)
    html = render_report(run, promotion, "run-1", "models:/m-1", 2_000_000, 12.0)
    titles = re.findall(r"</output> (.*?)</h2>", html)
    assert [title for title in titles if title != "Fairness"] == SECTIONS
    assert not re.search(r"\b(nan|inf|None)\b", html)
    return run, words_of(html)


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
    assert absent(expected, words) == []
    assert words.index(evaluation.summary) < words.index("log loss")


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


def test_the_report_shows_what_the_options_ask_for():
    worn = Promotion(False, "It ties.", 2, 1, holdout_looks=7, command="foldwise promote y 2")
    run, words = reported(
        mixed_table(500),
        worn,
        models="logistic",
        cost_fp=1,
        cost_fn=4,
        require="recall>=0.6",
        fairness="colour",
        derive="square = size * size",
        increasing="age",
        constraints={"age": {"min": 0}},
    )
    evaluation = run.evaluation
    (check,), red = evaluation.requirements, evaluation.fairness["colour"]["red"]
    flagged = [percent(end) for end in astuple(red.rates["flagged"])]
    expected = [
        f"recall>=0.6 met {number(check.cv)} {number(check.assured)} {number(check.holdout.value)}",
        *(f"{name} {number(cost.value)}" for name, cost in evaluation.costs.alternatives.items()),
        "red {} {} ({} to {})".format(red.rows, *flagged),
        run.dataset.training.splitter.split.reason,
        *("Derived columns square = size * size", "Predictions only rise with age"),
        *("your constraints 1 1", "7 runs have now been scored", "foldwise promote y 2"),
    ]
    assert absent(expected, words) == []


def test_a_champion_is_used_by_its_name_and_any_other_model_by_its_address():
    run = modelled(mixed_table(200), models="logistic", name="my sales")
    for promotion, model in ((FIRST, "'my sales'"), (Promotion(False, "", 2), "models:/m-1")):
        words = words_of(render_report(run, promotion, "1", "models:/m-1", 1, 1.0))
        assert f"foldwise predict {model} new_rows.csv" in words
        assert ("Use it by its name" in words) == promotion.promoted


def test_both_uses_are_shown_where_the_data_leaves_two():
    table, shop = mixed_table(800, "regression"), np.arange(800) % 80
    effect = np.random.default_rng(1).normal(scale=2.5, size=80)[shop]
    run, words = reported(
        table.assign(shop=[f"s{n}" for n in shop], y=table.y + effect), models="ridge"
    )
    for use in (run.evaluation, run.evaluation.other_use):
        ours, theirs = (number(side.scores["rmse"].value) for side in (use, use.baseline))
        assert f"On {use.audience} this model {ours} mean {theirs}" in words


def test_counts_get_their_totals_and_text_its_words():
    random = np.random.default_rng(0)
    urgent = random.random(400) < 0.4
    filler = (" ".join(random.choice(list("abcdefghijklmnop"), 6)) for _ in urgent)
    notes = [
        f"{'urgent' if u else 'routine'} {rest}" for u, rest in zip(urgent, filler, strict=True)
    ]
    table = pd.DataFrame({"note": notes, "y": random.poisson(1 + 3 * urgent)})
    run, words = reported(table, models="lightgbm", metric="poisson")
    predicted, actual = run.evaluation.predictions.sum(), run.dataset.holdout.y.sum()
    assert f"sum to {number(predicted)}, and the actual values to {number(actual)}" in words
    assert re.search(r"Words in note: mean of y urgent [\d.]+ .* routine -[\d.]+", words)


def test_a_forecast_is_drawn_over_its_dates_with_the_command_that_continues_it():
    weeks = pd.date_range("2021-01-04", periods=60, freq="7D")
    table = pd.DataFrame({"week": weeks.repeat(4), "shop": list("abcd") * 60})
    table["y"] = np.tile([400, 300, 20, 10], 60) + np.random.default_rng(0).normal(size=240)
    run = modelled(table, time="week", horizon=3, models="ridge", name="sales")
    words = words_of(render_report(run, FIRST, "1", "models:/m-1", 1, 1.0))
    expected = ["total of all series", "Largest: shop a", "Worst: shop c", "Error by step"]
    assert absent([*expected, "2022-01", "foldwise forecast sales --output"], words) == []


def test_a_winner_that_is_not_first_is_explained():
    scores = {"a": 0.30, "b": 0.31, "c": 0.32, "blend": 0.33}
    assert "in place 4: 0.33 against 0.3 for a" in why_chosen(scores, "blend", 3)
    assert "--simple" in why_chosen(scores, "b", 1)
    assert "best score: 0.3 against 0.31 for b" in why_chosen(scores, "a", 1)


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
