"""MLSOL and MLUL, which sample by local label imbalance.

A row's local imbalance for a label is the share of its neighbours that have the other value.
"""

from typing import NamedTuple

import numpy as np

from skewless.core.types import Array, Seed, TableLike
from skewless.sampling.table import BudgetSampler, LabelledRows, NeighborSampler, Plan

#: MLSOL's four types of row. A new row takes a parent's rarer value if it lies within this share
#: of the way from that parent to the other.
SAFE = 0.5
BORDERLINE = 0.75
RARE = 1.0
OUTLIER = -1.0


class LocalImbalance(NamedTuple):
    """Each row's neighbours, each label's rarer value, and two rows × labels arrays.

    `disagreement` is the share of the neighbours that differ. `hardness` is that share for rarer
    values that are not outliers, scaled so that each label's sums to 1.
    """

    neighbors: Array
    rarer: Array
    disagreement: Array
    hardness: Array


class LocalSampler(BudgetSampler, NeighborSampler):
    """A sampler that weighs rows by their local imbalance."""

    def __init__(
        self,
        share: float = 0.1,
        *,
        n_neighbors: int = 5,
        categorical_features: TableLike = None,
        algorithm: str = "exact",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.share = share
        self.n_neighbors = n_neighbors
        self.categorical_features = categorical_features
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _local_imbalance(self, table: LabelledRows) -> LocalImbalance:
        Y = table.Y
        neighbors = self._nearest(table.space.points, self.n_neighbors)
        rarer = (table.positive.sum(axis=0) <= (Y == 0).sum(axis=0)).astype(np.float32)
        differing = np.zeros(Y.shape, np.float32)
        known = np.zeros_like(differing)
        for rows in neighbors.T:
            differing += Y + Y[rows] == 1
            known += Y[rows] >= 0
        disagreement = differing / np.maximum(known, 1)
        hardness = np.where((rarer == Y) & (disagreement < 1), disagreement.astype(float), 0)
        # The two columns of two classes say the same thing, so together they count once.
        totals = hardness.sum(axis=0) * (2 if table.classes and Y.shape[1] == 2 else 1)
        return LocalImbalance(
            neighbors, rarer, disagreement, hardness / np.where(totals, totals, 1)
        )


class MLSOL(LocalSampler):
    """Oversample by local imbalance: add rows between hard rows and their neighbours.

    A row is hard when it has a label's rarer value and many of its neighbours do not.

    Parameters
    ----------
    share : float, default=0.1
        The rows to add, as a share of the rows.
    n_neighbors : int, default=5
    categorical_features, algorithm, random_state, n_jobs
        As in `MLSMOTE`.

    Attributes
    ----------
    sample_indices_, synthetic_
        As in `MLSMOTE`.
    weights_ : array
        The weight in the draw of each row that has a known label.

    References
    ----------
    Liu and Tsoumakas, "Synthetic Oversampling of Multi-Label Data Based on Local Label
    Distribution".

    Examples
    --------
    >>> X = [[row] for row in range(10)]
    >>> Y = [[1, 0]] * 8 + [[0, 1]] * 2
    >>> X_new, Y_new = MLSOL(0.2, random_state=0).fit_resample(X, Y)
    >>> Y_new.count([1, 0]), Y_new.count([0, 1])
    (8, 4)
    """

    def _plan_within(self, budget: int, table: LabelledRows, rng: np.random.Generator) -> Plan:
        local = self._local_imbalance(table)
        Y = table.Y
        self.weights_ = local.hardness.sum(axis=1)
        if not self.weights_.any() or not budget:
            return Plan()
        seeds = rng.choice(len(Y), budget, p=self.weights_ / self.weights_.sum())
        partners = local.neighbors[seeds, rng.integers(local.neighbors.shape[1], size=budget)]
        values = table.space.interpolate(seeds, partners, rng)

        to_seed = table.space.distances(values, seeds)
        total = to_seed + table.space.distances(values, partners)
        from_seed = np.divide(to_seed, total, out=np.full(budget, 0.5), where=total > 0)
        thresholds = _type_thresholds(local, Y)
        given = np.where(
            Y[seeds] == local.rarer,
            from_seed[:, None] <= thresholds[seeds],
            1 - from_seed[:, None] <= thresholds[partners],
        )
        decided = np.where(given, local.rarer, 1 - local.rarer)
        labels = np.where(Y[seeds] + Y[partners] == 1, decided, Y[seeds])
        return Plan(seeds=seeds, values=values, labels=labels)


def _type_thresholds(local: LocalImbalance, Y: Array) -> Array:
    kinds = np.array([SAFE, BORDERLINE, RARE, OUTLIER], np.float32)
    thresholds = kinds[np.digitize(local.disagreement, np.array([0.3, 0.7, 1], np.float32))]
    thresholds[local.rarer != Y] = OUTLIER
    rows, labels = np.nonzero(thresholds == RARE)
    while len(rows):
        neighbor_types = thresholds[local.neighbors[rows], labels[:, None]]
        promoted = np.isin(neighbor_types, (SAFE, BORDERLINE)).any(axis=1)
        if not promoted.any():
            break
        thresholds[rows[promoted], labels[promoted]] = BORDERLINE
        rows = rows[~promoted]
        labels = labels[~promoted]
    return thresholds


class MLUL(LocalSampler):
    """Undersample by local imbalance: delete easy rows, and rows that mislead hard ones.

    A row is hard when it has a label's rarer value and many of its neighbours do not.

    Parameters
    ----------
    share : float, default=0.1
        The share of the rows to delete.
    n_neighbors : int, default=5
    categorical_features, algorithm, random_state, n_jobs
        As in `MLSMOTE`.

    Attributes
    ----------
    sample_indices_, synthetic_
        As in `MLSMOTE`.
    weights_ : array
        The weight in the draw of each row that has a known label.

    References
    ----------
    Liu, Blekas and Tsoumakas, "Multi-Label Sampling Based on Local Label Imbalance".

    Examples
    --------
    >>> X = [[row] for row in range(10)]
    >>> Y = [[1, 0]] * 8 + [[0, 1]] * 2
    >>> X_new, Y_new = MLUL(0.3, random_state=0).fit_resample(X, Y)
    >>> Y_new.count([1, 0]), Y_new.count([0, 1])
    (5, 2)
    """

    def _plan_within(self, budget: int, table: LabelledRows, rng: np.random.Generator) -> Plan:
        local = self._local_imbalance(table)
        Y = table.Y
        influence = np.zeros(len(Y))
        for rows in local.neighbors.T:
            agreement = np.nan_to_num(1 - 2 * np.abs(Y - Y[rows]))
            influence += np.bincount(rows, (agreement * local.hardness).sum(axis=1), len(Y))
        n_reverse_neighbors = np.bincount(local.neighbors.ravel(), minlength=len(Y))
        importance = local.hardness.sum(axis=1) + influence / np.maximum(n_reverse_neighbors, 1)
        self.weights_ = (importance - importance.min()).round(12)

        # Sorting by weight over an exponential draw samples by weight, without replacement.
        order = rng.permutation(len(Y))
        keys = self.weights_[order] / rng.exponential(size=len(Y))
        return Plan(deleted=table.deletable(order[np.argsort(keys, kind="stable")])[:budget])
