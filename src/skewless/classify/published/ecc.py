"""Ensembles of classifier chains (ECC)."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator

from skewless.classify.published.chains import Chains, Links, mean_of_chains
from skewless.core.arrays.checks import check_count
from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError
from skewless.core.types import Array, Matrix, Seed
from skewless.predictors.base import Predictor
from skewless.thresholds.policy import Threshold


class ECC(Chains):
    """Average chains of classifiers, each on its own bootstrap sample and order of labels.

    A link trains on the true earlier labels, or where one is unknown on its prediction.

    Parameters
    ----------
    estimator : classifier, default=None
        None is an entropy tree with five rows per leaf.
    n_chains : int, default=10
        The NaNUML paper uses 100.
    order : list of int, default=None
        One order of the labels for every chain, in place of random ones.
    bootstrap : bool, default=True
    threshold, random_state, n_jobs
        As in `PerLabelClassifier`.

    Attributes
    ----------
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Read, Pfahringer, Holmes and Frank, "Classifier Chains for Multi-Label Classification".

    Examples
    --------
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = ECC(random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_chains: int = 10,
        order: Sequence[int] | None = None,
        bootstrap: bool = True,
        threshold: Threshold = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_chains = n_chains
        self.order = order
        self.bootstrap = bootstrap
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_members(self, X: Matrix, target: Target, weights: Array | None) -> Predictor:
        check_count("n_chains", self.n_chains)
        Y = target.matrix
        labels = list(range(len(target.names)))
        if self.order is not None and sorted(np.ravel(self.order)) != labels:
            raise InputError(f"order must hold each of 0 to {labels[-1]} once, not {self.order!r}.")

        def fit(_: int, random: np.random.Generator) -> Links:
            order = random.permutation(labels) if self.order is None else self.order
            return self._fit_chain(X, Y, weights, order, random, bootstrap=self.bootstrap)

        self.chains_ = self._map_seeded(fit, self.n_chains)
        return mean_of_chains(self.chains_)
