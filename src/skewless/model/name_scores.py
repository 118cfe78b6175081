"""How well a text fits each label's name and description, before any label has been seen."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.columns.base import ColumnEncoder
from skewless.columns.embeddings import EmbeddingEncoder, embeddings
from skewless.columns.encoder import TableEncoder
from skewless.columns.keywords import KeywordEncoder, split_words, word_pattern
from skewless.columns.pretrained import EmbeddingModel
from skewless.core.types import Array, Matrix
from skewless.data.dataset import Dataset
from skewless.predictors.linear import Linear, weighted_sums
from skewless.table.table import Table

#: English words that say nothing of a subject. One counts only if it is a label's whole name.
_FUNCTION_WORDS = frozenset(
    split_words(
        "a about an and any are as at be been by can do does for from has have i if in into is it "
        "its my of on or our so some that the their them they this to was we were with you your"
    )
)
_NEW_WORD = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[^\W\d])(?=\d)")
#: A keyword that is in more than this share of the texts counts for less.
_COMMON = 0.3
#: In a description of up to this many keywords, each counts as much as a name.
_SHORT_DESCRIPTION = 3
#: The spread of cosine similarities is drawn to this value, with the weight of so many rows.
_USUAL_SPREAD = 0.07
_SPREAD_ROWS = 5


@dataclass(frozen=True, eq=False)
class NameScores:
    """Two scores for each label, both linear in the features of `encoding`.

    Attributes
    ----------
    encoding : TableEncoder
        A model's own encoders, followed by those of the keywords.
    keywords : Linear
        About 1 for each word of the label's name or description that a text has.
    similarity : Linear
        The cosine between the embeddings of the text and of the label, in standard deviations
        from its mean. It is 0 without embeddings.
    """

    encoding: TableEncoder
    keywords: Linear
    similarity: Linear

    @classmethod
    def of(cls, data: Dataset, texts: list[str], encoders: list[ColumnEncoder]) -> Self:
        """Match the labels of `data` to its columns of text. No value of a label is used."""
        codec = data.codec
        names = [_name_words(name) for name in codec.values]
        descriptions = [codec.descriptions.get(name, "") for name in codec.names]
        by_label = _keyword_weights(names, list(map(split_words, descriptions)))
        words = [word for weights in by_label for word in weights]
        added = [KeywordEncoder.fit(data.features, [name], words) for name in texts if words]

        embedded = [one for one in encoders if isinstance(one, EmbeddingEncoder)]
        # A name such as "7" or "y2" has no word, and so no meaning either.
        shares = np.array(list(map(bool, by_label))) / max(len(embedded), 1)
        keywords = [sparse.csr_matrix((len(names), 0))]
        similarity = [sparse.csr_matrix((len(names), 0))]
        offsets = np.zeros(len(names))
        for encoder in [*encoders, *added]:
            empty = sparse.csr_matrix((len(names), len(encoder.sources())))
            keywords.append(empty)
            similarity.append(empty)
            if isinstance(encoder, KeywordEncoder):
                keywords[-1] = _keyword_coefficients(encoder, by_label, data.features)
            elif isinstance(encoder, EmbeddingEncoder):
                own = _similarity(encoder, data)
                similarity[-1] = sparse.csr_matrix(own.coef * shares[:, None])
                offsets += own.intercept * shares
        return cls(
            TableEncoder([*encoders, *added]),
            weighted_sums(sparse.hstack(keywords, format="csr")),
            Linear(sparse.hstack(similarity, format="csr"), offsets),
        )

    @property
    def has_scores(self) -> Array:
        """Mark the labels whose names give anything to go by."""
        return self.keywords.coef.getnnz(axis=1) + self.similarity.coef.getnnz(axis=1) > 0

    def scores(self, table: Table, labels: Array) -> Array:
        """Return the two scores of some labels, as a rows × labels × 2 array."""
        X = sparse.hstack([_if_used(one, table) for one in self.encoding.encoders], format="csr")
        parts = (self.keywords, self.similarity)
        return np.dstack([Linear(p.coef[labels], p.intercept[labels]).scores(X) for p in parts])

    def weighted(self, weights: Array) -> Linear:
        """Combine the scores, given each label's weight on each of them and then its intercept."""
        of_keywords, of_similarity, intercepts = weights.T
        coef = sparse.diags(of_keywords) @ self.keywords.coef
        coef += sparse.diags(of_similarity) @ self.similarity.coef
        return Linear(coef.tocsr(), intercepts + of_similarity * self.similarity.intercept)


def _if_used(encoder: ColumnEncoder, table: Table) -> Matrix:
    """Return an encoder's features, or zeros if neither score depends on them."""
    if isinstance(encoder, KeywordEncoder | EmbeddingEncoder):
        return sparse.csr_matrix(encoder.transform(table))
    return sparse.csr_matrix((len(table), len(encoder.sources())))


def _name_words(name: str) -> list[str]:
    """Split a name such as "lost_card" or "LostCard" into words."""
    return split_words(_NEW_WORD.sub(" ", name))


def _keyword_weights(
    names: list[list[str]], descriptions: list[list[str]]
) -> list[dict[str, float]]:
    """Weigh each label's words. One that several labels share says less about each of them."""
    names = [_content_words(words) or _without_codes(words) for words in names]
    descriptions = list(map(_content_words, descriptions))
    in_names = Counter(pattern for words in names for pattern in set(map(word_pattern, words)))
    anywhere = Counter(
        pattern
        for name, description in zip(names, descriptions, strict=True)
        for pattern in set(map(word_pattern, name + description))
    )
    by_label = []
    for name, description in zip(names, descriptions, strict=True):
        scale = min(1, np.sqrt(_SHORT_DESCRIPTION / max(len(description), 1)))
        weights = {word: scale / anywhere[word_pattern(word)] for word in description}
        for word in name:
            is_own = len(name) == 1 and names.count(name) == 1
            weights[word] = 1 if is_own else 1 / in_names[word_pattern(word)]
        by_label.append(weights)
    return by_label


def _without_codes(words: list[str]) -> list[str]:
    return [word for word in dict.fromkeys(words) if len(word) > 1 and not word.isdecimal()]


def _content_words(words: list[str]) -> list[str]:
    return [word for word in _without_codes(words) if word not in _FUNCTION_WORDS]


def _keyword_coefficients(
    encoder: KeywordEncoder, by_label: list[dict[str, float]], table: Table
) -> Matrix:
    coef = sparse.dok_matrix((len(by_label), len(encoder.patterns)))
    for label, weights in enumerate(by_label):
        for word, weight in weights.items():
            feature = encoder.positions[word_pattern(word)]
            coef[label, feature] = max(coef[label, feature], weight)
    shares = (encoder.transform(table).getnnz(axis=0) + 1) / (len(table) + 10)
    rarity = np.minimum(np.log(shares) / np.log(_COMMON), 1)
    return coef.tocsr() @ sparse.diags(rarity)


def name_embeddings(data: Dataset, model: EmbeddingModel) -> Array:
    """Embed each label's name and description. The table keeps them, for a cluster's workers."""
    codec = data.codec
    phrases = [
        ": ".join(filter(None, [" ".join(_name_words(value)), codec.descriptions.get(name)]))
        for name, value in zip(codec.names, codec.values, strict=True)
    ]
    table = replace(Table.of(pd.DataFrame({"label": phrases})), memo=data.features.memo)
    return np.array(embeddings(table, "label", model), float)


def _similarity(encoder: EmbeddingEncoder, data: Dataset) -> Linear:
    table = data.features
    vectors = name_embeddings(data, encoder.model)
    # What all the names share, such as the subject of the whole table, tells none of them apart.
    vectors -= vectors.mean(axis=0) * (1 - 1 / len(vectors))
    cosines = encoder.transform(table) @ vectors.T
    squares = len(table) * cosines.var(axis=0) + _SPREAD_ROWS * _USUAL_SPREAD**2
    spread = np.sqrt(squares / (len(table) + _SPREAD_ROWS))
    return Linear(vectors / spread[:, None], -cosines.mean(axis=0) / spread)
