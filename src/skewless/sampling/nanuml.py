"""NaNUML: natural-neighbour undersampling for multi-label data."""

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator

from skewless.core.arrays.checks import check_choice, check_share
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import Target
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array, Matrix, Seed
from skewless.neighbors.natural import search_for
from skewless.sampling.base import Majorities, MaskSampler, floor_share

CORRELATED = 0.1
#: With fewer rows, threads that trim labels mostly wait for each other.
_THREADED_ROWS = 10_000


class NaNUML(MaskSampler):
    """For each label, remove the majority rows that have the most minority natural neighbours.

    One neighbour search serves all labels. A row whose label is unknown is neither counted nor
    kept for that label, and a label with one class keeps all its rows. Each class of a 1-D
    target is trimmed towards the rarest. A frame may have categories, dates and missing values, as
    in `MLSMOTE`. X and y may be Dask arrays or frames of numbers.

    Parameters
    ----------
    alpha : float, default=0.5
        The share of the majority's surplus to remove. With 1, the classes end up equal.
    protect : float, default=0.1
        The share of the majority that is never removed: the rows with the most majority
        neighbours, at most one of each set of copies.
    trim : {"negatives", "larger"}, default="negatives"
        Which class of each label in a label matrix may lose rows.
    spare : None, "rarer" or "correlated", default=None
        Remove last the rows that have a rarer label, or a label whose correlation with this one
        is at least 0.1. As many rows go either way. None is the paper's method.
    neighbors : NaturalNeighbors, default=None
        The search to use. Wrap a fitted one in `FrozenEstimator` to share it between samplers.
    algorithm : {"exact", "approximate"}, default="exact"
        As in `NaturalNeighbors`, where `neighbors` is None.
    random_state : int, RandomState or None, default=None
        Breaks ties between equal counts.
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    sample_mask_, protected_mask_ : bool arrays of shape (rows, labels)
        The rows that are kept, and those of them that were protected.
    decided_share_ : array of shape (labels,)
        The share of removals that the counts decided rather than chance: rows with more
        minority neighbours than any unprotected row that stayed. NaN if none was removed.
    neighbors_ : NaturalNeighbors

    References
    ----------
    Palit and Sadhukhan, "Parameter-Free Undersampling for Multi-Label Data".

    Examples
    --------
    >>> X, y = [[0], [1], [2], [3], [4], [5]], [0, 0, 0, 0, 1, 1]
    >>> NaNUML(alpha=0.5).fit_resample(X, y)
    ([[0], [1], [2], [4], [5]], [0, 0, 0, 1, 1])
    """

    def __init__(
        self,
        alpha: float = 0.5,
        *,
        protect: float = 0.1,
        trim: str = "negatives",
        spare: str | None = None,
        neighbors: BaseEstimator | None = None,
        algorithm: str = "exact",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.protect = protect
        self.trim = trim
        self.spare = spare
        self.neighbors = neighbors
        self.algorithm = algorithm
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _choose(self, X: Matrix, target: Target) -> Array:
        check_share("alpha", self.alpha)
        check_share("protect", self.protect)
        check_choice("trim", self.trim, ("negatives", "larger"))
        check_choice("spare", self.spare, (None, "rarer", "correlated"))
        self.neighbors_ = search_for(X, self.neighbors, self.algorithm, self.n_jobs)
        majorities = Majorities(target, trim_larger=self.trim == "larger")
        copy_sets = self.neighbors_.copy_sets_
        has_copies = copy_sets.max() + 1 < len(copy_sets)
        minority_counts = self.neighbors_.count(majorities.others)
        if has_copies or not (majorities.rows | majorities.others).all():
            majority_counts = self.neighbors_.count(majorities.rows, copies=False)
        else:  # every other neighbour is of the majority
            majority_counts = self.neighbors_.degrees_[:, None] - minority_counts
        if self.spare is not None and target.classes is None:
            minority_counts -= (minority_counts.max() + 1) * _spared(target.matrix == 1, self.spare)
        seeds = draw_seeds(self.random_state, len(majorities.surplus))
        protected = np.zeros((len(seeds), len(majority_counts)), bool)
        removed = np.zeros_like(protected)

        def trim(label: int) -> int:
            rng = np.random.default_rng(seeds[label])
            rows = np.flatnonzero(majorities.rows[:, label])
            n_protected = floor_share(self.protect, len(rows))
            n_removed = floor_share(self.alpha, majorities.surplus[label])
            n_removed = min(n_removed, len(rows) - n_protected)

            distinct = (
                rows[np.unique(copy_sets[rows], return_index=True)[1]] if has_copies else rows
            )
            central, _ = _split_highest(distinct, majority_counts[:, label], n_protected, rng)
            protected[label, central] = True
            counts = minority_counts[:, label]
            trimmed, rest = _split_highest(rows[~protected[label, rows]], counts, n_removed, rng)
            removed[label, trimmed] = True
            highest_kept = counts[rest[0]] if len(rest) else 0
            return int(np.count_nonzero(counts[trimmed] > highest_kept))

        n_jobs = self.n_jobs if len(copy_sets) >= _THREADED_ROWS else 1
        decided = np.array(map_threads(trim, range(len(seeds)), n_jobs))
        removals = majorities.per_label(removed.sum(axis=1))
        self.decided_share_ = majorities.per_label(decided) / np.where(removals, removals, np.nan)
        self.protected_mask_ = majorities.per_label(protected.T)
        return majorities.kept(removed.T)


def _spared(positive: Array, rule: str) -> Array:
    """Mark, for each label, the rows that have a rarer or a correlated label, as `rule` says."""
    marks = sparse.csr_matrix(positive, dtype=np.float32)
    counts = positive.sum(axis=0)
    if rule == "rarer":
        related = counts[:, None] < counts
    else:
        rates = counts / len(positive)
        covariance = (marks.T @ marks).toarray() / len(positive) - np.outer(rates, rates)
        deviations = np.sqrt(rates * (1 - rates))
        related = covariance > CORRELATED * np.outer(deviations, deviations)
        np.fill_diagonal(related, False)
    return marks @ related.astype(np.float32) > 0


def _split_highest(
    rows: Array, counts: Array, n: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return the n rows with the highest counts, and the rest with their highest first."""
    keys = rng.random(len(rows)) - counts[rows]
    parted = rows[np.argpartition(keys, n)] if n < len(rows) else rows
    return parted[:n], parted[n:]
