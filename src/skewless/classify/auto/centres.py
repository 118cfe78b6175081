"""The centres of the kernel members, which are made up so that a model holds no training row."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from skewless.core.arrays.clusters import similar_rows, sums_and_counts
from skewless.core.types import Array, Matrix

#: The fewest rows that a centre is the mean of, unless the table has fewer.
CLUSTER_ROWS = 10
#: A feature of a centre is 0 unless this many rows of its cluster have a value other than 0.
_FEWEST_VALUES = 3
#: How far centres are scattered about their means, as a share of how far the rows are.
_SCATTER = 0.6
#: The most directions in which they are scattered.
_MOST_AXES = 128


class MadeUpCentres(NamedTuple):
    """Centres, and the fewest training rows that any of them stands for."""

    centres: Matrix
    rows_per_centre: int


def make_centres(X: Matrix, groups: Array, count: int, seed: int) -> MadeUpCentres:
    """Return at most `count` centres, each from the mean of a cluster of similar rows.

    The means alone are too few to fit a detailed function. So each is repeated, with Gaussian
    noise along the main axes of the rows' deviations from their means. Sparse rows get only the
    means, since noise would make them dense.
    """
    random = np.random.default_rng(seed)
    clusters = _clusters(X, groups, count, random)
    sizes = np.array([len(cluster) for cluster in clusters])
    sums, _ = sums_and_counts(X, clusters, _FEWEST_VALUES)
    centres = sparse.csr_matrix(sums.multiply(1 / sizes[:, None]))
    if not sparse.issparse(X):
        means = centres.toarray()
        deviations = X[np.concatenate(clusters)] - means.repeat(sizes, axis=0)
        centres = means[np.arange(count) % len(means)] + _noise(deviations, count, random)
    return MadeUpCentres(centres.astype(np.float32), int(sizes.min()))


def _clusters(X: Matrix, groups: Array, most: int, random: np.random.Generator) -> list[Array]:
    """Return clusters that share no row, and in which no two rows are of one group.

    Ten visits of one patient would have that patient's own age as their mean. So the first row of
    every group is clustered, then the second, and so on. Under ten groups are ignored.
    """
    rows = random.permutation(X.shape[0])
    turns = np.zeros(len(rows), int)
    if groups.max() + 1 >= CLUSTER_ROWS:
        turns = pd.Series(rows).groupby(groups[rows]).cumcount().to_numpy()
    clusters: list[Array] = []
    for turn in range(turns.max() + 1):
        own = rows[turns == turn][: CLUSTER_ROWS * (most - len(clusters))]
        if clusters and len(own) < CLUSTER_ROWS:
            break
        clusters += [own[cluster] for cluster in similar_rows(X[own], CLUSTER_ROWS, random)]
    return clusters


def _noise(deviations: Array, count: int, random: np.random.Generator) -> Array:
    """Draw noise on far fewer axes than there are rows, so that the axes do not span the rows."""
    n_rows, n_features = deviations.shape
    n_axes = min(max(n_rows // CLUSTER_ROWS, 1), n_features, _MOST_AXES)
    _, lengths, axes = randomized_svd(deviations, n_axes, n_iter=2, random_state=0)
    return _SCATTER * random.standard_normal((count, n_axes)) * lengths / np.sqrt(n_rows) @ axes
