"""What a model keeps of its training table to explain its scores. It keeps no row whole."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import sparse

from skewless.columns.encoder import TableEncoder
from skewless.columns.number import NumberEncoder
from skewless.core.types import Array, Matrix
from skewless.data.dataset import Dataset
from skewless.predictors.base import Predictor
from skewless.predictors.blend import Blend
from skewless.predictors.compositions import Sequential
from skewless.predictors.kernel import Kernel
from skewless.predictors.linear import Scaler
from skewless.predictors.neighbors import NeighborCounts


def held_rows(predictor: Predictor) -> Matrix | None:
    """Return the encoded rows that are a kernel's centres or the neighbours to search, if any."""
    match predictor:
        case NeighborCounts():
            return sparse.csr_matrix(predictor.rows)
        case Blend():
            candidates = map(held_rows, predictor.members)
            return next((rows for rows in candidates if rows is not None), None)
        case Sequential(members=[Scaler(unit_length=False) as scaler, Kernel() as kernel, *_]):
            return _unscaled(kernel.centres, scaler)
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
        Made-up rows to explain when there are no others. Each takes its values and its words from
        different training rows that have one label in common.
    spellings : dict
        For each column of categories, how the table wrote those that the encoder has normalised.
    """

    rows: Matrix
    terciles: Matrix
    examples: Matrix
    spellings: dict[str, dict[str, str]] = field(default_factory=dict)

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
        return cls(*_summaries(X, encoding), stacked, spellings)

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
    """Return the features of each category or date, which go together, and a mask of the words."""
    together = []
    is_word = []
    start = 0
    for encoder in encoding.encoders:
        width = len(encoder.sources())
        if encoder.is_one_value:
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
        row[common] = np.median(values[cluster], axis=0)
        members = X[cluster]
        for features in together:
            row[features] = _most_central(members[:, features].toarray())
    terciles = np.zeros((2, X.shape[1]))
    terciles[:, common] = np.quantile(values, [1 / 3, 2 / 3], axis=0)
    if (rows == rows[0]).all():
        rows = rows[:1]
    return sparse.csr_matrix(rows), sparse.csr_matrix(terciles)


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
        count = min(is_positive.sum() // POSITIVES_PER_EXAMPLE, most) * POSITIVES_PER_EXAMPLE
        donors.append(random.permutation(np.flatnonzero(is_positive))[:count])
    needed, positions = np.unique(np.concatenate(donors), return_inverse=True)
    if len(needed) == 0:
        return []

    X = sparse.csr_matrix(encoding.transform(data.features.take(needed)))
    units = np.arange(X.shape[1])
    for features in together:
        units[features] = features.start
    families = positions.reshape(-1, POSITIVES_PER_EXAMPLE)
    return [_mixed(X[family], units, random) for family in families]


def _mixed(donors: Matrix, units: Array, random: np.random.Generator) -> Matrix:
    """Deal the units of features out between some rows, and return the one row that they make."""
    entries = donors.tocoo()
    distinct, unit_of_entry = np.unique(units[entries.col], return_inverse=True)
    donor_of_unit = random.permutation(max(len(distinct), donors.shape[0])) % donors.shape[0]
    is_kept = entries.row == donor_of_unit[unit_of_entry]
    places = (np.zeros(is_kept.sum(), int), entries.col[is_kept])
    return sparse.csr_matrix((entries.data[is_kept], places), shape=(1, donors.shape[1]))
