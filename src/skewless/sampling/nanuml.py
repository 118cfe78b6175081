"""NaNUML, from Palit and Sadhukhan, "Parameter-Free Undersampling for Multi-Label Data"."""

import numpy as np
from sklearn.base import BaseEstimator

from skewless.core.checks import check_choice, check_share, draw_seeds
from skewless.core.targets import Target
from skewless.core.threads import map_threads
from skewless.core.types import Array, Matrix, Seed
from skewless.neighbors.natural import search_for
from skewless.sampling.base import Majorities, MaskSampler, floor_share


class NaNUML(MaskSampler):
    """For each label, remove the majority rows that have the most minority natural neighbours.

    One neighbour search serves all labels. A row whose label is unknown is neither counted nor
    kept for that label, and a label with one class keeps all its rows. Each class of a 1-D
    target is trimmed towards the rarest.

    Parameters
    ----------
    alpha : float, default=0.5
        The share of the gap between the two classes to remove.
    protect : float, default=0.1
        The share of the majority that is never removed: the rows with the most majority
        neighbours, at most one of each set of copies.
    trim : {"negatives", "larger"}, default="negatives"
        Which class of each label in a label matrix may lose rows.
    neighbors : NaturalNeighbors, default=None
        The search to use. Wrap a fitted one in `FrozenEstimator` to share it between samplers.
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
        neighbors: BaseEstimator | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.alpha = alpha
        self.protect = protect
        self.trim = trim
        self.neighbors = neighbors
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _choose(self, X: Matrix, target: Target) -> Array:
        check_share("alpha", self.alpha)
        check_share("protect", self.protect)
        check_choice("trim", self.trim, ("negatives", "larger"))
        self.neighbors_ = search_for(X, self.neighbors, self.n_jobs)
        majorities = Majorities(target, trim_larger=self.trim == "larger")
        friends = self.neighbors_.count(majorities.rows, copies=False)
        rivals = self.neighbors_.count(majorities.others)
        seeds = draw_seeds(self.random_state, len(majorities.surplus))
        protected, removed = np.zeros((2, len(seeds), X.shape[0]), bool)

        def trim(label: int) -> int:
            random = np.random.default_rng(seeds[label])
            rows = np.flatnonzero(majorities.rows[:, label])
            quota = floor_share(self.protect, len(rows))
            excess = min(floor_share(self.alpha, majorities.surplus[label]), len(rows) - quota)

            distinct = rows[np.unique(self.neighbors_.copy_sets_[rows], return_index=True)[1]]
            protected[label, _most_first(distinct, friends[:, label], random)[:quota]] = True
            rest = _most_first(rows[~protected[label, rows]], rivals[:, label], random)
            removed[label, rest[:excess]] = True
            most_spared = rivals[rest[excess:], label].max(initial=0)
            return int(np.count_nonzero(rivals[rest[:excess], label] > most_spared))

        decided = np.array(map_threads(trim, range(len(seeds)), self.n_jobs))
        removals = majorities.per_label(removed.sum(axis=1))
        self.decided_share_ = majorities.per_label(decided) / np.where(removals, removals, np.nan)
        self.protected_mask_ = majorities.per_label(protected.T)
        return majorities.kept(removed.T)


def _most_first(rows: Array, counts: Array, random: np.random.Generator) -> Array:
    return rows[np.argsort(random.random(len(rows)) - counts[rows])]
