"""The estimators that work from distances and directions, beside scikit-learn's."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn import cluster, decomposition, neighbors, svm
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.multiclass import OneVsRestClassifier

from foldwise import estimators as ours

pytestmark = pytest.mark.filterwarnings("error")
seeds = pytest.mark.parametrize("seed", range(4))


def test_the_gaussian_basis_is_the_rbf_kernel_at_its_centres():
    x = np.linspace(2, 6, 30)[:, None]
    expected = rbf_kernel(x, np.arange(2.0, 7)[:, None], gamma=1 / (2 * 1.5**2))
    np.testing.assert_allclose(ours.GaussianBasis(5, width=1.5).fit_transform(x), expected)


@seeds
@pytest.mark.parametrize("shape", [(80, 6), (10, 40)])
@pytest.mark.parametrize("wanted", [3, 0.9])
def test_principal_components(seed, shape, wanted):
    random = np.random.default_rng(seed)
    X = random.normal(size=shape) @ random.normal(size=(shape[1], shape[1])) + 1e6
    model = ours.PrincipalComponents(wanted).fit(X)
    theirs = decomposition.PCA(wanted, svd_solver="full").fit(X)
    np.testing.assert_allclose(model.contribution_ratio_, theirs.explained_variance_ratio_)
    np.testing.assert_allclose(model.transform(X), theirs.transform(X), atol=1e-6)
    back = theirs.inverse_transform(theirs.transform(X))
    np.testing.assert_allclose(model.inverse_transform(model.transform(X)), back)


def test_a_ratio_that_is_met_exactly_needs_no_further_component():
    model = ours.PrincipalComponents().fit([[1, 0], [-1, 0], [0, 1], [0, -1]])
    assert [model.components_for(ratio) for ratio in (0.5, 0.51, 1)] == [1, 2, 2]


@seeds
@pytest.mark.parametrize("k", [1, 4, 90])
def test_neighbours(seed, k):
    X, y = make_blobs(700, 3, cluster_std=6, random_state=seed)
    fit, new = slice(600), X[600:]
    theirs = neighbors.KNeighborsClassifier(k).fit(X[fit], y[fit])
    model = ours.NeighboursClassifier(k).fit(X[fit], y[fit])
    np.testing.assert_allclose(model.predict_proba(new), theirs.predict_proba(new))
    np.testing.assert_array_equal(model.predict(new), theirs.predict(new))
    means = neighbors.KNeighborsRegressor(k).fit(X[fit], y[fit]).predict(new)
    np.testing.assert_allclose(ours.NeighboursRegressor(k).fit(X[fit], y[fit]).predict(new), means)


@seeds
def test_tied_neighbours_are_taken_in_row_order_even_far_from_the_origin(seed):
    X = np.random.default_rng(seed).integers(4, size=(600, 3)) + 1e9
    found = ours.NeighboursRegressor(20).fit(X, X[:, 0]).neighbours(X[:50])
    np.testing.assert_array_equal(found, cdist(X[:50], X).argsort(axis=1, kind="stable")[:, :20])


@seeds
def test_kmeans_takes_the_same_steps_from_the_same_start(seed):
    X, _ = make_blobs(300, 3, centers=4, cluster_std=3, random_state=seed)
    model = ours.KMeans(4, init=X[:4], tol=0).fit(X)
    theirs = cluster.KMeans(4, init=X[:4], tol=0).fit(X)
    np.testing.assert_allclose(model.cluster_centers_, theirs.cluster_centers_)
    np.testing.assert_array_equal(model.labels_, theirs.labels_)
    assert model.inertia_ == pytest.approx(theirs.inertia_)
    np.testing.assert_allclose(model.centre_history_[0], X[:4])


@seeds
def test_kmeans_finds_separate_groups_from_its_own_start(seed):
    X, groups = make_blobs(400, 10, centers=6, random_state=seed)
    assert adjusted_rand_score(groups, ours.KMeans(6, random_state=seed).fit_predict(X)) == 1


def test_kmeans_survives_an_empty_cluster_and_too_few_distinct_rows():
    X = np.array([[0.0], [1], [10], [11], [20], [21]])
    model = ours.KMeans(3, init=[[0], [500], [900]]).fit(X)
    assert sorted(model.cluster_centers_.ravel()) == [0.5, 10.5, 20.5]
    assert ours.KMeans(4).fit([[0.1], [0.7]] * 9).inertia_ == pytest.approx(0)


@seeds
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("classes", [2, 3])
def test_support_vector_machine(seed, kernel, classes):
    X, y = make_blobs(90, centers=classes, center_box=(3, 7), random_state=seed)
    model = ours.SupportVectorMachine(2, kernel, sigma=1.0, tol=1e-6).fit(X, y)
    theirs = OneVsRestClassifier(svm.SVC(C=2, kernel=kernel, gamma=0.5, tol=1e-6)).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X), theirs.decision_function(X), atol=2e-3)


def test_the_hard_margin_is_half_the_gap():
    X, y = np.array([[0, 0], [1, 0], [1, 3], [5, 1], [9, 9]]), [0, 0, 0, 1, 1]
    model = ours.SupportVectorMachine(np.inf, "linear", tol=1e-9).fit(X, y)
    assert list(model.support_) == [1, 2, 3]
    assert [*model.margin_, *model.intercept_] == pytest.approx([2, -1.5])
    assert model.coef_[0] == pytest.approx([0.5, 0], abs=1e-8)


@pytest.mark.parametrize(("kernel", "last"), [("linear", 3), ("rbf", 0)])
def test_a_hard_margin_on_overlapping_classes_is_refused(kernel, last):
    with pytest.raises(ours.NotSeparableError, match="finite C"):
        ours.SupportVectorMachine(np.inf, kernel).fit([[0], [1], [2], [last]], [0, 1, 0, 1])


@pytest.mark.parametrize("model", [ours.SupportVectorMachine(), ours.KMeans()])
def test_stopping_early_is_said(model):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model.set_params(max_iter=1).fit(*make_blobs(90, cluster_std=9, random_state=0))
