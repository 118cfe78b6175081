"""RAkEL, from Tsoumakas, Katakis and Vlahavas, "Random k-Labelsets for Multilabel
Classification"."""

import math

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from skewless.classify.base import JUST_UNDER, Probabilities
from skewless.classify.learners import Ensemble, Fitted, known_rows
from skewless.core.checks import check_count
from skewless.core.targets import Target
from skewless.core.types import Array, Matrix, Seed


class RAkEL(Probabilities, Ensemble):
    """Let models of small random sets of labels vote. Their classes are the combinations seen.

    Every label is in some set, and exactly half of its votes is a yes.

    Parameters
    ----------
    estimator : classifier, default=None
        None is a full entropy tree.
    subset_size : int, default=3
    n_subsets : int, default=None
        None is twice the number of labels.
    threshold, random_state, n_jobs
        As in `PerLabelClassifier`.
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        subset_size: int = 3,
        n_subsets: int | None = None,
        threshold: str | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.subset_size = subset_size
        self.n_subsets = n_subsets
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _usual_cut(self) -> float:
        return 0.5 - JUST_UNDER

    def _fit_labels(self, X: Matrix, target: Target, weights: Array | None) -> None:
        Y = target.matrix
        n_labels = len(target.names)
        count = 2 * n_labels if self.n_subsets is None else self.n_subsets
        check_count("subset_size", self.subset_size)
        check_count("n_subsets", count)
        size = min(self.subset_size, n_labels)
        random = check_random_state(self.random_state)
        self.subsets_ = _draw_subsets(n_labels, size, count, random)

        def fit(at: int, random: np.random.Generator) -> tuple[Fitted, Array]:
            part = Y[:, self.subsets_[at]]
            combinations, classes = np.unique(part == 1, axis=0, return_inverse=True)
            rows = known_rows(*part.T)
            return self._learn(X, classes.ravel(), rows, weights, random, leaf=1), combinations

        fits = self._map_seeded(fit, len(self.subsets_))
        self.estimators_, self._combinations = zip(*fits, strict=True)

    def _score_labels(self, X: Matrix) -> Array:
        covers = np.bincount(self.subsets_.ravel())
        votes = np.zeros((X.shape[0], len(covers)))
        for at, classes in enumerate(self._map(lambda model: model.predict(X), self.estimators_)):
            votes[:, self.subsets_[at]] += self._combinations[at][classes]
        return votes / covers


def _draw_subsets(n_labels: int, size: int, count: int, random: np.random.RandomState) -> Array:
    """Return distinct subsets, of which the first few cover every label."""
    cover = np.resize(random.permutation(n_labels), (math.ceil(n_labels / size), size))
    subsets = dict.fromkeys(tuple(sorted(part)) for part in cover)
    while len(subsets) < min(count, math.comb(n_labels, size)):
        subsets[tuple(sorted(random.choice(n_labels, size, replace=False)))] = None
    return np.array(list(subsets))
