"""A pretrained sentence model in ONNX form, which turns a text into a vector."""

import hashlib
import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

PACKAGES = {"huggingface_hub", "onnxruntime", "tokenizers"}
FILES = ("onnx/model.onnx", "tokenizer.json")
MOST_CHARACTERS, MOST_TOKENS = 2000, 128
REMEMBERED_TEXTS = 200_000


class SentenceModel:
    """`source` is a folder, or a model's name on the Hugging Face Hub, that holds `FILES`.

    `digest` identifies their content. An ONNX graph holds no code to run.
    """

    def __init__(self, source: str) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        graph, tokenizer = (_file(source, name) for name in FILES)
        self.digest = hashlib.sha256(graph.read_bytes() + tokenizer.read_bytes()).hexdigest()
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])
        self._inputs = [each.name for each in self._session.get_inputs()]
        settings = Tokenizer.from_file(str(tokenizer))
        settings.padding, settings.truncation = None, Truncation(MOST_TOKENS)
        self._tokenizer = settings.compile()
        self._vector = lru_cache(REMEMBERED_TEXTS)(self._embedded)
        self._working = Lock()

    def vectors(self, texts: NDArray[Any]) -> NDArray[np.float32]:
        """(texts, dimensions): the mean over each text's first tokens, at unit length."""
        # One caller at a time, with all cores: the next one mostly wants the same texts.
        with self._working, ThreadPoolExecutor(os.cpu_count()) as threads:
            found = list(threads.map(self._vector, [text[:MOST_CHARACTERS] for text in texts]))
        return np.array(found, np.float32).reshape(len(texts), len(self._vector("")))

    def _embedded(self, text: str) -> NDArray[np.float32]:
        # Texts go one by one, so that no other row's length can change a digit.
        ids = np.array([self._tokenizer.encode(text).ids], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": 0 * ids}
        mean = self._session.run(None, {name: given[name] for name in self._inputs})[0][0].mean(0)
        return np.asarray(mean / np.linalg.norm(mean))


@cache
def sentence_model(source: str) -> SentenceModel:
    return SentenceModel(source)


def _file(source: str, name: str) -> Path:
    if Path(source).is_absolute():
        return Path(source, name)
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    # Once it is here, the Hub is not asked again.
    cached = try_to_load_from_cache(source, name)
    return Path(cached if isinstance(cached, str) else hf_hub_download(source, name))
