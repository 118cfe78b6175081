"""Texts as sentence embeddings."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np

from skewless.columns.base import ColumnEncoder, FeatureGroup, Reason
from skewless.columns.pretrained import EmbeddingModel
from skewless.core.errors import InputError
from skewless.core.parallel.threads import map_threads, spans
from skewless.core.system import install_advice
from skewless.core.types import Array, Matrix
from skewless.table.cells import as_text
from skewless.table.table import Table

#: Tokens in a batch. Larger batches are no faster, since they outgrow the processor's cache.
_BATCH_TOKENS = 512
#: The output of a graph that does its own pooling, and the usual names of its tokens' vectors.
_OUTPUTS = ("sentence_embedding", "last_hidden_state", "token_embeddings")


class Embedder:
    """Turns texts into vectors of unit length. Threads can share it."""

    def __init__(self, model: EmbeddingModel) -> None:
        files = model.read_files()
        import tokenizers

        if not hasattr(tokenizers, "CompiledTokenizer"):
            raise InputError(f"Sentence embeddings need tokenizers 1; {install_advice('text')}")
        self._model = model
        with self._as_input_error():
            self._tokenizer = tokenizers.Tokenizer.from_str(files.tokenizer.decode()).compile()
            self._truncation = tokenizers.Truncation(model.max_tokens)
            self._session = _open_session(files.graph)
        self._inputs = {node.name: node.type for node in self._session.get_inputs()}
        outputs = [node.name for node in self._session.get_outputs()]
        self._output = next((name for name in _OUTPUTS if name in outputs), None)
        if self._output is None:
            raise InputError(
                f"{model.name!r} gives no embeddings, since it has no output named "
                f"{' or '.join(_OUTPUTS)}; name a sentence embedding model in `embedding_model`."
            )
        # Such a graph scales its numbers by the whole batch, so a text must be run alone.
        self._batch_tokens = 1 if b"DynamicQuantize" in files.graph else _BATCH_TOKENS

    def embed(self, texts: list[str]) -> Array:
        """Return texts × dimensions. A batch has texts of one length, so none is ever padded."""
        with self._as_input_error():
            tokens = [self._tokens(text) for text in texts]
        lengths = np.array([len(ids) for ids in tokens])
        batches = []
        for length in np.unique(lengths)[::-1]:
            rows = np.flatnonzero(lengths == length)
            size = max(1, self._batch_tokens // length)
            batches += [rows[span] for span in spans(len(rows), size)]

        def run(rows: Array) -> Array:
            return self._run(np.array([tokens[row] for row in rows]))

        vectors = np.vstack(map_threads(run, batches, None))
        return vectors[np.argsort(np.concatenate(batches))]

    def _tokens(self, text: str) -> list[int]:
        prefixed = self._model.prefix + text
        encoding = self._tokenizer.encode(prefixed, padding=None, truncation=self._truncation)
        return encoding.ids or [0]  # without special tokens, a blank text has none

    def _run(self, ids: Array) -> Array:
        offered = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        inputs = {
            name: offered[name].astype(np.int32 if "int32" in kind else np.int64)
            for name, kind in self._inputs.items()
            if name in offered
        }
        with self._as_input_error():
            vectors = self._session.run([self._output], inputs)[0].astype(np.float32)
            if vectors.ndim == 3:
                vectors = vectors.mean(axis=1) if self._model.pooling == "mean" else vectors[:, 0]
            if vectors.ndim != 2 or len(vectors) != len(ids) or not np.isfinite(vectors).all():
                raise ValueError("it does not give one finite vector for each text")
        norms = np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors / np.where(norms > 0, norms, 1)

    @contextmanager
    def _as_input_error(self) -> Iterator[None]:
        try:
            yield
        except MemoryError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no base of their own
            cause = " ".join(str(error).split())[:200]
            raise InputError(
                f"The embedding model {self._model.name!r} cannot be run ({cause}); it must be "
                "one whole ONNX file that takes tokens, with its tokenizer."
            ) from error


def _open_session(graph: bytes) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # errors are raised, so they need not be printed too
    options.intra_op_num_threads = 1  # our threads take a batch each
    # A graph may name other files that hold its weights. The checksum would not cover those, so
    # they are looked for where there are none.
    with tempfile.TemporaryDirectory() as empty:
        setting = "session.model_external_initializers_file_folder_path"
        options.add_session_config_entry(setting, empty)
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])


#: Opening a model takes far longer than embedding a row, so the last ones stay open.
open_embedder = lru_cache(maxsize=2)(Embedder)


_MOST_DIMENSIONS = 16_384


@dataclass(frozen=True)
class EmbeddingEncoder(ColumnEncoder):
    """A pretrained model's vector for each text, of unit length. Nothing is learnt from the rows.

    A missing text has the vector of an empty text.
    """

    kind: ClassVar = "embedding"
    model: EmbeddingModel
    dimensions: int

    @classmethod
    def fit(cls, table: Table, columns: list[str], model: EmbeddingModel | None = None) -> Self:
        """Find the width of `model`, or of the default one."""
        model = model or EmbeddingModel.named(None)
        return cls(columns, model, len(embeddings(table, columns[0], model)[0]))

    def groups(self, spellings: Mapping[str, str]) -> list[FeatureGroup]:
        return [EmbeddingGroup(self.columns[0], list(range(self.dimensions)))]

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}: embedding {at + 1}" for at in range(self.dimensions)]

    def is_consistent(self) -> bool:
        has_width = 1 <= self.dimensions <= _MOST_DIMENSIONS
        return has_width and len(self.columns) == 1 and self.model.is_consistent()

    def check_installed(self) -> None:
        self.model.read_files()

    def transform(self, table: Table) -> Matrix:
        vectors = embeddings(table, self.columns[0], self.model)
        if vectors and len(vectors[0]) != self.dimensions:
            raise InputError("The model is damaged: its embeddings do not have the stated width.")
        return np.array(vectors, np.float64).reshape(len(vectors), self.dimensions)


@dataclass(frozen=True, eq=False)
class EmbeddingGroup(FeatureGroup):
    """All the dimensions of a text's embedding."""

    def reason(self, cell: object, encoded: Array, terciles: Array) -> Reason:
        return Reason({"embedding": True}, f"{self.column} (its meaning)")

    def direction(
        self, encoded: Array, contributions: Array, usual: Array, terciles: Array
    ) -> str | None:
        return "its meaning"


def embeddings(table: Table, name: str, model: EmbeddingModel) -> list[Array]:
    """Return the vector of each row's text."""

    def embed(texts: list[str]) -> Array:
        return open_embedder(model).embed(texts)

    return table.memo.get(model, as_text(table.column(name)).tolist(), embed, "Embedding texts")
