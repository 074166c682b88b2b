import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine, make_blobs
from sklearn.decomposition import PCA
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.preprocessing import scale

from foldwise import InputError
from foldwise.exploration import analysis
from foldwise.exploration.options import ExploreOptions
from foldwise.exploration.selection import select_table

ONE_CLOUD = {
    "normal": lambda random, n: random.normal(size=(n, 5)),
    "wide": lambda random, n: random.normal(size=(n, 60)),
    "one uniform column": lambda random, n: random.random((n, 1)),
    "a long cloud": lambda random, n: random.normal(size=(n, 1)) + 0.3 * random.normal(size=(n, 4)),
    "skewed": lambda random, n: random.lognormal(size=(n, 3)),
    "heavy tails": lambda random, n: random.standard_t(2, size=(n, 3)),
    "unrelated categories": lambda random, n: random.choice(list("abc"), size=(n, 3)),
    "ratings": lambda random, n: random.integers(1, 6, size=(n, 2)),
}


def explored(data, **given):
    table = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data).add_prefix("c")
    options = ExploreOptions(data=table, **given)
    selected = select_table(options)
    return analysis.explore(selected, analysis.encode(selected, options.seed), options)


def customers(rows=300):
    random = np.random.default_rng(0)
    rich = np.arange(rows) % 3 == 0
    return pd.DataFrame(
        {
            "id": np.arange(1, rows + 1),
            "income": random.normal(np.where(rich, 90_000, 30_000), 4000).round(1),
            "plan": np.where(rich, "gold", "basic"),
            "visits": random.normal(np.where(rich, 20, 5), 1.5),
            "noise": random.normal(size=rows),
        }
    )


def test_ratios_loadings_and_silhouette_agree_with_scikit_learn():
    wine = load_wine(as_frame=True).data
    found, pca = explored(wine, components=3), PCA().fit(scale(wine))
    scores = pca.transform(scale(wine))[:, :3]
    np.testing.assert_allclose(found.ratios, pca.explained_variance_ratio_)
    np.testing.assert_allclose(found.added.iloc[:, 1:], scores, atol=1e-8)
    np.testing.assert_allclose(found.loadings, np.corrcoef(wine.T, scores.T)[:13, 13:], atol=1e-8)
    assert (found.chosen.clusters, found.structure) == (3, True)
    expected = silhouette_score(scale(wine), found.added["cluster"])
    assert found.chosen.silhouette == pytest.approx(expected)


@pytest.mark.parametrize(("rows", "groups"), [(45, 3), (200, 2), (400, 5), (600, 7)])
def test_finds_the_groups_that_are_there(rows, groups):
    X, truth = make_blobs(rows, 8, centers=groups, random_state=rows)
    found = explored(X)
    assert found.structure
    assert adjusted_rand_score(truth, found.added["cluster"]) == 1


@pytest.mark.parametrize("kind", ONE_CLOUD)
@pytest.mark.parametrize("rows", [60, 600])
def test_says_so_where_there_is_one_cloud(kind, rows):
    found = explored(ONE_CLOUD[kind](np.random.default_rng(rows), rows))
    assert found.conclusion.startswith("No cluster structure")
    assert "no_cluster_structure" in [finding.code for finding in found.findings]


def test_one_far_row_does_not_hide_the_groups():
    X, truth = make_blobs(300, centers=[[-5, -5], [5, -5], [0, 5]], random_state=0)
    clusters = explored(np.vstack([X, [[200, 200]]])).added["cluster"]
    assert adjusted_rand_score(truth, clusters[:-1]) == 1


def test_clusters_are_described_in_the_users_units_largest_first():
    table = customers()
    found = explored(table)
    assert found.selected.excluded == {"id": "identifier"}
    assert [profile.rows for profile in found.profiles] == [200, 100]
    traits = {trait.column: trait for trait in found.profiles[1].traits}
    assert set(traits) == {"income", "plan", "visits"}
    assert traits["income"].value == pytest.approx(table.income[::3].mean())
    assert str(traits["plan"]) == "plan is gold: 100% (all rows: 33.3%)"


def test_dates_and_blanks_are_described():
    table = customers()
    rich = table.plan == "gold"
    table["joined"] = pd.to_datetime(np.where(rich, "2015-06-01", "2024-01-02"))
    table["noise"] = table["noise"].mask(rich)
    said = [str(trait) for trait in explored(table, drop="plan", clusters=2).profiles[1].traits]
    assert "noise is blank: 100% (all rows: 33.3%)" in said
    assert any(line.startswith("mean joined: 2015-06-01") for line in said)


def test_a_row_alone_gets_what_it_got_in_the_table():
    table = customers()
    found = explored(table)
    np.testing.assert_allclose(found.model.predict(table.iloc[[7]]), found.added.iloc[[7]])
    assert found.model.predict(table.iloc[:0]).shape == (0, found.added.shape[1])


def test_a_large_or_wide_table_is_fitted_on_a_sample_and_labelled_whole(monkeypatch):
    monkeypatch.setattr(analysis, "FITTED", (1200, 10**6))
    monkeypatch.setattr(analysis, "SEARCHED", (1000, 10**6))
    monkeypatch.setattr(analysis, "MOST_SEARCHED_COLUMNS", 4)
    X, truth = make_blobs(3000, 8, centers=4, shuffle=False, random_state=0)
    found = explored(X)
    assert found.fitted_rows == 1200
    assert adjusted_rand_score(truth, found.added["cluster"]) == 1


def test_the_options_choose_rows_columns_and_counts():
    found = explored(customers(), where="plan == basic", drop="noise", clusters=4, components=1)
    assert found.selected.features == ["income", "visits"]
    assert found.added.shape == (200, 2)
    assert len(found.profiles) == 4


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"components": 9}, "Ask for 4 or fewer"),
        ({"clusters": 3, "drop": ["income", "visits", "noise"]}, "only 2 different rows"),
        ({"clusters": 0}, "'clusters' cannot be 0"),
        ({"drop": "incme"}, "Did you mean 'income'"),
        ({"where": "income < 0"}, "Too few rows"),
        ({"drop": ["income", "visits", "noise", "plan"]}, "No column is left"),
    ],
)
def test_bad_input_names_the_cause(given, said):
    with pytest.raises(InputError, match=said):
        explored(customers(), **given)
