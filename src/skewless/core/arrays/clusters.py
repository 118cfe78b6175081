"""Small clusters of similar rows, whose means a model can keep in place of the rows."""

import numpy as np
from scipy import sparse

from skewless.core.types import Array, Matrix

#: Steps of the power method, for a cluster's first principal component.
_POWER_STEPS = 4


def similar_rows(X: Matrix, size: int, random: np.random.Generator) -> list[Array]:
    """Divide the rows into clusters of `size` or a few more. Too few rows make one cluster.

    Each step cuts a cluster in two across its first principal component, near its mean.
    """
    clusters = []
    waiting = [np.arange(X.shape[0])]
    while waiting:
        rows = waiting.pop()
        n_clusters = len(rows) // size
        if n_clusters < 2:
            clusters.append(rows)
            continue
        positions = _first_component(X[rows], random)
        n_below = np.clip(round(n_clusters * np.mean(positions < 0)), 1, n_clusters - 1)
        in_order = rows[np.argsort(positions, kind="stable")]
        waiting += np.split(in_order, [n_below * len(rows) // n_clusters])
    return clusters


def _first_component(X: Matrix, random: np.random.Generator) -> Array:
    """Return each row's position along it, rounded so that equal rows tie on any machine."""
    positions = random.standard_normal(X.shape[0])
    for _ in range(_POWER_STEPS):
        positions = X @ (X.T @ (positions - positions.mean()))
        positions /= np.abs(positions).max() or 1
    return (positions - positions.mean()).round(9)


def sums_and_counts(X: Matrix, clusters: list[Array], fewest: int) -> tuple[Matrix, Matrix]:
    """Return each cluster's sum of each feature, and its number of values other than 0, as CSR.

    A sum of under `fewest` such values is left out, since it would give one row's value away.
    """
    starts = np.cumsum([0, *map(len, clusters)])
    entries = (np.ones(starts[-1]), np.concatenate(clusters), starts)
    members = sparse.csr_matrix(entries, shape=(len(clusters), X.shape[0]))
    counts = sparse.csr_matrix(members @ (X != 0).astype(float))
    return sparse.csr_matrix(members @ X).multiply(counts >= fewest).tocsr(), counts
