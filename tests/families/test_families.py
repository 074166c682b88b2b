import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.kernel_ridge import KernelRidge

from foldwise import InputError, Problem
from foldwise.core.metrics.objectives import SquaredError
from foldwise.families import FAMILIES, forest, network
from foldwise.families.choice import choose_candidates
from foldwise.families.gaussian_process import MarginalLikelihood
from foldwise.families.kernel import PENALTIES, LearnedKernel
from foldwise.families.learner import FitInputs, Shape
from foldwise.runtime.predictors.kernel import laplace_kernel
from foldwise.runtime.storage import load_model, save_model
from foldwise.steps.data.loading import load_dataset
from foldwise.steps.preprocessing.encoders import default_encoders
from foldwise.tracking.pyfunc import save_pyfunc
from support import mixed_table, modelled

CASES = [
    (name, task)
    for name, family in FAMILIES.items()
    for task, kind in (("regression", "regression"), ("multiclass", "classification"))
    if family.only in (None, kind) and family.encoder != "text"
]


@pytest.mark.parametrize(("name", "task"), CASES)
def test_a_family_learns_and_predicts_alike_alone_in_a_batch_and_through_mlflow(
    name, task, tmp_path
):
    import mlflow.pyfunc

    table = mixed_table(260, task, signal=2).round(1)
    if task == "regression":
        table["y"] += 20
    run = modelled(table, models=name, folds=2)
    assert (run.leaderboard.winner.name, run.evaluation.verdict) == (name, "go")
    table.to_csv(tmp_path / "rows.csv", index=False)
    batch = run.model.predict(pd.read_csv(tmp_path / "rows.csv", dtype=str))
    # Honesty rule 7.
    alone = pd.concat([run.model.predict(table.iloc[[row]]) for row in range(12)])
    pd.testing.assert_frame_equal(alone, batch.iloc[:12], rtol=1e-9)
    plain = mlflow.pyfunc.load_model(str(save_pyfunc(run.model, tmp_path / "plain")))
    pd.testing.assert_frame_equal(plain.predict(pd.read_csv(tmp_path / "rows.csv")), batch)
    save_model(run.model, tmp_path / "stored")
    assert load_model(tmp_path / "stored", allow_pickle=False).blend.members[0].family == name


@pytest.mark.parametrize("classes", [["a"] * 149 + ["b"], ["a", "b"] * 74 + ["c", "d"]])
def test_a_class_of_one_row_fails_no_family_and_keeps_its_column(classes):
    table = mixed_table(150).assign(y=classes)
    run = modelled(table, models="logistic,svm,knn,gaussian,kernel,forest,lightgbm,network")
    assert {entry.status for entry in run.leaderboard.entries} == {"scored"}
    shares = run.model.predict(table).filter(like="probability_")
    assert shares.shape[1] == len(set(classes))
    np.testing.assert_allclose(shares.sum(axis=1), 1)


def test_an_estimator_of_ones_own_is_stored_with_its_class(tmp_path):
    from sklearn.linear_model import Ridge

    class Doubled(Ridge):
        def predict(self, X):
            return 2 * super().predict(X)

    table = mixed_table(100, "regression")
    model = modelled(table, models=[Doubled()]).model
    save_model(model, tmp_path)
    assert load_model(tmp_path).predict(table).equals(model.predict(table))


def test_the_flat_forest_agrees_with_scikit_learn_at_every_size():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(300, 4)), random.integers(3, size=300)
    fitted = ExtraTreesClassifier(8, random_state=0).fit(X, y)
    flat = forest._joined([forest._flattened(tree.tree_) for tree in fitted.estimators_])
    new = random.normal(size=(50, 4)).astype(np.float32)
    np.testing.assert_allclose(flat.predict(new), fitted.predict_proba(new), atol=1e-6)
    expected = np.zeros((50, 3))
    for tree in fitted.estimators_:
        for row, path in enumerate(tree.decision_path(new).tolil().rows):
            small = [node for node in path if tree.tree_.n_node_samples[node] < 20]
            expected[row] += tree.tree_.value[[*small, path[-1]][0], 0] / 8
    np.testing.assert_allclose(forest.pruned(flat, 20)[0].predict(new), expected, atol=1e-6)


def test_the_kernel_family_solves_kernel_ridge_and_finds_the_column_that_matters():
    X = np.random.default_rng(0).normal(size=(200, 6))
    y = np.sin(2 * X[:, 0])
    learner = LearnedKernel(Shape(200, 6, 0, 9.0, 0, SquaredError()))
    (model,) = learner.fit_path(FitInputs(X, y, 0, []), [2]).fitted
    kernel = laplace_kernel(model.centres, model.centres)
    reference = KernelRidge(alpha=PENALTIES[2], kernel="precomputed").fit(kernel, y - y.mean())
    np.testing.assert_allclose(model.predict(X)[:, 0], reference.predict(kernel) + y.mean())
    lengths = np.linalg.norm(model.stretch, axis=1)
    assert lengths[0] > 3 * lengths[1:].max()


def numerical_gradient(function, parameters):
    gradient = np.zeros_like(parameters)
    for at in np.ndindex(parameters.shape):
        for step in (1e-6, -1e-6):
            parameters[at] += step
            gradient[at] += function() / (2 * step)
            parameters[at] -= step
    return gradient


def test_the_networks_gradient_is_the_numerical_one():
    random = np.random.default_rng(0)
    X, targets = random.normal(size=(9, 2)), np.eye(3)[np.arange(9) % 3]
    weight = random.uniform(0.5, 2, (9, 1))
    model = network.Trainable(network.Recipe((5, 4), ramps=2, waves=2), X, targets, 3, random)
    for each in model.parameters:
        each += random.normal(0, 0.3, each.shape)

    def loss():
        raw = model.network(model.parameters).predict(X)
        return (weight * targets * (logsumexp(raw, axis=1, keepdims=True) - raw)).sum()

    kept = [np.ones((9, 5)), np.ones((9, 4))]
    found = model.gradients(network.with_ramps(X, model.ramps), targets, weight, kept)
    for gradient, parameters in zip(found, model.parameters, strict=True):
        np.testing.assert_allclose(gradient, numerical_gradient(loss, parameters), atol=1e-6)


def test_the_process_climbs_the_gradient_of_the_normal_density():
    random = np.random.default_rng(0)
    X, y = random.normal(size=(14, 2)), random.normal(size=(14, 1))
    likelihood = MarginalLikelihood(X, (True, False), mixing=0.2, prior=0.5)
    of = likelihood.parameters
    for each in of.values():
        each += random.normal(0, 0.3, each.shape)

    def log_posterior():
        kernel = likelihood.kernel()
        covariance = kernel.between(*[kernel.spaces(X)] * 2) + likelihood.noise() * np.eye(14)
        squares = {name: (each**2).sum() for name, each in of.items()}
        prior = 0.5 * (squares["column"] + squares["span"]) + squares["mixing"]
        return multivariate_normal(cov=covariance).logpdf(y[:, 0]) - prior / 2

    found = likelihood.gradients(likelihood.kernel().progress(X), y, 1)
    for name, gradient in found.items():
        np.testing.assert_allclose(gradient, numerical_gradient(log_posterior, of[name]), atol=1e-5)


def choice_for(table, **options):
    training = load_dataset(Problem(data=table, target="y", **options)).training
    return choose_candidates(training, default_encoders(training))


def test_a_family_that_would_be_too_slow_is_left_out_unless_named():
    table = mixed_table(40_000)
    assert "too slow" in choice_for(table).left_out["process"]
    (named,) = choice_for(table, models="svm").candidates
    assert named.sampled


def test_families_that_do_not_fit_the_task_are_explained():
    assert "regression" in choice_for(mixed_table(99), models="ridge,knn").left_out["ridge"]
    with pytest.raises(InputError, match="logistic"):
        choice_for(mixed_table(99), models="ridge")
    with pytest.raises(InputError, match="Did you mean 'lightgbm'"):
        choice_for(mixed_table(99), models="lightbgm")


def test_least_squares_says_when_it_loses_rank():
    table = mixed_table(200, "regression").drop(columns="colour")
    run = modelled(table.assign(twice=2 * table["size"]), models="linear")
    assert "rank 3 of 4" in run.leaderboard.winner.note
