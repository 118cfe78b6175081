"""The table of named methods, and the classifiers that they can be given."""

from collections.abc import Callable
from dataclasses import dataclass

from sklearn.base import BaseEstimator
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from skewless.classify.base import LabelClassifier
from skewless.classify.linear_svm import BaselineSVM
from skewless.classify.per_label import PerLabelClassifier
from skewless.core import limits
from skewless.core.threads import thread_count
from skewless.core.words import suggestion
from skewless.sampling.base import MaskSampler
from skewless.sampling.nanuml import NaNUML
from skewless.sampling.random_under import RandomUndersampler


@dataclass(frozen=True)
class Method:
    """One treatment of skew: a sampler, class weights, or neither."""

    sampler: Callable[[], MaskSampler] | None = None
    balanced: bool = False

    @property
    def searches(self) -> bool:
        """Whether it needs natural neighbours."""
        return self.sampler is not None and "neighbors" in self.sampler().get_params()

    def new_sampler(
        self, seed: int, n_jobs: int | None, neighbors: BaseEstimator | None = None
    ) -> MaskSampler | None:
        """Make the method's sampler, if it has one."""
        if self.sampler is None:
            return None
        sampler = self.sampler().set_params(random_state=seed)
        return sampler.set_params(neighbors=neighbors, n_jobs=n_jobs) if self.searches else sampler

    def new_classifier(
        self,
        classifier: str,
        seed: int,
        n_jobs: int | None,
        neighbors: BaseEstimator | None = None,
        threshold: str | None = None,
    ) -> LabelClassifier:
        """Make the whole method, on one of `CLASSIFIERS`."""
        sampler = self.new_sampler(seed, n_jobs, neighbors)
        if (learner := CLASSIFIERS[classifier]) is None:
            model: LabelClassifier = BaselineSVM(balanced=self.balanced, n_jobs=n_jobs)
        else:
            weighted = learner().set_params(class_weight="balanced" if self.balanced else None)
            model = PerLabelClassifier(weighted, n_jobs=thread_count(n_jobs))
        return model.set_params(sampler=sampler, threshold=threshold, random_state=seed)


METHODS = {
    "plain": Method(),
    "class-weight": Method(balanced=True),
    "random-under": Method(RandomUndersampler),
    "nanuml-50": Method(lambda: NaNUML(alpha=0.5)),
    "nanuml-100": Method(lambda: NaNUML(alpha=1.0)),
}

#: "linear" is the built-in SVM. "cart" has the tree limits of R's rpart, as in the EDAS paper.
CLASSIFIERS: dict[str, Callable[[], BaseEstimator] | None] = {
    "linear": None,
    "cart": lambda: DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7),
    "forest": RandomForestClassifier,
}


def find_method(name: str, n_rows: int) -> Method:
    """Look a method up, and refuse it if it cannot take so many rows."""
    if name not in METHODS:
        raise ValueError(f"There is no method {name!r}; {suggestion(str(name), METHODS)}")
    if METHODS[name].searches:
        advice = "use fewer rows, or a method without neighbours such as class-weight"
        limits.check_limit(n_rows, limits.SEARCHED_ROWS, f"rows for {name}", advice)
    return METHODS[name]
