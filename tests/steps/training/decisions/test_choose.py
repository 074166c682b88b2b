"""Decisions as the shipped model applies them. Its bag differs from the fold models."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, log_loss, precision_score, recall_score

from foldwise.steps.training.decisions import choose_decision
from support import mixed_table, modelled

SEEDS = 20


def bagged(task, seed, **options):
    return modelled(mixed_table(500, task, seed, signal=0.7), models="lightgbm", **options)


def redecided(run, **options):
    """The run's model with the decision that other options would give it, and the findings."""
    training = run.dataset.training
    training = replace(training, options=training.options.model_copy(update=options))
    decision, findings = choose_decision(training, run.leaderboard, run.model.blend)
    return replace(run.model, decision=decision), findings


@pytest.fixture(scope="module")
def bags():
    return [bagged("binary", seed, positive="yes") for seed in range(SEEDS)]


@pytest.fixture(scope="module")
def fresh():
    return mixed_table(4000, seed=10**6, signal=0.7)


@pytest.mark.parametrize(
    ("text", "score", "bound"),
    [("recall>=0.9", recall_score, 0.9), ("precision>=0.7", precision_score, 0.7)],
)
def test_requirements_hold_on_new_rows_over_many_seeds(bags, fresh, text, score, bound):
    assert all(len(run.model.blend.members) > 1 for run in bags)
    models = [
        model for model, findings in (redecided(r, require=(text,)) for r in bags) if not findings
    ]
    scores = [score(fresh.y, m.predict(fresh).prediction, pos_label="yes") for m in models]
    assert len(scores) >= SEEDS - 3
    assert sum(found < bound for found in scores) <= 2
    assert np.mean(scores) < bound + 0.12


def test_costs_lower_the_cost_of_new_rows_and_say_so(bags, fresh):
    def cost(model):
        flagged = model.predict(fresh).prediction == "yes"
        return np.mean(np.where(fresh.y == "yes", 10 * ~flagged, flagged))

    model, _ = redecided(bags[0], cost_fp=1.0, cost_fn=10.0)
    assert cost(model) < 0.6 * cost(bags[0].model)
    assert model.decision.tradeoff["chosen"]["cost"] == pytest.approx(cost(model), rel=0.35)
    assert "the cost of a row from" in model.decision.summary[-1]


def test_the_default_names_the_likelier_class(bags, fresh):
    predicted = bags[0].model.predict(fresh)
    assert bags[0].model.decision.threshold is None
    assert ((predicted.prediction == "yes") == (predicted.probability_yes > 0.5)).all()


def test_f1_tunes_the_threshold_of_a_rare_class():
    def rare(rows, seed):
        table = mixed_table(rows, "regression", seed, signal=0.4)
        return table.assign(y=np.where(table.y > 2, "a", "b"))

    model = modelled(rare(1500, 0), metric="f1", models="logistic").model
    fresh = rare(10_000, 1)
    predicted = model.predict(fresh)
    tuned = f1_score(fresh.y == "a", predicted.prediction == "a")
    assert tuned > f1_score(fresh.y == "a", predicted.probability_a > 0.5) + 0.05


def test_a_skewed_estimator_ships_with_probabilities_that_can_be_believed(fresh):
    skewed = LogisticRegression(class_weight={0: 1, 1: 8})
    model = modelled(mixed_table(1000, signal=0.7), models=[skewed]).model
    believed = model.predict(fresh).probability_yes
    assert believed.mean() == pytest.approx((fresh.y == "yes").mean(), abs=0.04)
    assert log_loss(fresh.y, believed) < 0.8 * log_loss(fresh.y, model.blend.predict(fresh))


def test_recall_alone_does_not_flag_every_row():
    alone = modelled(mixed_table(500, signal=0.7), metric="recall", models="logistic")
    assert alone.model.decision.threshold is None
    assert "threshold_not_tuned" in [finding.code for finding in alone.findings]
    held_back, findings = redecided(alone, require=("precision>=0.5",))
    assert not findings
    assert 0.01 < held_back.decision.threshold < 0.4


def test_a_requirement_out_of_reach_is_a_warning(bags):
    model, findings = redecided(bags[0], require=("recall>=0.999",))
    assert [finding.code for finding in findings] == ["requirement_not_assured"]
    assert model.decision.tradeoff["chosen"]["recall"] == 1


def test_intervals_cover_new_rows_over_many_seeds():
    fresh, shares = mixed_table(2000, "regression", 10**6, signal=0.7), []
    for seed in range(10):
        predicted = bagged("regression", seed).model.predict(fresh)
        shares.append(fresh.y.between(predicted.prediction_low, predicted.prediction_high).mean())
    assert 0.88 <= np.mean(shares) <= 0.93


def test_counts_get_no_negative_bound_and_too_few_rows_are_named():
    table = mixed_table(120, "regression")
    table["y"] = np.random.default_rng(0).poisson(np.exp(table["size"]))
    run = modelled(table, task="regression", models="forest", coverage=0.99)
    assert run.model.predict(table).prediction_low.min() == 0
    assert "interval_too_few_rows" in [finding.code for finding in run.findings]
