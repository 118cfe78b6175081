"""MLSOL, from Liu and Tsoumakas, "Synthetic Oversampling of Multi-Label Data Based on Local Label
Distribution"."""

import numpy as np

from skewless.core.types import Array
from skewless.sampling.local import Local, LocalSampler
from skewless.sampling.table import Labelled, Plan

#: How far towards the other parent a rarer value reaches, by the kind of row that holds it.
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
    weights_ : array
        The weight in the draw of each row that has a known label.
    """

    def _spend(self, budget: int, table: Labelled, random: np.random.Generator) -> Plan:
        local = self._local(table)
        Y = table.Y
        self.weights_ = local.hardness.sum(axis=1)
        if not self.weights_.any() or not budget:
            return Plan()
        seeds = random.choice(len(Y), budget, p=self.weights_ / self.weights_.sum())
        partners = local.neighbors[seeds, random.integers(local.neighbors.shape[1], size=budget)]
        values = table.space.between(seeds, partners, random)

        near, far = (table.space.distances(values, rows) for rows in (seeds, partners))
        from_seed = np.divide(near, near + far, out=np.full(budget, 0.5), where=near + far > 0)
        reaches = _reaches(local, Y)
        given = np.where(
            Y[seeds] == local.rarer,
            from_seed[:, None] <= reaches[seeds],
            1 - from_seed[:, None] <= reaches[partners],
        )
        decided = np.where(given, local.rarer, 1 - local.rarer)
        labels = np.where(Y[seeds] + Y[partners] == 1, decided, Y[seeds])
        return Plan(seeds=seeds, values=values, labels=labels)


def _reaches(local: Local, Y: Array) -> Array:
    kinds = np.array([SAFE, BORDERLINE, RARE, OUTLIER], np.float32)
    reaches = kinds[np.digitize(local.against, np.array([0.3, 0.7, 1], np.float32))]
    reaches[local.rarer != Y] = OUTLIER
    rows, labels = np.nonzero(reaches == RARE)
    while len(rows):
        around = reaches[local.neighbors[rows], labels[:, None]]
        joins = np.isin(around, (SAFE, BORDERLINE)).any(axis=1)
        if not joins.any():
            break
        reaches[rows[joins], labels[joins]] = BORDERLINE
        rows = rows[~joins]
        labels = labels[~joins]
    return reaches
