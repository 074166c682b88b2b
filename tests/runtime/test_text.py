import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from foldwise.report.analysis.words import telling_words
from foldwise.runtime import tfidf
from foldwise.runtime.cells import ColumnSpec
from foldwise.runtime.columnar import columnar
from foldwise.runtime.encoders.text import TextScores
from foldwise.runtime.features import Encoder
from foldwise.runtime.ngrams import ngrams_of
from support import modelled

COLUMNS = [ColumnSpec("note", "text")]


def notes(good, bad, rows=500, seed=0, joiner=" ", before=""):
    """One telling word among filler, which is far commoner."""
    random = np.random.default_rng(seed)
    filler = ["".join(random.choice(list("qxzjvk"), 4)) for _ in range(100)]
    y = random.integers(2, size=rows)
    words = [[*random.choice(filler, 9), random.choice(good if up else bad)] for up in y]
    return pd.DataFrame({"note": [before + joiner.join(each) for each in words]}), y


def held_out_auc(table, y, new, new_y):
    encoder = Encoder(COLUMNS, task="binary", further=(TextScores([0]),)).fit(table, y)
    score = list(encoder.get_feature_names_out()).index("note (text score: share of 1)")
    return roc_auc_score(new_y, encoder.transform(new)[:, score])


def test_the_n_grams_are_those_of_scikit_learn():
    texts = ["Late again and late", "not late", "on time again", "a"]
    ngrams = ngrams_of(columnar(pd.DataFrame({"note": texts}), COLUMNS), [0])
    words = CountVectorizer(token_pattern=r"\w+", ngram_range=(1, 2), binary=True)
    pieces = CountVectorizer(analyzer="char_wb", ngram_range=(2, 5), binary=True)
    for found, expected in [
        (ngrams.words[:-1], words.fit_transform(texts)),
        (ngrams.characters, pieces.fit_transform(ngrams.vocabulary)),
    ]:
        np.testing.assert_array_equal(
            (found @ found.T).toarray(), (expected @ expected.T).toarray()
        )


def test_the_ridge_and_the_word_weights_are_those_of_scikit_learn(monkeypatch):
    monkeypatch.setattr(tfidf, "PENALTIES", (2,))
    monkeypatch.setattr(tfidf, "TOLERANCE", 1e-5)
    table, y = notes(["fine"], ["late"], rows=120)
    rows, weight = columnar(table, COLUMNS), 1.0 + np.arange(120) % 3
    ngrams = ngrams_of(rows, [0])
    design = tfidf.TfIdf(ngrams, rows.codes, np.ones(120), 10**6)
    X = design.times(np.eye(len(design.keys), dtype=np.float32))
    words = X[:, design.keys % 2 == 0]
    theirs = TfidfVectorizer(ngram_range=(1, 2), binary=True, min_df=2).fit_transform(table["note"])
    np.testing.assert_allclose(words @ words.T, (theirs @ theirs.T).toarray(), atol=1e-3)

    fitted, controls = weight * (np.arange(120) >= 20), tfidf.controls_of(rows, [0], weight)[:, :0]
    found = tfidf.cross_fitted_ridge(design, controls, y[:, None] - 0.5, fitted[:, None], weight)
    expected = Ridge(2, fit_intercept=False).fit(X, y - 0.5, fitted).coef_
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("good", "bad", "options"),
    [
        (["満足です", "迅速な対応"], ["配送遅延", "破損した"], {"joiner": ""}),
        (["fine"], ["late"], {"before": "so it was " * 300}),
    ],
    ids=["Japanese", "far into a long text"],
)
def test_the_telling_word_is_found(good, bad, options):
    table, y = notes(good, bad, **options)
    assert held_out_auc(table[:400], y[:400], table[400:], y[400:]) > 0.98


def test_a_misspelt_word_counts_by_its_characters():
    table, y = notes(["wonderful"], ["disappointing"])
    assert held_out_auc(table, y, *notes(["wonderfull"], ["dissapointing"], rows=100)) > 0.95


def test_scores_of_noise_say_nothing_of_the_rows_own_targets():
    table, y = notes(["a"], ["a"], rows=1500)
    encoder = Encoder(COLUMNS, task="binary", further=(TextScores([0]),))
    found = pd.DataFrame(encoder.fit_transform(table, y), columns=encoder.get_feature_names_out())
    scores = found.filter(like="share of 1")
    assert [abs(roc_auc_score(y, scores[name]) - 0.5) < 0.06 for name in scores] == [True, True]


@pytest.mark.parametrize("cells", [[None], ["a", "b", None], ["!", "\ud7ff\U0001f600", " "]])
def test_texts_with_next_to_no_words_are_harmless(cells):
    table = pd.DataFrame({"note": pd.Series(cells * 2, dtype="str")})
    y = np.arange(len(table), dtype=float)
    encoder = Encoder(COLUMNS, task="regression", further=(TextScores([0]),))
    assert np.isfinite(encoder.fit_transform(table, y)).all()
    assert np.isfinite(encoder.transform(pd.DataFrame({"note": ["new words"]}))).all()


def test_a_run_reads_rare_words_and_names_them():
    random = np.random.default_rng(1)
    good, bad = (["".join(random.choice(list("aeilnrst"), 7)) for _ in range(20)] for _ in "ab")
    table, y = notes(good, bad, rows=700)
    result = modelled(
        table.assign(y=np.where(y, "yes", "no")), models="lightgbm", folds=2, positive="yes"
    )
    assert np.mean((result.model.predict(table)["prediction"] == "yes") == y) > 0.97
    (words,) = telling_words(result.model, table)
    assert (words.column, words.outcome) == ("note", "share of y = yes")
    assert {word.text for word in words.raising} < set(good)
    assert {word.text for word in words.lowering} < set(bad)
