"""MLTL: multi-label Tomek links."""

import numpy as np

from skewless.core.arrays.checks import check_share
from skewless.core.types import Array, TableLike
from skewless.metrics.imbalance import row_scumble
from skewless.sampling.table import LabelledRows, NeighborSampler, Plan


class MLTL(NeighborSampler):
    """Delete rows with a majority label whose labels are unlike their nearest neighbour's.

    As in the first author's code, nearness need not be mutual, and minority positives can be lost.

    Parameters
    ----------
    unlike : float, default=None
        Labelsets are unlike when their differences exceed this share of their union. None is
        0.5, 0.3 or 0.15, falling as MeanIR rises.
    cleaning : bool, default=False
        Consider every row, as after oversampling.
    categorical_features, algorithm, n_jobs
        As in `MLSMOTE`.

    Attributes
    ----------
    sample_indices_, synthetic_
        As in `MLSMOTE`.
    unlike_ : float
        The share that was used.

    References
    ----------
    Pereira, Costa and Silla, "MLTL: A Multi-Label Approach for the Tomek Link Undersampling
    Algorithm".

    Examples
    --------
    >>> X = [[0], [1], [2], [3], [10], [11], [12.5]]
    >>> Y = [[1, 0]] * 4 + [[0, 1]] * 2 + [[1, 0]]
    >>> MLTL().fit(X, Y).sample_indices_.tolist()
    [0, 1, 2, 3, 4, 5]
    """

    def __init__(
        self,
        *,
        unlike: float | None = None,
        cleaning: bool = False,
        categorical_features: TableLike = None,
        algorithm: str = "exact",
        n_jobs: int | None = None,
    ) -> None:
        self.unlike = unlike
        self.cleaning = cleaning
        self.categorical_features = categorical_features
        self.algorithm = algorithm
        self.n_jobs = n_jobs

    def _plan(self, table: LabelledRows, rng: np.random.Generator) -> Plan:
        self.unlike_ = (
            _default_threshold(table.mean_ir, table.Y) if self.unlike is None else self.unlike
        )
        check_share("unlike", self.unlike_)
        nearest = self._nearest(table.space.points, 1)
        if nearest.size == 0:
            return Plan()
        differing, shared = table.label_overlap(nearest[:, 0])
        majority = table.irlbl < table.mean_ir * (1 - 1e-12)
        candidates = table.positive[:, majority].any(axis=1) | self.cleaning
        marked = candidates & (differing > self.unlike_ * (differing + shared))
        return Plan(deleted=table.deletable(np.flatnonzero(marked)))


def _default_threshold(mean_ir: float, Y: Array) -> float:
    balance = mean_ir**-0.5
    if balance > 0.5 or row_scumble(Y).mean() > 0.3:
        return 0.5
    return 0.3 if balance > 0.3 else 0.15
