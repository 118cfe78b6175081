"""MLSOL: multi-label synthetic oversampling by local label imbalance."""

import numpy as np

from skewless.core.types import Array
from skewless.sampling.local import LocalImbalance, LocalSampler
from skewless.sampling.table import LabelledRows, Plan

#: A new row takes a parent's rarer value up to this relative distance, by the parent's type.
SAFE = 0.5
BORDERLINE = 0.75
RARE = 1.0
OUTLIER = -1.0


class MLSOL(LocalSampler):
    """Add rows between hard rows, whose neighbours disagree with their rarer labels, and those.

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
