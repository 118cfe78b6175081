"""ECC, from Read, Pfahringer, Holmes and Frank, "Classifier Chains for Multi-Label
Classification"."""

from collections.abc import Sequence

import numpy as np
from sklearn.base import BaseEstimator

from skewless.classify.chains import Chain, Chains
from skewless.core.checks import check_count
from skewless.core.errors import InputError
from skewless.core.targets import Target
from skewless.core.types import Array, Matrix, Seed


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
    """

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        n_chains: int = 10,
        order: Sequence[int] | None = None,
        bootstrap: bool = True,
        threshold: str | None = None,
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

    def _fit_labels(self, X: Matrix, target: Target, weights: Array | None) -> None:
        check_count("n_chains", self.n_chains)
        Y = target.matrix
        labels = list(range(len(target.names)))
        if self.order is not None and sorted(np.ravel(self.order)) != labels:
            raise InputError(f"order must hold each of 0 to {labels[-1]} once, not {self.order!r}.")

        def fit(_: int, random: np.random.Generator) -> Chain:
            order = random.permutation(labels) if self.order is None else self.order
            return self._fit_chain(X, Y, weights, order, random, bootstrap=self.bootstrap)

        self.chains_ = self._map_seeded(fit, self.n_chains)
