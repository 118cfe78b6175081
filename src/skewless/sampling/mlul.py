"""MLUL: multi-label undersampling by local label imbalance."""

import numpy as np

from skewless.sampling.local import LocalSampler
from skewless.sampling.table import LabelledRows, Plan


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
