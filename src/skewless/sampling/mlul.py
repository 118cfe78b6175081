"""MLUL, from Liu, Blekas and Tsoumakas, "Multi-Label Sampling Based on Local Label Imbalance"."""

import numpy as np

from skewless.sampling.local import LocalSampler
from skewless.sampling.table import Labelled, Plan


class MLUL(LocalSampler):
    """Keep rows by how hard they are, and by how much they help the hard rows around them.

    Parameters
    ----------
    share : float, default=0.1
        The share of the rows to delete.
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
        helped = np.zeros(len(Y))
        for rows in local.neighbors.T:
            agreement = np.nan_to_num(1 - 2 * np.abs(Y - Y[rows]))
            helped += np.bincount(rows, (agreement * local.hardness).sum(axis=1), len(Y))
        followers = np.bincount(local.neighbors.ravel(), minlength=len(Y))
        worth = local.hardness.sum(axis=1) + helped / np.maximum(followers, 1)
        self.weights_ = (worth - worth.min()).round(12)

        # Drawing in proportion to weight, without replacement, is a race of exponential clocks.
        order = random.permutation(len(Y))
        speeds = self.weights_[order] / random.exponential(size=len(Y))
        return Plan(deleted=table.deletable(order[np.argsort(speeds, kind="stable")])[:budget])
