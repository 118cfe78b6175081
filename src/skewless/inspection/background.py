"""What a model keeps of its training table to explain its scores. It keeps no training row."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.columns.date import DateEncoder
from skewless.columns.encoder import TableEncoder
from skewless.columns.number import NumberEncoder
from skewless.core.arrays.clusters import similar_rows, sums_and_counts
from skewless.core.types import Array, Matrix
from skewless.data.dataset import Dataset
from skewless.predictors.base import Predictor
from skewless.predictors.blend import Blend
from skewless.predictors.compositions import Sequential
from skewless.predictors.kernel import Kernel
from skewless.predictors.linear import Scaler
from skewless.predictors.neighbors import NeighborCounts


def held_rows(predictor: Predictor) -> Matrix | None:
    """Return the encoded training rows that are neighbours, or an older kernel's centres."""
    match predictor:
        case NeighborCounts():
            return sparse.csr_matrix(predictor.rows)
        case Blend():
            candidates = map(held_rows, predictor.members)
            return next((rows for rows in candidates if rows is not None), None)
        case Sequential(members=[Scaler(unit_length=False) as scaler, Kernel() as kernel, *_]):
            return _unscaled(kernel.centres, scaler) if kernel.rows_per_centre == 1 else None
        case Sequential(members=[first, *_]):
            return held_rows(first)
    return None


def _unscaled(centres: Matrix, scaler: Scaler) -> Matrix:
    inverse = Scaler(-scaler.shift * scaler.scale, 1 / scaler.scale)
    rows = sparse.csr_matrix(inverse.scores(centres))
    rows.data = rows.data.round(6)  # the centres are float32, so a 0 or a 1 comes back inexact
    rows.eliminate_zeros()
    return rows


#: The most background rows, and the fewest training rows that each stands for.
MOST_ROWS = 8
SMALLEST_CLUSTER = 10
#: Each background row adds to the time that a reason takes. So beyond two, they have at most this
#: many values in all.
_BACKGROUND_VALUES = 256
#: The most examples of a label, and the fewest positives that there must be for each of them.
MOST_EXAMPLES = 20
POSITIVES_PER_EXAMPLE = 5
#: A feature of an example is 0 unless this many of its rows have a value other than 0.
_FEWEST_VALUES = 2
#: A quantile is the mean of this many sorted values, so that it is not one row's own value.
_VALUES_PER_QUANTILE = 5
#: The most values that the examples have in all, unless each label has only one.
_EXAMPLE_VALUES = 200_000
#: The most training rows that are clustered, and the most values that they may have.
_SAMPLE_ROWS = 2000
_SAMPLE_VALUES = 4_000_000


@dataclass(frozen=True, eq=False)
class Background:
    """Encoded rows that stand for the training table, as CSR matrices.

    Attributes
    ----------
    rows
        What contributions are measured from. Each has the medians and the commonest categories of
        a cluster of training rows, and no words or substructures.
    terciles
        Two rows: the values below which a feature is low, and above which it is high.
    examples
        Made-up rows to explain when there are no others. Each has the means, the commonest
        categories and the shared words of five similar rows with one label.
    spellings : dict
        For each column of categories, how the table wrote those that the encoder has normalised.
    has_real_values : bool
        Whether each example mixes the real values of five rows instead, as before format 5.
    """

    rows: Matrix
    terciles: Matrix
    examples: Matrix
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)
    has_real_values: bool = True

    @classmethod
    def fit(
        cls, data: Dataset, encoding: TableEncoder, predictor: Predictor, seed: int
    ) -> Self | None:
        """Summarise the training rows, unless a user's pipeline takes them without encoding.

        No examples are made for a predictor that holds rows of its own.
        """
        if not encoding.encoders:
            return None
        random = np.random.default_rng(seed)
        size = np.clip(_SAMPLE_VALUES // len(data.feature_names), 200, _SAMPLE_ROWS)
        sample = np.sort(random.permutation(len(data))[:size])
        X = sparse.csr_matrix(encoding.transform(data.features.take(sample)))
        examples = []
        if held_rows(predictor) is None:
            examples = _examples(data, encoding, X.nnz / len(sample), random)
        stacked = sparse.vstack([X[:0], *examples], format="csr")
        spellings = {
            encoder.columns[0]: own
            for encoder in encoding.encoders
            if (own := encoder.spellings(data.features))
        }
        return cls(*_summaries(X, encoding), stacked, spellings, has_real_values=False)

    @classmethod
    def without_table(cls, encoding: TableEncoder, predictor: Predictor) -> Self:
        """Build one for an older file: from any rows that its predictor holds, or from means."""
        if (X := held_rows(predictor)) is not None:
            return cls(*_summaries(X, encoding), X[:0])
        means = []
        for encoder in encoding.encoders:
            if isinstance(encoder, NumberEncoder):
                means.append((encoder.fill - encoder.low) / encoder.span)
            else:
                means.append(np.zeros(len(encoder.sources())))
        row = sparse.csr_matrix(np.concatenate(means))
        return cls(row, row[[0, 0]], row[:0])

    def is_consistent(self, n_features: int) -> bool:
        """Whether its matrices have the shapes that they should."""
        matrices = (self.rows, self.terciles, self.examples)
        if not all(sparse.issparse(one) and one.shape[1] == n_features for one in matrices):
            return False
        return 1 <= self.rows.shape[0] <= MOST_ROWS and self.terciles.shape[0] == 2


def _features_by_role(encoding: TableEncoder) -> tuple[list[slice], Array]:
    """Return the features of each category, month and weekday, and a mask of the words."""
    together = []
    is_word = []
    start = 0
    for encoder in encoding.encoders:
        width = len(encoder.sources())
        if isinstance(encoder, DateEncoder):
            together += [slice(start + 3, start + 15), slice(start + 15, start + width)]
        elif encoder.is_one_value:
            together.append(slice(start, start + width))
        is_word.append(np.full(width, encoder.counts_terms))
        start += width
    return together, np.concatenate(is_word)


def _summaries(X: Matrix, encoding: TableEncoder) -> tuple[Matrix, Matrix]:
    together, is_word = _features_by_role(encoding)
    # A rarer feature has a median of 0 in every cluster.
    common = np.flatnonzero((X.getnnz(axis=0) >= X.shape[0] / (2 * MOST_ROWS)) & ~is_word)
    values = X[:, common].toarray()
    clusters = [np.arange(len(values))]
    affordable = np.clip(_BACKGROUND_VALUES // len(common), 2, MOST_ROWS) if len(common) else 1
    while 2 * len(clusters) <= min(affordable, len(values) // SMALLEST_CLUSTER):
        clusters = [half for cluster in clusters for half in _halves(values, cluster)]

    rows = np.zeros((len(clusters), X.shape[1]))
    for row, cluster in zip(rows, clusters, strict=True):
        row[common] = _quantile(values[cluster], 1 / 2)
        members = X[cluster]
        for features in together:
            row[features] = _most_central(members[:, features].toarray())
    terciles = np.zeros((2, X.shape[1]))
    terciles[:, common] = [_quantile(values, 1 / 3), _quantile(values, 2 / 3)]
    if (rows == rows[0]).all():
        rows = rows[:1]
    return sparse.csr_matrix(rows), sparse.csr_matrix(terciles)


def _quantile(values: Array, share: float) -> Array:
    """Return, for each column, the mean of the few values nearest to a quantile."""
    first = max(round(share * len(values) - _VALUES_PER_QUANTILE / 2), 0)
    nearest = np.sort(values, axis=0)[first : first + _VALUES_PER_QUANTILE]
    return nearest[0] + (nearest - nearest[0]).mean(axis=0)  # exact where they are all equal


def _halves(values: Array, cluster: Array) -> list[Array]:
    """Cut a cluster in two of equal size, across its first principal component."""
    from sklearn.utils.extmath import randomized_svd

    centred = values[cluster] - values[cluster].mean(axis=0)
    positions, _, _ = randomized_svd(centred, 1, n_iter=2, random_state=0)
    return np.array_split(cluster[np.argsort(positions[:, 0].round(9), kind="stable")], 2)


def _most_central(rows: Array) -> Array:
    """Return the row nearest to the mean, which for a category is the commonest one."""
    return rows[np.square(rows - rows.mean(axis=0)).sum(axis=1).argmin()]


def _examples(
    data: Dataset, encoding: TableEncoder, values_per_row: float, random: np.random.Generator
) -> list[Matrix]:
    together, _ = _features_by_role(encoding)
    affordable = _EXAMPLE_VALUES / (max(values_per_row, 1) * len(data.label_names))
    most = int(np.clip(affordable, 1, MOST_EXAMPLES))
    donors = []
    for is_positive in (data.Y.to_numpy() == 1).T:
        rows = random.permutation(np.flatnonzero(is_positive))
        if data.groups is not None:
            rows = rows[~pd.Index(data.groups[rows]).duplicated()]
        donors.append(rows[: min(len(rows) // POSITIVES_PER_EXAMPLE, most) * POSITIVES_PER_EXAMPLE])
    needed = np.unique(np.concatenate(donors))
    if len(needed) == 0:
        return []

    X = sparse.csr_matrix(encoding.transform(data.features.take(needed)))
    families = [
        rows[family]
        for rows in (np.searchsorted(needed, own) for own in donors if len(own))
        for family in similar_rows(X[rows], POSITIVES_PER_EXAMPLE, random)
    ]
    sums, counts = sums_and_counts(X, families, _FEWEST_VALUES)
    is_kept = np.ones(X.shape[1])
    chosen = sparse.lil_matrix(sums.shape)
    for features in together:
        is_kept[features] = 0
        own = sums[:, features]
        rows = np.flatnonzero(own.getnnz(axis=1))
        chosen[rows, features.start + np.ravel(own.argmax(axis=1))[rows]] = 1
    return [sums.multiply(counts.power(-1)).multiply(is_kept).tocsr() + chosen.tocsr()]
