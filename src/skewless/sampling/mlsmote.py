"""MLSMOTE: multi-label synthetic minority oversampling."""

import numpy as np

from skewless.core.arrays.checks import check_choice, check_count
from skewless.core.types import Array, Seed, TableLike
from skewless.sampling.table import LabelledRows, NeighborSampler, Plan


class MLSMOTE(NeighborSampler):
    """Add a row between each row of a minority label and a neighbour that also has that label.

    Distances are Euclidean, so scale X first. A label with one row is skipped, and so is a row
    with no features (see `NaturalNeighbors`).

    Parameters
    ----------
    n_neighbors : int, default=5
    labels : {"majority", "union", "intersection"}, default="majority"
        A new row has the labels of more than half, any, or all of its seed and the neighbours.
    categorical_features : names, positions or mask, default=None
        Nominal columns, besides a frame's columns of text and categories. Two values are 1
        apart, and a new row takes a value that exists.
    algorithm : {"exact", "approximate"}, default="exact"
        As in `NaturalNeighbors`.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    sample_indices_ : int array
        The source row of each output row.
    synthetic_ : bool array
        Which output rows are new.

    References
    ----------
    Charte, Rivera, del Jesus and Herrera, "MLSMOTE: Approaching Imbalanced Multilabel Learning
    through Synthetic Instance Generation".

    Examples
    --------
    >>> X = [[row] for row in range(10)]
    >>> Y = [[1, 0]] * 8 + [[0, 1]] * 2
    >>> X_new, Y_new = MLSMOTE(random_state=0).fit_resample(X, Y)
    >>> Y_new.count([1, 0]), Y_new.count([0, 1])
    (8, 4)
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        labels: str = "majority",
        categorical_features: TableLike = None,
        algorithm: str = "exact",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.labels = labels
        self.categorical_features = categorical_features
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _plan(self, table: LabelledRows, rng: np.random.Generator) -> Plan:
        check_choice("labels", self.labels, ("majority", "union", "intersection"))
        check_count("n_neighbors", self.n_neighbors)
        blocks = []
        width = 1 + min(self.n_neighbors, len(table.Y))
        for label in np.flatnonzero(table.minority & (table.positive.sum(axis=0) > 1)):
            rows = np.flatnonzero(table.positive[:, label])
            near = rows[self._nearest(table.space.points[rows], self.n_neighbors)]
            padding = np.full((len(rows), width - 1 - near.shape[1]), -1)
            blocks.append(np.column_stack([rows, near, padding]))
        if not blocks:
            return Plan()
        neighborhoods = np.vstack(blocks)
        seeds = neighborhoods[:, 0]
        neighbors = neighborhoods[:, 1:]
        partners = neighbors[np.arange(len(neighbors)), rng.integers((neighbors >= 0).sum(axis=1))]
        values = table.space.interpolate(seeds, partners, rng)
        values = table.space.with_modal_categories(values, neighbors)
        return Plan(seeds=seeds, values=values, labels=self._vote(table.Y, neighborhoods))

    def _vote(self, Y: Array, neighborhoods: Array) -> Array:
        yes = np.zeros((len(neighborhoods), Y.shape[1]), np.int32)
        no = np.zeros_like(yes)
        for rows in neighborhoods.T:
            yes += (Y[rows] == 1) & (rows >= 0)[:, None]
            no += (Y[rows] == 0) & (rows >= 0)[:, None]
        given = {"majority": yes > no, "union": yes > 0, "intersection": no == 0}[self.labels]
        return np.where(yes + no > 0, given, np.float32("nan"))
