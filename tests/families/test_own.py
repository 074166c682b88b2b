import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from foldwise import InputError
from foldwise.families import own_family
from foldwise.runtime.storage import load_model, save_model
from support import mixed_table, modelled

TABLE = mixed_table(200, "regression")[["colour", "age", "size", "y"]]


def rises_with_size(model):
    swept = pd.DataFrame({"colour": "red", "age": 40.0, "size": np.linspace(-3, 3, 40)})
    return np.diff(model.predict(swept)["prediction"]).max() > 0


def test_a_setting_by_name_lands_on_that_column(tmp_path):
    estimator = HistGradientBoostingRegressor(max_iter=10, monotonic_cst={"size": -1})
    save_model(modelled(TABLE, models=[estimator], folds=2).model, tmp_path)
    assert not rises_with_size(load_model(tmp_path))


@pytest.mark.parametrize(
    "model",
    [
        LGBMRegressor(monotone_constraints=[0, 0, -1]),
        LGBMRegressor(monotone_constraints="0,0,-1"),
        own_family(HistGradientBoostingRegressor(), {"interaction_cst": [[{0, 1}]]}),
        make_pipeline(make_column_transformer(("passthrough", [2])), Ridge()),
    ],
)
def test_a_setting_by_position_is_refused_where_the_encoder_moves_columns(model):
    with pytest.raises(InputError, match="by position"):
        modelled(TABLE, models=[model])


def test_a_setting_by_position_holds_where_the_positions_are_the_users():
    estimator = LGBMRegressor(n_estimators=10, monotone_constraints=[0, -1], verbose=-1)
    table = TABLE.drop(columns="colour").fillna(40)
    assert not rises_with_size(modelled(table, models=[estimator], folds=2).model)


def test_a_pipeline_gets_the_typed_table_and_the_weights(tmp_path):
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), (SimpleImputer(), [1, 2]))
    pipeline = make_pipeline(columns, Ridge())
    table = TABLE.assign(w=np.linspace(0.5, 1.5, len(TABLE)))
    run = modelled(table, models=[own_family(pipeline, encoder="table")], weight="w")
    rows, features = run.dataset.training.rows, ["colour", "age", "size"]
    pipeline.fit(
        rows.table[features], rows.y, ridge__sample_weight=rows.weight / rows.weight.mean()
    )
    save_model(run.model, tmp_path)
    predicted = load_model(tmp_path).predict(table)["prediction"]
    np.testing.assert_allclose(predicted, pipeline.predict(table[features]))
    assert run.model.blend.contributions(rows.table).argmax() == 2
