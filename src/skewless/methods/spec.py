"""A method's name and settings, parsed once."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import ParameterGrid

from skewless.classify.auto.classifier import AutoClassifier
from skewless.classify.base import LabelClassifier, Unweighted
from skewless.classify.boosting.classifier import BoostingClassifier
from skewless.classify.learners import Ensemble, takes_weights
from skewless.core.arrays.weights import scaled_to_rare_rows, scaled_within_classes
from skewless.core.types import Array
from skewless.sampling.base import MaskSampler
from skewless.sampling.table import TableSampler
from skewless.thresholds.policy import Threshold

#: Arguments that a run fills in, and so are no settings of a named method.
_SUPPLIED = {
    "estimator",
    "neighbors",
    "layout",
    "max_rows",
    "categorical_features",
    "order",
    "random_state",
    "n_jobs",
}


@dataclass(frozen=True, eq=False)
class MethodSpec:
    """A way to treat skewed labels.

    Attributes
    ----------
    about : str
    estimator : sampler, classifier or None
        A sampler, or nothing, is followed by one base learner per label.
    balanced : bool
        Whether that learner weighs both classes equally.
    text : str
        The name and settings as they were typed, or the class of the user's estimator.
    settings, grid : dicts
        The user's fixed settings, and the values to choose among on the training rows.
    classifier : str, estimator or None
        The base learner. None is that of the method's paper.
    is_users : bool
        Whether `estimator` is the user's, and so is run as it was given.
    accepts_sample_weight : bool
        Whether it is given row weights as they are. A method that rebalances the classes gets them
        scaled within each class, since they could otherwise restore the imbalance.
    """

    about: str
    estimator: BaseEstimator | None = None
    balanced: bool = False
    text: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    grid: Mapping[str, list[Any]] = field(default_factory=dict)
    classifier: str | BaseEstimator | None = None
    is_users: bool = False
    accepts_sample_weight: bool = False

    @property
    def parameters(self) -> dict[str, Any]:
        """The arguments of its estimator."""
        return {} if self.estimator is None else self.estimator.get_params(deep=False)

    @property
    def is_sampler(self) -> bool:
        """Whether its estimator is a sampler."""
        return hasattr(self.estimator, "fit_resample") and not hasattr(self.estimator, "predict")

    @property
    def is_classifier(self) -> bool:
        """Whether its estimator is a classifier of all the labels."""
        return self.estimator is not None and not self.is_sampler

    @property
    def uses_neighbors(self) -> bool:
        """Whether it searches for neighbours."""
        return not self.is_users and "algorithm" in self.parameters

    @property
    def shares_neighbors(self) -> bool:
        """Whether it can use natural neighbours that were found for another method."""
        is_free = "algorithm" not in {*self.settings, *self.grid}
        return self.uses_neighbors and "neighbors" in self.parameters and is_free

    @property
    def takes_raw_columns(self) -> bool:
        """Whether it is a pipeline that picks the user's columns by name, to encode them itself."""
        first = getattr(self.estimator, "steps", [("", None)])[0][1]
        if not isinstance(first, ColumnTransformer):
            return False
        picks = [columns for *_, columns in first.transformers]
        names = [name for pick in picks for name in (pick if isinstance(pick, list) else [pick])]
        return any(isinstance(name, str) or callable(name) for name in names)

    @property
    def reads_word_forms(self) -> bool:
        """Whether a text's subwords and word pairs are encoded for it, as well as the words.

        They go to `auto`, and to a linear model that is trained on the table's own rows. To trees
        and to searches for neighbours they would bring much time and little gain.
        """
        if isinstance(self.estimator, AutoClassifier):
            return True
        keeps_rows = isinstance(self.estimator, MaskSampler | None) and not self.is_users
        return keeps_rows and self.learner in ("linear", "logistic")

    @property
    def is_calibrated(self) -> bool:
        """Whether its scores are probabilities, whose meaning stays the same with more rows."""
        return isinstance(self.estimator, AutoClassifier | BoostingClassifier)

    @property
    def users_estimators(self) -> list[BaseEstimator]:
        """The estimators in it that the user passed."""
        own = [self.estimator] if self.is_users else []
        is_given = self.learner != "own" and not isinstance(self.classifier, str | None)
        return [*own, self.classifier] if is_given else own

    @property
    def is_weighted(self) -> bool:
        """Whether it can be fitted with row weights."""
        if isinstance(self.estimator, Unweighted):
            return False
        # A sampler of the user's may not say where its rows came from.
        steps = [step for one in self.users_estimators for _, step in getattr(one, "steps", [])]
        if any(hasattr(step, "fit_resample") for step in steps):
            return False
        return all(map(takes_weights, self.users_estimators))

    @property
    def takes_whole_weights(self) -> bool:
        """Whether it is fitted with row weights, and does not rebalance the classes."""
        return self.is_weighted and (self.accepts_sample_weight or self.is_users)

    def fit_weights(self, weights: Array | None, Y: Array) -> Array | None:
        """Return the weights that it is fitted with. Their scale in the table does not matter."""
        if weights is None or not self.is_weighted:
            return None
        if self.takes_whole_weights:
            return scaled_to_rare_rows(weights, Y)
        return scaled_within_classes(weights, Y)

    @property
    def learner(self) -> str:
        """The name of its base learner, or "own" if it has none that can be chosen."""
        if self.is_classifier and (self.is_users or "estimator" not in self.parameters):
            return "own"
        if self.classifier is None:
            return "tree" if isinstance(self.estimator, Ensemble) else "linear"
        return _name_of(self.classifier)

    @property
    def own_threshold(self) -> Threshold:
        """The policy of its estimator, which applies when the user gives none."""
        return self.estimator.threshold if isinstance(self.estimator, LabelClassifier) else None

    def defaults(self) -> dict[str, Any]:
        """Return the settings that it takes, with their usual values."""
        own = {name: value for name, value in self.parameters.items() if name not in _SUPPLIED}
        if isinstance(self.estimator, TableSampler):
            own["per_label"] = False
        return own if self.is_classifier else own | {"C": 1.0, "threshold": None}

    def candidates(self) -> list[Self]:
        """Return the method at each point of its grid."""
        points = ParameterGrid(dict(self.grid))
        return [replace(self, settings={**self.settings, **point}, grid={}) for point in points]

    def arguments(self) -> dict[str, Any]:
        """Return the arguments of `train` that name it."""
        arguments = {"method": self.estimator if self.is_users else self.text}
        if self.classifier is not None and self.learner != "own":
            arguments["classifier"] = self.classifier
        return arguments


def _name_of(classifier: str | BaseEstimator) -> str:
    return classifier if isinstance(classifier, str) else type(classifier).__name__
