"""Random k-labelsets (RAkEL)."""

import math

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from skewless.classify.base import JUST_UNDER, Probabilities
from skewless.classify.learners import Ensemble, known_rows
from skewless.core.arrays.checks import check_count
from skewless.core.arrays.targets import Target
from skewless.core.types import Array, Matrix, Seed
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import mean_of
from skewless.thresholds.policy import Threshold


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

    Attributes
    ----------
    subsets_ : int array of shape (subsets, subset_size)
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Tsoumakas, Katakis and Vlahavas, "Random k-Labelsets for Multilabel Classification".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = RAkEL(random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        subset_size: int = 3,
        n_subsets: int | None = None,
        threshold: Threshold = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.subset_size = subset_size
        self.n_subsets = n_subsets
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _default_threshold(self) -> float:
        return 0.5 - JUST_UNDER

    def _fit_members(self, X: Matrix, target: Target, weights: Array | None) -> Predictor:
        Y = target.matrix
        n_labels = len(target.names)
        count = 2 * n_labels if self.n_subsets is None else self.n_subsets
        check_count("subset_size", self.subset_size)
        check_count("n_subsets", count)
        size = min(self.subset_size, n_labels)
        random = check_random_state(self.random_state)
        self.subsets_ = _draw_subsets(n_labels, size, count, random)

        def fit(at: int, random: np.random.Generator) -> Predictor:
            labels = Y[:, self.subsets_[at]]
            combinations, classes = np.unique(labels == 1, axis=0, return_inverse=True)
            rows = known_rows(*labels.T)
            return self._learn(X, classes.ravel(), rows, weights, random, leaf=1).votes(
                combinations
            )

        return mean_of(self._map_seeded(fit, len(self.subsets_)), list(self.subsets_))


def _draw_subsets(n_labels: int, size: int, count: int, random: np.random.RandomState) -> Array:
    """Return distinct subsets, of which the first few cover every label."""
    cover = np.resize(random.permutation(n_labels), (math.ceil(n_labels / size), size))
    subsets = dict.fromkeys(tuple(sorted(part)) for part in cover)
    while len(subsets) < min(count, math.comb(n_labels, size)):
        subsets[tuple(sorted(random.choice(n_labels, size, replace=False)))] = None
    return np.array(list(subsets))
