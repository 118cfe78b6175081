"""A whole table's columns to one matrix of features."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from skewless.columns.base import ColumnEncoder
from skewless.columns.date import DateEncoder
from skewless.columns.embeddings import EmbeddingEncoder, embeddings
from skewless.columns.kinds import ENCODERS
from skewless.columns.molecule import DescriptorEncoder, FingerprintEncoder, molecule_features
from skewless.columns.number import NumberEncoder
from skewless.columns.word_forms import fit_word_forms
from skewless.core.arrays.checks import canonical, to_dense
from skewless.core.arrays.layout import FeatureLayout
from skewless.core.errors import InputError
from skewless.core.progress import Progress, long_steps_reported
from skewless.core.types import Array, Matrix
from skewless.data.dataset import Dataset
from skewless.table.table import Table

#: Features stay dense while categories add at most this many columns.
DENSE_CATEGORIES = 200
_SPARSE_KINDS = ("text", "ngrams", "fingerprint")


@dataclass(frozen=True)
class TableEncoder:
    """Fitted encoders, whose outputs stand side by side."""

    encoders: list[ColumnEncoder]

    @classmethod
    def fit(cls, data: Dataset, columns: Sequence[str] | None = None) -> Self:
        """Learn from the rows of `data`, for some columns or for all that are not IDs."""
        columns = data.learnt_columns if columns is None else columns
        numbers = [name for name in columns if data.kinds[name] == "number"]
        others = [name for name in columns if data.kinds[name] != "number"]
        encoders = [encoder for name in others for encoder in _fit_column(data, name)]
        if numbers:
            encoders.insert(0, NumberEncoder.fit(data.features, numbers))
        return cls([encoders[0].alone()] if len(encoders) == 1 else encoders)

    def with_word_forms(self, table: Table) -> Self:
        """Add the word forms of each text column, after all the features that it has now."""
        texts = [one.columns[0] for one in self.encoders if one.kind == "text"]
        added = [encoder for name in texts for encoder in fit_word_forms(table, name)]
        return replace(self, encoders=[*self.encoders, *added])

    def layout(self) -> FeatureLayout:
        """Say which features are categories, gaps, words and so on."""
        widths = [len(encoder.sources()) for encoder in self.encoders]
        kinds = np.repeat([encoder.kind for encoder in self.encoders], widths)
        blocks = np.repeat(np.arange(len(widths)), widths)
        gaps = np.full(len(kinds), np.nan)
        low = np.zeros(len(kinds))
        span = np.ones(len(kinds))
        for block, encoder in enumerate(self.encoders):
            if isinstance(encoder, NumberEncoder):
                own = blocks == block
                gaps[own] = encoder.scaled(gaps[own])
                low[own] = encoder.low
                span[own] = encoder.span
        return FeatureLayout(kinds, blocks, gaps, low, span)

    def sources(self) -> Array:
        """Return the column that each feature came from."""
        return np.array([name for part in self.encoders for name in part.sources()], dtype=object)

    @property
    def is_always_sparse(self) -> bool:
        """Whether even a dense table gives sparse features: with terms, or many categories."""
        has_terms = any(encoder.kind in _SPARSE_KINDS for encoder in self.encoders)
        n_categories = sum(len(getattr(encoder, "categories", ())) for encoder in self.encoders)
        return has_terms or n_categories > DENSE_CATEGORIES

    def transform(self, table: Table) -> Matrix:
        """Return the features of any rows."""
        blocks = [encoder.transform(table) for encoder in self.encoders]
        if not any(block.shape[1] for block in blocks):
            raise InputError("No word occurs in two rows, so the text gives nothing to learn from.")
        if table.is_sparse or self.is_always_sparse:
            return canonical(sparse.hstack([*map(sparse.csr_matrix, blocks)], format="csr"))
        return np.ascontiguousarray(np.hstack([to_dense(block) for block in blocks]))


def _fit_column(data: Dataset, name: str) -> list[ColumnEncoder]:
    """Return the encoders of one column. Each makes one contiguous block of features."""
    table = data.features
    kind = data.kinds[name]
    if kind == "smiles":
        return [FingerprintEncoder.fit(table, [name]), DescriptorEncoder.fit(table, [name])]
    if kind == "date" and name == data.time_column:
        return [DateEncoder.fit(table, [name]).recurring_only()]
    encoders = [ENCODERS[kind].fit(table, [name])]
    if model := data.embedding_of(name):
        encoders.append(EmbeddingEncoder.fit(table, [name], model))
    return encoders


# Doing the slow part of encoding before any method is run or timed.


def precompute(data: Dataset, table: Table, progress: Progress) -> None:
    """Fill the memo of `table`, which has the columns of `data`."""
    with long_steps_reported(progress):
        for name in data.learnt_columns:
            if data.kinds[name] == "smiles":
                molecule_features(table, name)
            elif model := data.embedding_of(name):
                embeddings(table, name, model)
