import numpy as np
import pandas as pd
import pytest

from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.columnar import columnar
from foldwise.runtime.encoders import generated
from foldwise.runtime.encoders.codes import Codes
from foldwise.runtime.encoders.generated import Generated
from foldwise.runtime.encoders.groups import PRIOR_ROWS, GroupStatistics, Statistic
from foldwise.runtime.features import Encoder

ROWS = 2000
random = np.random.default_rng(0)
TABLE = pd.DataFrame(
    {
        "debt": random.uniform(1, 9, ROWS),
        "income": random.uniform(1, 9, ROWS),
        "code": random.integers(40, size=ROWS).astype(float),
        "shop": random.integers(12, size=ROWS).astype(str),
        "item": random.integers(12, size=ROWS).astype(str),
    }
)
COLUMNS = list(map(ColumnSpec, TABLE, ["number"] * 3 + ["category"] * 2, strict=True))
NOISE = random.normal(size=ROWS)
BY_PAIR = random.normal(size=(12, 12))[TABLE["shop"].astype(int), TABLE["item"].astype(int)]
BY_CODE = random.normal(size=40)[TABLE["code"].astype(int)]


def encoded(kind, y, **options):
    encoder = Encoder(COLUMNS, "trees", "regression", further=(kind,), **options).fit(TABLE, y)
    matrix = encoder.transform(TABLE) * encoder.scales_ + encoder.centres_
    return encoder, pd.DataFrame(matrix, columns=encoder.get_feature_names_out())


@pytest.mark.parametrize("signal", [TABLE["debt"] * TABLE["income"] / 20, BY_PAIR])
def test_a_product_or_a_pair_of_categories_is_among_the_first_five(signal):
    _, found = encoded(Generated(5), signal + 0.3 * NOISE)
    assert found.corrwith(pd.Series(signal)).abs().max() > 0.97


def test_arithmetic_is_what_its_name_says():
    _, found = encoded(Generated(), TABLE["debt"] / TABLE["income"] * TABLE["code"])
    formulas = [name for name in found if any(f" {sign} " in name for sign in "-+*/")]
    assert any(name.startswith("(") for name in formulas)
    for name in formulas:
        expected = TABLE.eval(name).replace([np.inf, -np.inf], np.nan)
        both = expected.notna() & found[name].notna()
        assert both.mean() > 0.9
        np.testing.assert_allclose(found[name][both], expected[both], rtol=1e-4, atol=1e-4)


def test_group_statistics_are_those_of_pandas():
    wanted = [Statistic((3, 4), target=0), Statistic((2, 3)), Statistic((3,), measure=0)]
    _, found = encoded(GroupStatistics(wanted), NOISE)
    table = TABLE.assign(y=(NOISE - NOISE.mean()) / NOISE.std(), d=TABLE.debt - TABLE.debt.mean())

    def shrunk(by, column):
        groups = table.groupby(by)[column]
        return groups.transform("sum") / (groups.transform("size") + PRIOR_ROWS)

    expected = {
        "shop & item (mean)": shrunk(["shop", "item"], "y"),
        "code & shop (log count)": np.log1p(
            table.groupby(["code", "shop"]).y.transform("size") / 2
        ),
        "debt less its mean by shop": table["d"] - shrunk("shop", "d"),
    }
    np.testing.assert_allclose(found[list(expected)], pd.DataFrame(expected), atol=1e-5)


def test_the_stored_groups_are_bounded(monkeypatch):
    monkeypatch.setattr(generated, "MOST_STORED", 300)
    encoder, _ = encoded(Generated(), BY_PAIR)
    assert 144 <= len(encoder.parts_[-1].statistics.keys) <= 300


def test_whole_numbers_are_codes_only_where_their_order_misses_something():
    assert "code (mean)" in encoded(Codes(), BY_CODE + NOISE)[1]
    assert "code (mean)" not in encoded(Codes(), np.sin(TABLE["code"] / 8) + 0.3 * NOISE)[1]


@pytest.mark.parametrize("kind", [Generated(), Generated(spared=("code",)), Codes()])
def test_a_column_with_a_direction_moves_one_feature_alone(kind):
    encoder, _ = encoded(kind, BY_CODE * TABLE["debt"] + BY_CODE, monotone=(("code", -1),))
    moved = encoder.transform(TABLE.assign(code=TABLE["code"] + 1)) - encoder.transform(TABLE)
    assert (np.nan_to_num(moved) == -encoder.directions_).all()
    assert encoder.directions_.sum() == -1


def test_a_shared_search_gives_what_a_new_one_does_for_each_target():
    rows = columnar(TABLE.head(400), COLUMNS)
    for y in (BY_PAIR[:400], BY_CODE[:400], BY_PAIR[:400]):
        shared, new = (
            Encoder(COLUMNS, "trees", "regression", further=(Generated(5),)).fit_transform(X, y)
            for X in (rows, TABLE.head(400))
        )
        np.testing.assert_array_equal(shared, new)


def test_a_fit_in_pieces_gives_the_same_matrix(monkeypatch):
    encoder = Encoder(COLUMNS, "smooth", "regression", means_from=4)
    whole = encoder.fit_transform(TABLE, NOISE)
    monkeypatch.setattr("foldwise.runtime.features.ROWS_AT_ONCE", 300)
    np.testing.assert_array_equal(encoder.fit_transform(TABLE, NOISE), whole)
