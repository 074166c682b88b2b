"""These use all-MiniLM-L6-v2, which is downloaded once (90 MB)."""

import shutil

import numpy as np
import pandas as pd
import pytest

from foldwise import InputError
from foldwise.runtime.sentences import FILES, sentence_model
from foldwise.runtime.storage import load_model, requirements, save_model
from support import mixed_table, modelled

hub = pytest.importorskip("huggingface_hub", reason="the embeddings extra is not installed")
SEEN = {
    "animal": ["dog", "cat", "horse", "cow", "sheep", "lion", "mouse", "bear", "wolf", "fox"],
    "fruit": ["apple", "pear", "plum", "lemon", "mango", "grape", "melon", "lime", "fig", "peach"],
}
FRAMES = ["I saw a {}", "the {} is here", "look at that {}", "we like this {}", "one more {}"]
TABLE = pd.DataFrame(
    [(f.format(word), kind) for kind, words in SEEN.items() for word in words for f in FRAMES],
    columns=["note", "y"],
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentences")
    (folder / "onnx").mkdir()
    try:
        for name in FILES:
            shutil.copyfile(hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", name), folder / name)
    except OSError as error:
        pytest.skip(f"the sentence model cannot be downloaded: {error}")
    return folder


def test_a_stored_model_knows_unseen_words_and_notices_other_files(folder, tmp_path):
    options = {"models": "logistic_text", "folds": 2, "split": "random"}
    model = modelled(TABLE, embeddings=str(folder), **options).model
    save_model(model, tmp_path)
    model = load_model(tmp_path, allow_pickle=False)
    words = ["giraffe", "donkey", "rabbit", "banana", "cherry", "apricot"]
    new = pd.DataFrame({"note": [*(f"I saw a {word}" for word in words), None]})
    added = model.predict(new)
    assert added["prediction"][:6].tolist() == ["animal"] * 3 + ["fruit"] * 3
    pd.testing.assert_frame_equal(model.predict(new[2:3]), added[2:3], atol=1e-7)
    assert any(each.startswith("onnxruntime==") for each in requirements(model))

    with (folder / "tokenizer.json").open("a") as tokenizer:
        tokenizer.write("\n")
    sentence_model.cache_clear()
    with pytest.raises(ValueError, match="has changed"):
        model.predict(new)


def test_vectors_have_unit_length_and_a_long_text_is_cut(folder):
    vectors = sentence_model(str(folder)).vectors(["", "word " * 200, "word " * 5000])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
    assert (vectors[1] == vectors[2]).all()


def test_a_folder_without_a_model_or_a_table_without_text_is_refused(tmp_path):
    with pytest.raises(InputError, match="cannot be loaded"):
        modelled(TABLE, embeddings=str(tmp_path))
    with pytest.raises(InputError, match="column of text"):
        modelled(mixed_table(), embeddings=str(tmp_path))
