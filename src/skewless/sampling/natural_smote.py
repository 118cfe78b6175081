"""Oversampling along the edges of the natural-neighbour graph."""

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import check_share
from skewless.core.arrays.copies import find_copies
from skewless.core.types import Seed, TableLike
from skewless.neighbors.natural import NaturalNeighbors
from skewless.sampling.base import floor_share
from skewless.sampling.table import LabelledRows, NeighborSampler, Plan


class NaturalSMOTE(NeighborSampler):
    """Add rows on the lines between natural neighbours that share a rare label.

    There is no k to choose, and a row with no such neighbour, such as an outlier or a mislabelled
    row, is never a parent. A new row takes the labels of its nearer parent. Scale X first.

    Parameters
    ----------
    alpha : float, default=1.0
        The share of each shortfall to make up. A class is raised towards the largest class, and a
        label of a label matrix towards the labels' mean count.
    categorical_features, algorithm, random_state, n_jobs
        As in `MLSMOTE`.

    Attributes
    ----------
    sample_indices_, synthetic_
        As in `MLSMOTE`.
    neighbors_ : NaturalNeighbors
        The search, in which copies with the same labels are one row.

    References
    ----------
    Chawla, Bowyer, Hall and Kegelmeyer, "SMOTE: Synthetic Minority Over-sampling Technique".

    Examples
    --------
    >>> X = [[0], [1], [10], [11], [12], [13], [14], [40]]
    >>> X_new, y_new = NaturalSMOTE(random_state=0).fit_resample(X, [1, 1, 0, 0, 0, 0, 0, 1])
    >>> y_new[8:], [0 < x < 1 for (x,) in X_new[8:]]
    ([1, 1], [True, True])
    """

    def __init__(
        self,
        alpha: float = 1.0,
        *,
        categorical_features: TableLike = None,
        algorithm: str = "exact",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.categorical_features = categorical_features
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _plan(self, table: LabelledRows, rng: np.random.Generator) -> Plan:
        check_share("alpha", self.alpha)
        points = table.space.points
        positive = table.positive
        copy_sets = [find_copies(part)[1] for part in (points, np.packbits(positive, axis=1))]
        nodes = find_copies(np.column_stack(copy_sets))[0]
        self.neighbors_ = NaturalNeighbors(algorithm=self.algorithm, n_jobs=self.n_jobs)
        graph = sparse.csr_matrix(self.neighbors_.fit(points[nodes]).graph(), dtype=bool)

        counts = positive.sum(axis=0)
        goal = counts.max() if table.classes else counts.sum() // max(np.count_nonzero(counts), 1)
        added = np.zeros_like(counts)
        pairs = []
        for label in np.argsort(counts, kind="stable"):
            members = np.flatnonzero(positive[nodes, label])
            # Rows made for rarer labels may have this one too, and count towards its goal.
            wanted = floor_share(self.alpha, goal - counts[label]) - added[label]
            if wanted <= 0:
                continue
            edges = graph[members][:, members]
            if edges.nnz == 0:
                continue
            degrees = np.diff(edges.indptr)
            starts = np.resize(rng.permutation(np.flatnonzero(degrees)), wanted)
            ends = edges.indices[edges.indptr[starts] + rng.integers(degrees[starts])]
            pair = nodes[members[[starts, ends]]]
            pairs.append(np.where(rng.random(wanted) < 0.5, pair, pair[::-1]))
            added += positive[pairs[-1][0]].sum(axis=0)
        if not pairs:
            return Plan()
        nearer, farther = np.hstack(pairs)
        values = table.space.interpolate(nearer, farther, steps=rng.random(len(nearer)) / 2)
        return Plan(seeds=nearer, values=values)
