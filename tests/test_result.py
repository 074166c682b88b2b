import pickle

import pandas as pd

from foldwise import load_model
from support import mixed_table, modelled


def test_a_flow_s_result_predicts_as_its_logged_model_does(trained):
    rows = mixed_table(20, seed=3).set_index(pd.Index(range(100, 120)))
    result = pickle.loads(pickle.dumps(trained.result))
    logged = load_model(trained.name, workspace=trained.workspace)
    pd.testing.assert_frame_equal(result.predict(rows), logged.predict(rows))
    assert result.predict(rows).index.equals(rows.index)
    assert result.leaderboard_frame()["score"].tolist() == [result.scores.cv]
    assert "predictor" not in result.to_dict()


def test_a_plain_result_is_brief_and_keeps_the_user_s_text_as_text():
    table = mixed_table(200)
    result = modelled(table.assign(**{"<b>copy": table["y"]}), models="logistic")
    assert repr(result).startswith("<Modelled no-go: logistic") and len(repr(result)) < 200
    shown = result._repr_html_()
    assert "&lt;b&gt;copy" in shown and "<b>" not in shown
    assert result.findings_frame()["code"].tolist() == [f.code for f in result.findings]
