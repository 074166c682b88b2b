"""One suite over every kind of column encoder."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skops.io

from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.columnar import columnar
from foldwise.runtime.encoders.arithmetic import Arithmetic
from foldwise.runtime.encoders.base import Targets
from foldwise.runtime.encoders.codes import Codes
from foldwise.runtime.encoders.generated import Generated
from foldwise.runtime.encoders.groups import GroupStatistics, Statistic
from foldwise.runtime.encoders.indicators import Indicators
from foldwise.runtime.encoders.numbers import Numbers
from foldwise.runtime.encoders.target_means import TargetMeans
from foldwise.runtime.encoders.text import TextScores
from foldwise.runtime.encoders.words import Words

KINDS = [
    Numbers(),
    Indicators([0, 1, 2], 8),
    TargetMeans(4),
    Words(2, 16),
    Arithmetic(np.array([[0, 3, 1, 4, 0], [0, 0, 1, 2, 2]])),
    GroupStatistics([Statistic((1, 15), 0), Statistic((14, 15)), Statistic((14,), measure=0)]),
    Codes(),
    Generated(),
    TextScores([0, 2]),
]
TYPES = {
    "size": "number",
    "code": "number",
    "shop": "category",
    "colour": "category",
    "note": "text",
    "start": "datetime",
    "end": "datetime",
}
COLUMNS = [ColumnSpec(name, kind) for name, kind in TYPES.items()]
ROWS = 400


def table_of(seed):
    random = np.random.default_rng(seed)
    words = ["late", "broken", "fine", "thanks", "配送遅延", *(f"w{seed}{i}" for i in range(30))]
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(random.integers(900, size=2 * ROWS), "D")
    table = pd.DataFrame(
        {
            "size": random.normal(size=ROWS),
            "code": random.integers(12, size=ROWS).astype(float),
            "shop": random.integers(seed, 30 + seed, size=ROWS).astype(str),
            "colour": random.choice(["red", "green", "1"], size=ROWS),
            "note": [" ".join(random.choice(words, 5)) for _ in range(ROWS)],
            "start": days[:ROWS],
            "end": days[ROWS:],
        }
    )
    return table.mask(random.random(table.shape) < 0.05)


def targets_of(table):
    y = (table["size"] * table["code"]).fillna(0) + 3 * table["note"].str.contains("late")
    y += 20 * (table["code"] % 2 == 1)
    centred = ((y - y.mean()) / y.std()).to_numpy()[:, None]
    return Targets(
        y.to_numpy(),
        centred,
        ["mean"],
        pd.util.hash_array(np.arange(len(table))),
        np.ones(len(table)),
    )


def fitted(kind, table, targets):
    encoder = deepcopy(kind)
    return encoder, *encoder.fit_transform(columnar(table, COLUMNS), targets)


@pytest.fixture(params=KINDS, ids=lambda kind: type(kind).__name__, scope="module")
def kind(request):
    return request.param


@pytest.fixture(scope="module")
def fit(kind):
    return fitted(kind, table_of(0), targets_of(table_of(0)))


def test_each_feature_has_a_name_of_its_own(fit):
    encoder, matrix, features = fit
    assert matrix.shape == (ROWS, len({feature.name for feature in features})) != (ROWS, 0)
    assert encoder.gives_measures or set(np.unique(matrix)) == {0, 1}


def test_a_feature_changes_only_with_the_columns_that_it_names(fit):
    encoder, _, features = fit
    table = table_of(0)
    usual = encoder.transform(columnar(table, COLUMNS))
    for name in TYPES:
        other = encoder.transform(columnar(table.assign(**{name: table_of(1)[name]}), COLUMNS))
        changed = ~np.isclose(usual, other, equal_nan=True).all(axis=0)
        assert all(name in features[j].sources for j in np.flatnonzero(changed))


def test_a_new_row_gets_the_same_alone_and_in_a_batch(fit):
    encoder, table = fit[0], table_of(1)
    table.iloc[0] = None
    whole = encoder.transform(columnar(table, COLUMNS))
    alone = [encoder.transform(columnar(table[i : i + 1], COLUMNS)) for i in range(20)]
    np.testing.assert_array_equal(np.vstack(alone), whole[:20])
    np.testing.assert_array_equal(encoder.transform(columnar(table, COLUMNS).take([7])), whole[7:8])
    assert encoder.transform(columnar(table[:0], COLUMNS)).shape == (0, whole.shape[1])


def test_it_is_stored_without_scikit_learn(fit):
    stored, rows = skops.io.dumps(fit[0]), columnar(table_of(1), COLUMNS)
    types = skops.io.get_untrusted_types(data=stored)
    assert all(name.startswith("foldwise.runtime.") for name in types)
    loaded = skops.io.loads(stored, trusted=types)
    np.testing.assert_array_equal(loaded.transform(rows), fit[0].transform(rows))


def test_a_rows_own_target_does_not_reach_its_features(kind, fit):
    table = table_of(0)
    targets = targets_of(table)
    centred = targets.centred.copy()
    centred[5] += 0.5
    _, matrix, features = fitted(kind, table, replace(targets, centred=centred))
    before = dict(zip(fit[2], fit[1][5], strict=True))
    both = [(before[f], value) for f, value in zip(features, matrix[5], strict=True) if f in before]
    assert len(both) > len(features) / 4
    np.testing.assert_allclose(*np.array(both, dtype=float).T, atol=1e-5)
