"""A whole table's columns to one matrix of features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Protocol, Self

import numpy as np
from scipy import sparse

from skewless.columns.base import ColumnEncoder, ColumnType
from skewless.columns.number import NumberEncoder
from skewless.columns.text import fit_word_forms
from skewless.core.arrays.checks import canonical, to_dense
from skewless.core.arrays.layout import FeatureLayout
from skewless.core.errors import InputError
from skewless.core.progress import Progress, long_steps_reported
from skewless.core.types import Array, Matrix
from skewless.table.table import Table

#: Features stay dense while categories add at most this many columns.
DENSE_CATEGORIES = 200


class TypedRows(Protocol):
    """Parsed rows and the types of their columns, as a `Dataset` has them."""

    features: Table

    @property
    def types(self) -> Mapping[str, ColumnType]: ...

    @property
    def learnt_columns(self) -> list[str]: ...


@dataclass(frozen=True)
class TableEncoder:
    """Fitted encoders, whose outputs stand side by side."""

    encoders: list[ColumnEncoder]

    @classmethod
    def fit(cls, data: TypedRows, columns: Sequence[str] | None = None) -> Self:
        """Learn from the rows of `data`, for some columns or for all that are learnt from.

        Columns that share an encoder come first, and the others follow in their own order.
        """
        types = data.types
        shared: dict[str, list[str]] = {}
        single = []
        for name in data.learnt_columns if columns is None else columns:
            if types[name].shares_encoder:
                shared.setdefault(types[name].kind, []).append(name)
            else:
                single.append([name])
        encoders = [
            encoder
            for names in [*shared.values(), *single]
            for encoder in types[names[0]].fit_encoders(data.features, names)
        ]
        return cls([encoders[0].alone()] if len(encoders) == 1 else encoders)

    def with_word_forms(self, table: Table) -> Self:
        """Add the word forms of each text column, after all the features that it has now."""
        texts = [one.columns[0] for one in self.encoders if one.kind == "text"]
        added = [encoder for name in texts for encoder in fit_word_forms(table, name)]
        return replace(self, encoders=[*self.encoders, *added])

    def layout(self) -> FeatureLayout:
        """Say which features are categories, missing values, words and so on."""
        widths = [len(encoder.sources()) for encoder in self.encoders]
        kinds = np.repeat([encoder.kind for encoder in self.encoders], widths)
        blocks = np.repeat(np.arange(len(widths)), widths)
        missing = np.full(len(kinds), np.nan)
        low = np.zeros(len(kinds))
        span = np.ones(len(kinds))
        for block, encoder in enumerate(self.encoders):
            if isinstance(encoder, NumberEncoder):
                own = blocks == block
                missing[own] = encoder.scaled(missing[own])
                low[own] = encoder.low
                span[own] = encoder.span
        return FeatureLayout(kinds, blocks, missing, low, span)

    def sources(self) -> Array:
        """Return the column that each feature came from."""
        return np.array([name for part in self.encoders for name in part.sources()], dtype=object)

    @cached_property
    def is_always_sparse(self) -> bool:
        """Whether even a dense table gives sparse features: with terms, or many categories."""
        has_terms = any(encoder.counts_terms for encoder in self.encoders)
        n_categories = sum(len(one.sources()) for one in self.encoders if one.kind == "category")
        return has_terms or n_categories > DENSE_CATEGORIES

    def transform(self, table: Table) -> Matrix:
        """Return the features of any rows."""
        return self.hstack([encoder.transform(table) for encoder in self.encoders], table)

    def hstack(self, blocks: list[Matrix], table: Table) -> Matrix:
        """Put each encoder's features side by side. One row is dense, which is quicker."""
        if not any(block.shape[1] for block in blocks):
            raise InputError("No word occurs in two rows, so the text gives nothing to learn from.")
        if len(table) != 1 and (table.is_sparse or self.is_always_sparse):
            return canonical(sparse.hstack([*map(sparse.csr_matrix, blocks)], format="csr"))
        return np.ascontiguousarray(np.concatenate([to_dense(block) for block in blocks], axis=1))


def precompute(data: TypedRows, table: Table, progress: Progress) -> None:
    """Do the slow part of encoding `table`, which has the columns of `data`, in advance."""
    with long_steps_reported(progress):
        for name in data.learnt_columns:
            data.types[name].precompute(table, name)
