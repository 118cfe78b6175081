"""MLeNN: multi-label edited nearest neighbours."""

import numpy as np

from skewless.core.arrays.checks import check_share
from skewless.core.types import TableLike
from skewless.sampling.table import LabelledRows, NeighborSampler, Plan


class MLeNN(NeighborSampler):
    """Delete rows without a minority label whose labels are unlike half of their neighbours'.

    Parameters
    ----------
    n_neighbors : int, default=3
    unlike : float, default=0.75
        Labelsets A and B are unlike when their differences exceed this share of |A| + |B|.
    categorical_features, algorithm, n_jobs
        As in `MLSMOTE`.

    Attributes
    ----------
    sample_indices_, synthetic_
        As in `MLSMOTE`.

    References
    ----------
    Charte, Rivera, del Jesus and Herrera, "MLeNN: A First Approach to Heuristic Multilabel
    Undersampling".

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [10], [11], [12.5]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 2 + [[1, 0]]
    >>> MLeNN().fit(X, Y).sample_indices_.tolist()
    [0, 1, 2, 3, 4, 5]
    """

    def __init__(
        self,
        n_neighbors: int = 3,
        *,
        unlike: float = 0.75,
        categorical_features: TableLike = None,
        algorithm: str = "exact",
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.unlike = unlike
        self.categorical_features = categorical_features
        self.algorithm = algorithm
        self.n_jobs = n_jobs

    def _plan(self, table: LabelledRows, rng: np.random.Generator) -> Plan:
        check_share("unlike", self.unlike)
        neighbors = self._nearest(table.space.points, self.n_neighbors)
        overlaps = map(table.label_overlap, neighbors.T)
        n_unlike = sum(
            differing > self.unlike * (differing + 2 * shared) for differing, shared in overlaps
        )
        common = ~table.positive[:, table.minority].any(axis=1)
        marked = common & (2 * n_unlike >= max(neighbors.shape[1], 1))
        return Plan(deleted=table.deletable(np.flatnonzero(marked)))
