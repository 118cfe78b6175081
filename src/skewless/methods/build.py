"""Building a method's unfitted classifier or sampler."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from skewless.classify.auto.classifier import AutoClassifier
from skewless.classify.base import LabelClassifier
from skewless.classify.boosting.classifier import BoostingClassifier
from skewless.classify.learners import is_thread_safe, seeded
from skewless.classify.per_label import PerLabelClassifier
from skewless.classify.svm.classifier import BaselineSVM
from skewless.classify.wrappers import NativeClassifier, Resampled, takes_target
from skewless.core import limits
from skewless.core.arrays.layout import FeatureLayout
from skewless.core.arrays.targets import Target
from skewless.core.errors import InputError
from skewless.methods.search import settle_algorithm
from skewless.methods.spec import MethodSpec
from skewless.sampling.base import MaskSampler
from skewless.sampling.table import TableSampler

#: "linear" is the built-in SVM. "cart" has the tree limits of R's rpart, as in the EDAS paper.
CLASSIFIERS: dict[str, Callable[[], BaseEstimator]] = {
    "linear": BaselineSVM,
    "logistic": lambda: LogisticRegression(max_iter=1000),
    "cart": lambda: DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7),
    "forest": RandomForestClassifier,
}


@dataclass(frozen=True)
class Resources:
    """What a run gives each method. `neighbors` is a frozen search of the same rows."""

    seed: int
    algorithm: str = "exact"
    n_jobs: int | None = None
    neighbors: BaseEstimator | None = None
    layout: FeatureLayout | None = None


def new_estimator(method: MethodSpec, resources: Resources) -> BaseEstimator:
    """Make a copy of the method's own estimator, with the user's settings and the run's."""
    estimator = seeded(method.estimator, resources.seed)
    if isinstance(estimator, AutoClassifier | BoostingClassifier):
        estimator.set_params(layout=resources.layout)
    if isinstance(estimator, AutoClassifier):
        estimator.set_params(max_rows="all")  # a `Pipeline` draws any sample
    if method.is_users:
        return estimator
    given: dict[str, Any] = {"algorithm": resources.algorithm, "n_jobs": resources.n_jobs}
    if method.shares_neighbors:
        given["neighbors"] = resources.neighbors
    if method.is_classifier and method.learner != replace(method, classifier=None).learner:
        given["estimator"] = _new_learner(method)
        given["n_jobs"] = resources.n_jobs if is_thread_safe(given["estimator"]) else 1
    given |= method.settings
    return estimator.set_params(**{key: given[key] for key in given if key in method.parameters})


def new_classifier(method: MethodSpec, target: Target, resources: Resources) -> LabelClassifier:
    """Make the whole method for these labels. It tunes no thresholds: a `Pipeline` does that."""
    own = None if method.estimator is None else new_estimator(method, resources)
    seed = resources.seed
    if isinstance(own, LabelClassifier):
        return own.set_params(threshold=None)
    if method.is_classifier and takes_target(own, target):
        return NativeClassifier(own, random_state=seed)
    if method.is_classifier:
        n_jobs = resources.n_jobs if is_thread_safe(own) else 1
        return PerLabelClassifier(own, random_state=seed, n_jobs=n_jobs)
    if isinstance(own, TableSampler) and not method.settings.get("per_label"):
        return Resampled(_per_label(method, None, resources), own, random_state=seed)
    return _per_label(method, own, resources)


def _per_label(
    method: MethodSpec, sampler: BaseEstimator | None, resources: Resources
) -> LabelClassifier:
    """Make a base learner for each label, after a sampler that may keep different rows for each."""
    learner = _new_learner(method)
    if "C" in method.settings:
        _set(learner, "C", method.settings["C"])
    if isinstance(learner, BaselineSVM) and isinstance(sampler, MaskSampler | None):
        model = learner.set_params(sampler=sampler, balanced=method.balanced)  # labels share work
        return model.set_params(random_state=resources.seed, n_jobs=resources.n_jobs)
    if method.balanced:
        _set(learner, "class_weight", "balanced")
    n_jobs = resources.n_jobs if is_thread_safe(learner, sampler) else 1
    return PerLabelClassifier(learner, sampler=sampler, random_state=resources.seed, n_jobs=n_jobs)


def _new_learner(method: MethodSpec) -> BaseEstimator:
    classifier = "linear" if method.classifier is None else method.classifier
    return CLASSIFIERS[classifier]() if isinstance(classifier, str) else clone(classifier)


def _set(learner: BaseEstimator, setting: str, value: object) -> None:
    """Set an argument of a classifier, or of the one at the end of a pipeline."""
    last = learner.steps[-1][1] if hasattr(learner, "steps") else learner
    if setting not in last.get_params(deep=False):
        raise InputError(f"{type(last).__name__} has no {setting}; choose another `classifier`.")
    last.set_params(**{setting: value})


def choose_algorithm(
    algorithm: str, n_rows: int, methods: Mapping[str, MethodSpec]
) -> tuple[str, list[str]]:
    """Settle the algorithm for some methods, and refuse an exact search of too many rows."""
    searchers = {name: method for name, method in methods.items() if method.uses_neighbors}
    algorithm, notes = settle_algorithm(algorithm, n_rows if searchers else 0)
    for name, method in searchers.items():
        if method.settings.get("algorithm", algorithm) == "exact":
            advice = 'use `algorithm="approximate"`, or a method without neighbours such as auto'
            limits.check_limit(n_rows, limits.SEARCHED_ROWS, f"rows for {name}", advice)
    return algorithm, notes
