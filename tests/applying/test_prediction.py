import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

from foldwise import InputError, Problem
from foldwise.applying import scorecard
from foldwise.applying.frames import load_model
from foldwise.applying.job import PredictOptions
from foldwise.applying.prediction import predict_file
from foldwise.process import run_process
from foldwise.reading import ReadOptions
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.model import Model
from foldwise.runtime.storage import save_model
from foldwise.tracking.pyfunc import STORED
from support import foldwise, mixed_table, modelled


def fitted(task, family, **options):
    table = mixed_table(600, task).assign(ref=np.arange(600))
    return run_process(Problem(data=table, target="y", models=family, **options)).model


@pytest.fixture(scope="module")
def classifier():
    return fitted("binary", "logistic", constraints={"ref": {"unique": True}})


@pytest.fixture
def predict(classifier, tmp_path):
    """Predict a frame or CSV text; gives the result and the output's cells as text."""

    def run(rows, model=classifier, origin=None, **options):
        data, output = tmp_path / "new.csv", tmp_path / "out.csv"
        data.write_text(rows if isinstance(rows, str) else rows.to_csv(index=False))
        predicted = predict_file(
            model, "uri", data, output, ReadOptions(), PredictOptions(**options), origin
        )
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
    "other unit": (lambda t: t.assign(age=t["age"] * 100), ("gross_change", "age")),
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
    monkeypatch.setattr(scorecard, "MOST_CELLS", 2000)
    sampled, _ = predict(rows, model)
    assert (sampled.scored_rows, sampled.scores["rmse"]) == (1000, pytest.approx(rmse, rel=0.1))


def test_any_model_can_be_applied(predict):
    @dataclass(kw_only=True)
    class Sign(Model):
        def predict_typed(self, typed):
            return pd.DataFrame({"cluster": (typed["size"] > 0).astype(int)})

    _, out = predict("size,other\n-1,a\n2,b\n", Sign(columns=[ColumnSpec("size", "number")]))
    assert list(out["cluster"]) == ["0", "1"]
    with pytest.raises(InputError, match="--top does not apply"):
        predict("size\n1\n", Sign(columns=[ColumnSpec("size", "number")]), top=1)


def test_the_highest_rows_of_all_batches_come_in_order_with_their_reasons(predict, monkeypatch):
    rows = new_rows(2500).assign(ref=np.arange(2500))
    _, every = predict(rows, reasons=2)
    monkeypatch.setattr("foldwise.reading.sources.source.BATCH_CELLS", 1)
    predicted, top = predict(rows, reasons=2, top=30)
    highest = every.loc[every["probability_yes"].astype(float).nlargest(30).index]
    assert (predicted.rows, predicted.rows_read, predicted.scored_rows) == (30, 2500, 2500)
    assert list(top["ref"]) == list(highest["ref"])
    assert list(top["reason_2"]) == list(highest["reason_2"])
    assert set(top["reason_1"]) == {"size"}
    assert (top["reason_1_effect"].astype(float) > 0.2).all()


def test_a_given_suite_is_checked_on_new_rows_over_all_batches(predict, tmp_path, monkeypatch):
    monkeypatch.setattr("foldwise.reading.sources.source.BATCH_CELLS", 1)
    expectations = [
        ("column_values_to_match_regex", {"column": "code", "regex": "^k", "mostly": 0.99}),
        ("column_values_to_match_regex", {"column": "colour", "regex": "e.$"}),
        ("column_mean_to_be_between", {"column": "age", "max_value": 30}),
        ("column_values_to_be_in_set", {"column": "y", "value_set": ["no"]}),
        ("table_row_count_to_equal", {"value": 2500}),
        ("table_column_count_to_equal", {"value": 9}),
    ]
    suite = {"expectations": [{"type": f"expect_{t}", "kwargs": k} for t, k in expectations]}
    (path := tmp_path / "suite.json").write_text(json.dumps(suite))
    rows = new_rows(2500).drop(columns="y").assign(code=["x"] * 20 + ["k"] * 2480)
    predicted, _ = predict(rows, suite=path)
    broken = "broken_constraint"
    assert codes(predicted) == {(broken, "colour"), (broken, "age"), (broken,)}
    assert f"in {(rows['colour'] == 'blue').sum():,} rows" in predicted.findings[0].message
    with pytest.raises(InputError, match="no column 'code'"):
        predict(rows.drop(columns="code"), suite=path)


def test_an_input_that_is_rewritten_meanwhile_gives_no_output(classifier, tmp_path, monkeypatch):
    monkeypatch.setattr("foldwise.reading.sources.source.BATCH_CELLS", 1)
    new_rows(5000).to_parquet(data := tmp_path / "new.parquet")

    @dataclass(kw_only=True)
    class Slow(Model):
        def predict_typed(self, typed):
            new_rows(10).to_parquet(data)
            return classifier.predict_typed(typed)

    with pytest.raises(InputError, match="changed"):
        predict_file(
            Slow(columns=classifier.columns), "uri", data, tmp_path / "o.csv", ReadOptions()
        )
    assert [path.name for path in tmp_path.iterdir()] == ["new.parquet"]


def test_rows_go_from_one_table_of_a_database_to_another(classifier, tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "shop.db")) as database:
        new_rows().to_sql("people", database, index=False)
        reading = ReadOptions(table="people")
        predict_file(classifier, "uri", path, path, reading, PredictOptions(output_table="scored"))
        scored = pd.read_sql("SELECT * FROM scored", database)
    expected = classifier.predict(new_rows())["probability_yes"]
    assert list(scored["probability_yes"]) == pytest.approx(list(expected))


@pytest.fixture(scope="module")
def champion(trained):
    return load_model(trained.name, trained.workspace)


def test_shuffled_labels_are_decay_and_fresh_ones_are_not(predict, champion):
    fresh, _ = predict(new_rows(), champion.model, champion.origin)
    assert (fresh.findings, fresh.scored_rows, fresh.version) == ([], 200, 1)
    assert fresh.holdout_scores["roc_auc"] == champion.origin.scores["roc_auc"]["value"]
    shuffled = new_rows().assign(y=lambda t: t["y"].sample(frac=1, random_state=0).to_numpy())
    assert codes(predict(shuffled, champion.model, champion.origin)[0]) == {("decay",)}


def test_rows_that_the_model_trained_on_are_counted_and_not_scored(predict, champion, trained):
    predicted, out = predict(trained.data.read_text(), champion.model, champion.origin)
    assert (len(out), codes(predicted)) == (600, {("trained_rows",)})
    assert predicted.scored_rows == 600 - predicted.trained_rows < 200
    assert predicted.scores["log_loss"] == pytest.approx(trained.result.scores.test)


def test_the_training_file_is_never_the_output_even_where_its_place_is_unknown(
    champion, trained, tmp_path
):
    moved = shutil.copy(trained.data, tmp_path / "moved.csv")
    for output, origin in ((trained.data, champion.origin), (moved, None)):
        with pytest.raises(InputError, match="--output"):
            predict_file(champion.model, "uri", new_rows(), output, ReadOptions(), origin=origin)
        assert len(pd.read_csv(output)) == 600


def test_a_loaded_model_predicts_a_frame_on_its_index(champion, caplog):
    rows = new_rows(30).set_axis(list("abc") * 10)
    added = champion.predict(rows.assign(age=rows["age"] * 100), reasons=1)
    assert added.index.equals(rows.index)
    assert set(added["reason_1"]) <= {"age", "size"}
    assert "'age' has changed grossly" in caplog.text
    assert repr(champion) == "<foldwise model mixed, version 1: 3 columns>"
    with pytest.raises(InputError, match="colour"):
        champion.predict(rows.drop(columns="colour"))


def test_the_command_uses_the_champion_and_spares_its_input(trained, tmp_path):
    rows = new_rows().assign(age=lambda t: t["age"] * 1.5)
    rows.to_csv(data := tmp_path / "new.csv", index=False)
    command = ["predict", trained.name, data, "--workspace", trained.workspace, "--output"]
    done = foldwise(*command, tmp_path / "out.parquet", "--json", "--fail-on-drift")
    predicted = json.loads(done.stdout)
    assert (done.returncode, predicted["rows"]) == (3, 200)
    assert predicted["model_uri"] == trained.result.model_uri
    assert len(pd.read_parquet(tmp_path / "out.parquet")["prediction"]) == 200
    refused = foldwise(*command, data)
    assert (refused.returncode, "Traceback" in refused.stderr) == (2, False)
    assert data.read_text() == rows.to_csv(index=False)


def test_predicting_odd_rows_imports_none_of_the_slow_libraries(trained, tmp_path):
    new_rows().replace({"red": "mauve"}).to_csv(data := tmp_path / "new.csv", index=False)
    script = (
        "import sys; from foldwise.cli.entry import outcome_of;"
        "assert outcome_of(sys.argv[1:]).status == 0;"
        "assert not {'mlflow', 'great_expectations', 'prefect'} & set(sys.modules)"
    )
    arguments = [trained.name, data, "-o", tmp_path / "out.csv", "--workspace", trained.workspace]
    subprocess.run([sys.executable, "-c", script, "predict", *arguments], check=True)


def test_a_model_of_the_built_in_predictors_is_applied_without_the_slow_imports(tmp_path):
    table = mixed_table(150)
    table.to_csv(tmp_path / "new.csv", index=False)
    model = modelled(table, models="spline,lightgbm_shallow", folds=2).model
    save_model(model, tmp_path / "model" / STORED)
    arguments = ["predict", "./model", "new.csv", "--output", "out.csv"]
    script = f"import sys; from foldwise.cli.entry import outcome_of as run; run({arguments})"
    command = [sys.executable, "-c", f"{script}; print(*sys.modules)"]
    loaded = subprocess.check_output(command, cwd=tmp_path, text=True).split()
    assert not {"sklearn", "skops", "lightgbm", "mlflow", "scipy.stats"}.intersection(loaded)
    written = pd.read_csv(tmp_path / "out.csv")["probability_yes"]
    assert list(written) == pytest.approx(list(model.predict(table)["probability_yes"]))
