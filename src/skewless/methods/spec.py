"""One method, and how it becomes a fitted classifier."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from joblib import parallel_config
from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import ParameterGrid
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils import get_tags

from skewless.classify.base import THRESHOLD_FOLDS, LabelClassifier
from skewless.classify.learners import Ensemble, seeded
from skewless.classify.linear_svm import BaselineSVM
from skewless.classify.per_label import PerLabelClassifier
from skewless.classify.wrappers import Resampled
from skewless.core.targets import Target
from skewless.core.threads import thread_count
from skewless.core.types import Matrix, Table
from skewless.metrics.prediction import LOSSES, measure, predict_labels
from skewless.sampling.base import MaskSampler
from skewless.sampling.table import TableSampler
from skewless.splitting.folds import inner_folds

#: "linear" is the built-in SVM. "cart" has the tree limits of R's rpart, as in the EDAS paper.
CLASSIFIERS: dict[str, Callable[[], BaseEstimator]] = {
    "linear": BaselineSVM,
    "logistic": lambda: LogisticRegression(max_iter=1000),
    "cart": lambda: DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7),
    "forest": RandomForestClassifier,
}

#: Arguments that a run fills in, and so are no settings of a named method.
_SUPPLIED = {"estimator", "neighbors", "categorical_features", "order", "random_state", "n_jobs"}


@dataclass(frozen=True)
class Setup:
    """What all the methods of a run share. A classifier or threshold of None leaves their own."""

    classifier: str | None = None
    threshold: str | None = None
    metric: str = "macro_f1"
    algorithm: str = "exact"
    n_jobs: int | None = None


@dataclass(frozen=True)
class Method:
    """A treatment of skew.

    Attributes
    ----------
    estimator : sampler, classifier or None
        A sampler, or nothing, is followed by one base learner per label.
    settings, grid : dicts
        The user's fixed settings, and the values to choose among on the training rows.
    foreign : bool
        Whether the estimator is the user's, and so is run as it was given.
    text : str
        The name and settings as they were typed, whatever results call the method.
    """

    about: str
    estimator: BaseEstimator | None = None
    balanced: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, list[Any]] = field(default_factory=dict)
    foreign: bool = False
    text: str = ""

    @property
    def _params(self) -> dict[str, Any]:
        return {} if self.estimator is None else self.estimator.get_params(deep=False)

    @property
    def samples(self) -> bool:
        """Whether its estimator is a sampler."""
        return hasattr(self.estimator, "fit_resample") and not hasattr(self.estimator, "predict")

    @property
    def whole(self) -> bool:
        """Whether its estimator is a classifier of all the labels."""
        return self.estimator is not None and not self.samples

    @property
    def searches(self) -> bool:
        """Whether it looks for neighbours."""
        return not self.foreign and "algorithm" in self._params

    @property
    def shares_search(self) -> bool:
        """Whether it can use natural neighbours that were found for another method."""
        free = "algorithm" not in {*self.settings, *self.grid}
        return self.searches and "neighbors" in self._params and free

    def defaults(self) -> dict[str, Any]:
        """Return the settings that it takes, with their usual values."""
        own = {name: value for name, value in self._params.items() if name not in _SUPPLIED}
        if isinstance(self.estimator, TableSampler):
            own["per_label"] = False
        return own if self.whole else own | {"C": 1.0, "threshold": None}

    def learner(self, classifier: str | None) -> str:
        """Name its base learner, or return "own" if it has none that can be chosen."""
        if not self.whole:
            return classifier or "linear"
        if self.foreign or "estimator" not in self._params:
            return "own"
        return classifier or ("tree" if isinstance(self.estimator, Ensemble) else "linear")

    def new_estimator(
        self, setup: Setup, seed: int, neighbors: BaseEstimator | None = None
    ) -> BaseEstimator:
        """Make a copy of its estimator, with the user's settings and the run's."""
        estimator = seeded(self.estimator, seed)
        if self.foreign:
            return estimator
        # Inside another pool this is 1. joblib would take None for 1 everywhere.
        given = {"algorithm": setup.algorithm, "n_jobs": thread_count(setup.n_jobs)}
        given |= {"neighbors": neighbors} if self.shares_search else {}
        given |= {"threshold": setup.threshold} if setup.threshold else {}
        if setup.classifier and self.learner(None) != setup.classifier:
            given["estimator"] = CLASSIFIERS[setup.classifier]()
        given |= self.settings
        return estimator.set_params(**{name: given[name] for name in given if name in self._params})

    def new_classifier(
        self, setup: Setup, seed: int, neighbors: BaseEstimator | None = None
    ) -> BaseEstimator:
        """Make the whole method, unfitted."""
        made = None if self.estimator is None else self.new_estimator(setup, seed, neighbors)
        if self.whole:
            return made
        learner = CLASSIFIERS[setup.classifier or "linear"]()
        if "C" in self.settings:
            learner.set_params(C=self.settings["C"])
        one_table = isinstance(made, TableSampler) and not self.settings.get("per_label")
        sampler = None if one_table else made
        n_jobs = thread_count(setup.n_jobs)
        if isinstance(learner, BaselineSVM) and isinstance(sampler, MaskSampler | None):
            model = learner.set_params(sampler=sampler, balanced=self.balanced, n_jobs=n_jobs)
        else:
            if isinstance(learner, BaselineSVM):
                learner.set_params(n_jobs=1)
            elif self.balanced:
                learner.set_params(class_weight="balanced")
            model = PerLabelClassifier(learner, sampler=sampler, n_jobs=n_jobs)
        if one_table:
            model = Resampled(model.set_params(random_state=seed), made)
        threshold = self.settings.get("threshold", setup.threshold)
        return model.set_params(threshold=threshold, random_state=seed)

    def fit(
        self,
        X: Matrix,
        target: Target,
        groups: Table,
        setup: Setup,
        seed: int,
        neighbors: BaseEstimator | None = None,
    ) -> BaseEstimator:
        """Fit the whole method. A classifier that cannot take these labels is fitted per label."""
        model = self.new_classifier(setup, seed, neighbors)
        y = target.unchecked()
        if not isinstance(model, LabelClassifier):
            several = target.classes is None
            if not np.isnan(y).any() and not (several and y.shape[1] == 1):
                tags = get_tags(model).classifier_tags
                if not several or (tags and tags.multi_label):
                    return model.fit(X, y.astype(int))
            model = PerLabelClassifier(model, threshold=setup.threshold, random_state=seed)
        with parallel_config(backend="threading"):  # trees and our kernels release the GIL
            return model.fit(X, y, groups=groups)

    def tuned(self, X: Matrix, target: Target, groups: Table, setup: Setup, seed: int) -> Self:
        """Return the method at the point of its grid that scores best on inner folds."""
        if not self.grid:
            return self
        folds = inner_folds(target.matrix, THRESHOLD_FOLDS, groups, seed)
        sign = -1 if setup.metric in LOSSES else 1
        truth = target.per_class()

        def merit(method: Self) -> float:
            found = []
            for train, test in folds:
                inner = None if groups is None else groups[train]
                model = method.fit(X[train], target.take(train), inner, setup, seed)
                answers = predict_labels(model, X[test], target)
                found.append(measure(truth[test], *answers, [""] * truth.shape[1])[setup.metric])
            return sign * float(np.nansum(found))

        points = ParameterGrid(dict(self.grid))
        return max(
            (replace(self, settings={**self.settings, **p}, grid={}) for p in points), key=merit
        )
