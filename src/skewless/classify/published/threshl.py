"""A threshold per label, tuned for F1 (THRESHL)."""

from sklearn.base import BaseEstimator

from skewless.classify.base import LabelClassifier
from skewless.classify.per_label import PerLabelClassifier
from skewless.classify.svm.classifier import BaselineSVM
from skewless.classify.wrappers import Wrapper
from skewless.core.types import Seed
from skewless.thresholds.policy import Threshold


class THRESHL(Wrapper):
    """Fit a model per label, and cut its scores where held-out F1 is best.

    This is an approximation: it tries every cut between pooled out-of-fold scores, and whether
    the paper searches the same cuts could not be confirmed.

    Parameters
    ----------
    estimator : classifier, default=None
        None is a linear SVM with C = 1.
    threshold, tune_on, random_state, n_jobs
        As in `COCOA`.

    Attributes
    ----------
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Pillai, Fumera and Roli, "Threshold Optimisation for Multi-Label Classifiers".

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = THRESHL(random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    _f1_rule = "best"

    def __init__(
        self,
        estimator: BaseEstimator | None = None,
        *,
        threshold: Threshold = "f1",
        tune_on: str = "folds",
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.threshold = threshold
        self.tune_on = tune_on
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _new_model(self) -> LabelClassifier:
        if self.estimator is None:
            return BaselineSVM(n_jobs=self.n_jobs)
        return PerLabelClassifier(
            self.estimator, random_state=self.random_state, n_jobs=self.n_jobs
        )
