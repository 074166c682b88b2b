from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn import metrics

from foldwise.core.metrics.confusion import F1, RECALL
from foldwise.steps.problem.requirements import parse_requirement
from foldwise.steps.training.decisions.thresholds import Scored, best_for, cheapest, meeting


def drawn(rows, seed, copies=1):
    """True probabilities with their outcomes; each row may come several times."""
    random = np.random.default_rng(seed)
    probability = expit(2 * random.normal(size=rows) - 1)
    columns = (probability, random.random(rows) < probability, np.arange(rows), np.ones(rows))
    return Scored(*(np.repeat(column, copies) for column in columns))


def requiring(*texts):
    return {r.metric: r.bound for r in (parse_requirement(text, "binary") for text in texts)}


POPULATION = drawn(200_000, seed=10**6)


@pytest.mark.parametrize("seed", range(3))
def test_scores_agree_with_scikit_learn(seed):
    scored = drawn(300, seed)
    threshold = scored.probability[seed]
    named, scores = scored.probability >= threshold, scored.scores_at(threshold)
    for name in ("recall", "precision", "f1", "accuracy"):
        expected = getattr(metrics, f"{name}_score")(scored.is_positive, named)
        assert scores[name] == pytest.approx(expected)


def test_precision_is_undefined_where_nothing_is_flagged():
    assert drawn(50, 0).scores_at(1.1)["precision"] is None


def test_recall_threshold_is_the_highest_that_the_exact_binomial_test_allows():
    scored = drawn(500, 0)
    threshold, bounds = meeting(scored, requiring("recall>=0.9"), 0.5)
    positives = scored.probability[scored.is_positive]
    found = int((positives >= threshold).sum())

    def bound(hits):
        return binomtest(hits, len(positives), alternative="greater").proportion_ci().low

    assert bounds[RECALL] == pytest.approx(bound(found))
    assert bound(found - 1) < 0.9 <= bound(found)


@pytest.mark.parametrize(
    ("text", "copies"),
    [("recall>=0.9", 1), ("precision>=0.8", 1), ("recall>=0.9", 8), ("precision>=0.8", 8)],
)
def test_a_required_threshold_holds_on_new_rows_for_about_95_of_100_samples(text, copies):
    wanted = requiring(text)
    ((metric, bound),) = wanted.items()
    thresholds = [meeting(drawn(600, seed, copies), wanted, 0.5)[0] for seed in range(100)]
    achieved = metric.from_counts(POPULATION.counts(np.array(thresholds)))
    assert np.mean(achieved >= bound) >= 0.9
    assert achieved.mean() < bound + 0.1


def test_a_requirement_that_is_met_already_leaves_the_threshold_alone():
    assert meeting(drawn(2000, 0), requiring("recall>=0.3", "accuracy>=0.6"), 0.5)[0] == 0.5


def test_requirements_that_conflict_are_shown_to_fall_short():
    _, bounds = meeting(drawn(2000, 0), requiring("recall>=0.95", "precision>=0.95"), 0.5)
    assert max(bounds.values()) < 0.95
    assert np.ptp(list(bounds.values())) < 0.02


def test_a_block_that_the_shipped_model_scores_alike_is_not_split():
    random = np.random.default_rng(0)
    shipped = np.repeat([0.2, 0.9], 1000)
    truth, units, weights = random.random(2000) < shipped, np.arange(2000), np.ones(2000)
    apart = Scored(shipped + random.normal(0, 0.01, 2000), truth, units, weights)
    together = Scored(shipped, truth, units, weights)
    wanted = requiring("recall>=0.86")
    assert together.scores_at(meeting(apart, wanted, 0.5)[0])["recall"] < 0.86
    assert together.scores_at(meeting(apart, wanted, 0.5, (apart, together))[0])["recall"] == 1


def test_true_probabilities_mostly_keep_the_threshold_of_theory():
    assert np.mean([cheapest(drawn(500, seed), 0.2) == 0.2 for seed in range(50)]) >= 0.85


def test_distorted_probabilities_get_the_threshold_that_is_really_cheapest():
    scored = drawn(20_000, 0)
    distorted = Scored(scored.probability**3, scored.is_positive, scored.units, scored.weights)
    assert cheapest(distorted, 0.2) ** (1 / 3) == pytest.approx(0.2, abs=0.04)


def test_the_f1_threshold_is_near_the_best_for_new_rows():
    precision, recall, _ = metrics.precision_recall_curve(
        POPULATION.is_positive, POPULATION.probability
    )
    best = np.max(2 * precision * recall / (precision + recall))
    reached = [POPULATION.scores_at(best_for(F1, drawn(800, seed)))["f1"] for seed in range(10)]
    assert np.mean(reached) > best - 0.002 > POPULATION.scores_at(0.5)["f1"]


def test_the_scale_of_the_weights_does_not_matter_and_their_spread_does():
    scored, wanted = drawn(800, 0), requiring("recall>=0.85")
    plain = meeting(scored, wanted, 0.5)[0]
    assert meeting(replace(scored, weights=1000 * scored.weights), wanted, 0.5)[0] == plain
    uneven = np.random.default_rng(1).lognormal(0, 1.2, 800)
    threshold = meeting(replace(scored, weights=uneven), wanted, 0.5)[0]
    assert POPULATION.scores_at(threshold)["recall"] > POPULATION.scores_at(plain)["recall"]


def test_heavy_positives_lower_the_cheapest_threshold():
    scored = drawn(5000, 0)
    weighted = replace(scored, weights=np.where(scored.is_positive, 4.0, 1.0))
    assert cheapest(weighted, 0.5) == pytest.approx(0.2, abs=0.05)
