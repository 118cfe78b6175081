"""Local imbalance: how far each row's neighbours disagree with its rarer label values."""

from typing import NamedTuple

import numpy as np

from skewless.core.types import Array, Seed, Table
from skewless.sampling.table import BudgetSampler, LabelledRows, NeighborSampler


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
        categorical_features: Table = None,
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
