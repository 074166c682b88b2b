from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from foldwise import InputError, Problem
from foldwise.applying import scorecard
from foldwise.applying.prediction import predict_file
from foldwise.process import run_process
from foldwise.reading import ReadOptions
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.model import Model
from support import foldwise, foldwise_json, mixed_table


def fitted(task, family, **options):
    table = mixed_table(600, task).assign(ref=np.arange(600))
    return run_process(Problem(data=table, target="y", models=family, **options)).model


@pytest.fixture(scope="module")
def classifier():
    return fitted("binary", "logistic", constraints={"ref": {"unique": True}})


@pytest.fixture
def predict(classifier, tmp_path):
    """Predict a frame or CSV text; gives the result and the output's cells as text."""

    def run(rows, model=classifier):
        data, output = tmp_path / "new.csv", tmp_path / "out.csv"
        data.write_text(rows if isinstance(rows, str) else rows.to_csv(index=False))
        predicted = predict_file(model, "uri", data, output, ReadOptions())
        return predicted, pd.read_csv(output, dtype=str, keep_default_na=False)

    return run


def new_rows(rows=200, task="binary"):
    return mixed_table(rows, task, seed=7)


def codes(predicted):
    return {(finding.code, *finding.columns) for finding in predicted.findings}


def test_cells_come_back_as_written_and_in_order(predict, classifier):
    predicted, out = predict("note,colour,size,age\n007,red,1.50,40\nNA,blue,-2,\n")
    assert out.iloc[:, :4].to_numpy().tolist() == [
        ["007", "red", "1.50", "40"],
        ["NA", "blue", "-2", ""],
    ]
    assert list(out.columns[4:]) == ["prediction", "probability_no", "probability_yes"]
    assert list(out["prediction"]) == ["yes", "no"]
    assert (predicted.rows, predicted.findings, predicted.scores) == (2, [], {})


def test_one_row_alone_gets_what_it_gets_in_a_batch(predict):
    _, together = predict(new_rows())
    _, alone = predict(new_rows()[5:6])
    assert float(alone["probability_yes"][0]) == pytest.approx(
        float(together["probability_yes"][5])
    )


ODD_ROWS = {
    "new category": (lambda t: t.replace({"red": "mauve"}), ("new_category", "colour")),
    "empty column": (lambda t: t.assign(age=np.nan), ("empty_column", "age")),
    "scaled column": (lambda t: t.assign(age=t["age"] * 1.5), ("drift", "age")),
    "no rows": (lambda t: t[:0], ("no_rows",)),
    "repeated id": (lambda t: t.assign(ref=1), ("broken_constraint", "ref")),
    "new label": (lambda t: t.replace({"yes": "maybe"}), ("unknown_label", "y")),
    "text among numbers": (
        lambda t: t.assign(age=t["age"].astype(object).mask(t.index == 3, "old")),
        ("unreadable_cells", "age"),
    ),
}


@pytest.mark.parametrize("kind", ODD_ROWS)
def test_odd_rows_are_all_predicted_and_reported(predict, kind):
    change, finding = ODD_ROWS[kind]
    rows = change(new_rows())
    predicted, out = predict(rows)
    assert finding in codes(predicted)
    assert predicted.rows == len(out) == len(rows)
    assert out["probability_yes"].astype(float).between(0, 1).all()


def test_fresh_rows_with_whole_numbers_raise_nothing(predict):
    predicted, _ = predict(new_rows(2000).assign(age=lambda t: t["age"].round().astype("Int64")))
    assert predicted.findings == []


def test_an_absent_column_is_named_and_an_earlier_output_survives(predict, tmp_path):
    predict(new_rows())
    before = (tmp_path / "out.csv").read_bytes()
    with pytest.raises(InputError, match="colour"):
        predict(new_rows().drop(columns="colour"))
    assert (tmp_path / "out.csv").read_bytes() == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "out.csv"]


def test_an_input_column_called_prediction_is_not_lost(predict):
    predicted, out = predict(new_rows().assign(prediction="old", prediction_input="older"))
    assert set(out["prediction"]) == {"yes", "no"}
    assert (out["prediction_input"][0], out["prediction_input_input"][0]) == ("older", "old")
    assert codes(predicted) == {("renamed_input", "prediction")}


def test_class_scores_agree_with_scikit_learn(predict):
    rows = new_rows()
    rows.loc[:9, "y"] = None
    predicted, out = predict(rows)
    truth, out = rows["y"][10:], out[10:]
    probability = out["probability_yes"].astype(float)
    assert predicted.scored_rows == 190
    assert predicted.scores["log_loss"] == pytest.approx(metrics.log_loss(truth, probability))
    assert predicted.scores["recall"] == pytest.approx(
        metrics.recall_score(truth, out["prediction"], pos_label="yes")
    )


def test_regression_is_scored_on_a_bounded_sample(predict, monkeypatch):
    model, rows = fitted("regression", "ridge"), new_rows(4000, "regression")
    whole, out = predict(rows, model)
    rmse = metrics.root_mean_squared_error(rows["y"], out["prediction"].astype(float))
    assert whole.scores["rmse"] == pytest.approx(rmse)
    assert list(out.columns[-2:]) == ["prediction_low", "prediction_high"]
    monkeypatch.setattr(scorecard, "MOST_CELLS", 3000)
    sampled, _ = predict(rows, model)
    assert (sampled.scored_rows, sampled.scores["rmse"]) == (1000, pytest.approx(rmse, rel=0.1))


def test_any_model_can_be_applied(predict):
    @dataclass(kw_only=True)
    class Sign(Model):
        def predict_typed(self, typed):
            return pd.DataFrame({"cluster": (typed["size"] > 0).astype(int)})

    _, out = predict("size,other\n-1,a\n2,b\n", Sign(columns=[ColumnSpec("size", "number")]))
    assert list(out["cluster"]) == ["0", "1"]


def test_the_command_uses_the_champion_and_spares_its_input(trained, tmp_path):
    new_rows().to_csv(data := tmp_path / "new.csv", index=False)
    command = ["predict", trained.name, data, "--workspace", trained.workspace, "--output"]
    predicted = foldwise_json(*command, tmp_path / "out.parquet")
    assert (predicted["rows"], predicted["findings"]) == (200, [])
    assert predicted["model_uri"] == trained.result.model_uri
    assert len(pd.read_parquet(tmp_path / "out.parquet")["prediction"]) == 200
    refused = foldwise(*command, data)
    assert (refused.returncode, "Traceback" in refused.stderr) == (2, False)
    assert data.read_text() == new_rows().to_csv(index=False)
