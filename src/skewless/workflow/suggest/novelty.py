"""How much is new in a row, given the training rows and those that are already chosen."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.utils.extmath import row_norms

from skewless.core.checks import to_dense
from skewless.core.types import Array, Matrix
from skewless.encoding.table import TableEncoder
from skewless.encoding.text import TextEncoder
from skewless.io.columns import Columns
from skewless.io.dataset import Dataset
from skewless.io.origin import Origin
from skewless.model.model import Model

#: Each chosen row scales another's merit by their dissimilarity to this power.
DIVERSITY = 0.2
#: A text's merit is scaled by the gain from its words to this power.
COVERAGE = 0.5
#: The gain of a text whose words are all well known. It lets words matter less as training grows.
_LEAST_GAIN = 3e-4
#: What is left of the merit of a row with no features, or of a chosen row's copy, in logs.
_USELESS = -50.0


class _Similarity:
    """From 0 to 1: the cosine of sparse rows, or a Gaussian of the distance between dense ones."""

    def __init__(self, X: Matrix) -> None:
        self.X = normalize(X) if sparse.issparse(X) else StandardScaler().fit_transform(X)
        self.squares = row_norms(self.X, squared=True)

    def to(self, row: int) -> Array:
        products = self.X @ to_dense(self.X[[row]]).ravel()
        if sparse.issparse(self.X):
            return products if self.squares[row] else self.squares == 0  # blanks are alike
        distances = self.squares + self.squares[row] - 2 * products
        return np.exp(-2 * distances / self.X.shape[1])


class _Vocabulary:
    """The words of a column of text, and how often the labelled and chosen rows have each."""

    def __init__(self, X: Matrix, terms: list[str], trained: TextEncoder | None) -> None:
        self.has_word = sparse.csr_matrix(X > 0, dtype=float)
        self.shares = np.asarray(self.has_word.mean(axis=0)).ravel()
        self.counts = np.zeros(len(terms))
        if trained is not None and trained.terms:
            # Inverse document frequencies give the counts, if the rarest term is in two rows.
            counts = 3 * np.exp(trained.idf.max() - trained.idf) - 1
            self.counts += pd.Series(counts, trained.terms).reindex(terms, fill_value=0).to_numpy()

    def gains(self) -> Array:
        """Return how much each row has of words that are common in the pool but seldom labelled."""
        return self.has_word @ (self.shares / (1 + self.counts) ** 2)

    def add(self, row: int) -> None:
        self.counts[self.has_word[row].indices] += 1


@dataclass(eq=False)
class Novelty:
    """The state of a batch: which rows it has made redundant, and which words it has covered."""

    similarities: list[_Similarity]
    vocabularies: list[_Vocabulary]
    log_discounts: Array

    @classmethod
    def of(cls, model: Model, table: Columns, *, hunting: bool) -> Self:
        """Describe candidate rows. They are encoded afresh, since training lacks some words."""
        no_labels = pd.DataFrame(index=range(len(table)))
        pool = Dataset.assemble(table, table, no_labels, model.schema.kinds, Origin([]), "pool")
        encoders = TableEncoder.fit(pool).encoders
        trained = {e.columns[0]: e for e in model.encoding.encoders if isinstance(e, TextEncoder)}
        similarities = []
        vocabularies = []
        for encoder in encoders:
            if isinstance(encoder, TextEncoder) and encoder.terms:
                X = encoder.transform(table)
                similarities.append(_Similarity(X))
                vocabularies.append(_Vocabulary(X, encoder.terms, trained.get(encoder.columns[0])))
        others = [e for e in encoders if not isinstance(e, TextEncoder) and e.feature_names()]
        if others:
            similarities.append(_Similarity(TableEncoder(others).transform(table)))
        is_blank = np.ones(len(table), bool)
        for similarity in similarities:
            is_blank &= sparse.issparse(similarity.X) & (similarity.squares == 0)
        return cls(similarities, [] if hunting else vocabularies, is_blank * _USELESS)

    def log_factors(self) -> Array:
        """Return the logarithm of what each row's merit is scaled by."""
        gains = sum(vocabulary.gains() for vocabulary in self.vocabularies)
        return self.log_discounts + COVERAGE * np.log(gains + _LEAST_GAIN)

    def add(self, row: int) -> None:
        """Take note of a chosen row."""
        for vocabulary in self.vocabularies:
            vocabulary.add(row)
        if self.similarities:
            unlike = 1 - np.prod([similarity.to(row) for similarity in self.similarities], axis=0)
            discounts = DIVERSITY * np.log(np.clip(unlike, 1e-9, 1))
            self.log_discounts += np.where(unlike < 1e-9, _USELESS, discounts)
