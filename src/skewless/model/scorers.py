"""What turns a model's features into scores, and rebuilding it from a file's values."""

from dataclasses import dataclass
from typing import Any, ClassVar, get_args

from skewless.classify.blend.scaling import View
from skewless.classify.blend.stacking import Blend, Member
from skewless.classify.linear_svm import margins
from skewless.core.types import Array, Matrix
from skewless.model import archive


@dataclass(frozen=True)
class LinearScorer:
    """One line of weights and one intercept per label."""

    kind: ClassVar = "linear"
    coef: Array
    intercept: Array

    def scores(self, X: Matrix, n_jobs: int | None = None) -> Array:
        """Return the rows × labels margins."""
        return margins(X, self.coef, self.intercept)

    def fits(self, width: int, n_outputs: int) -> bool:
        """Whether it takes and gives so many columns."""
        return (self.coef.shape, self.intercept.shape) == ((n_outputs, width), (n_outputs,))


Scorer = LinearScorer | Blend


def build_scorer(values: dict[str, Any]) -> Scorer:
    """Make a scorer from saved values."""
    for member in values.get("members", ()):
        if "view" in member:
            member["view"] = archive.build(View, member["view"])
    if "members" in values:
        values["members"] = [archive.build_one_of(get_args(Member), m) for m in values["members"]]
    return archive.build_one_of(get_args(Scorer), values)
