"""Classifier chains with random undersampling (ECCRU)."""

import numpy as np
from sklearn.base import BaseEstimator

from skewless.classify.published.chains import Chains, Links, mean_of_chains
from skewless.core.arrays.checks import check_choice, check_count
from skewless.core.arrays.targets import Target
from skewless.core.types import Array, Matrix, Seed
from skewless.predictors.base import Predictor
from skewless.thresholds.policy import Threshold


class ECCRU(Chains):
    """Chains whose links each train on a balanced draw, and pass on their predictions.

    Parameters
    ----------
    estimator : classifier, default=None
        None is an entropy tree with five rows per leaf.
    variant : {1, 2, 3}, default=1
        1 puts every label in every chain. 2 gives rarer labels more links, for the same work.
        3 does so too, but keeps each label in at least half of `n_chains`.
    n_chains : int, default=10
    threshold, tune_on, random_state, n_jobs
        As in `COCOA`.

    Attributes
    ----------
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Liu and Tsoumakas, "Dealing with Class Imbalance in Classifier Chains via Random
    Undersampling".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = ECCRU(random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        variant: int = 1,
        n_chains: int = 10,
        threshold: Threshold = "f1",
        tune_on: str = "folds",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.variant = variant
        self.n_chains = n_chains
        self.threshold = threshold
        self.tune_on = tune_on
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_members(self, X: Matrix, target: Target, weights: Array | None) -> Predictor:
        check_choice("variant", self.variant, (1, 2, 3))
        check_count("n_chains", self.n_chains)
        Y = target.matrix
        minorities = np.minimum((Y == 1).sum(axis=0), (Y == 0).sum(axis=0))
        links = count_links(minorities, self.n_chains, self.variant)

        def fit(chain: int, random: np.random.Generator) -> Links:
            order = random.permutation(np.flatnonzero(links > chain))
            return self._fit_chain(X, Y, weights, order, random, balanced=True)

        # Chains end when under two labels are left, unless there only ever was one.
        self.chains_ = self._map_seeded(fit, np.sort(links)[-2:][0])
        return mean_of_chains(self.chains_)


def count_links(minorities: Array, n_chains: int, variant: int) -> Array:
    """Return how many chains should hold each label, from the sizes of their smaller classes."""
    links = np.full(len(minorities), n_chains)
    varied = minorities > 0
    if variant > 1 and varied.any():
        wanted = n_chains * minorities.sum() // (varied.sum() * minorities[varied])
        links[varied] = np.clip(wanted, max(1, n_chains // 2 * (variant == 3)), 10 * n_chains)
    return links
