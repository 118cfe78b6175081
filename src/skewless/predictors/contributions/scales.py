"""The scale on which contributions add up: the score before it is squeezed into a probability."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from scipy import sparse

from skewless.core.checks import best_layout, to_dense
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor
from skewless.predictors.blend import Blend, logistic
from skewless.predictors.compositions import Mean, Steps, in_turn
from skewless.predictors.linear import Constant, Linear
from skewless.predictors.links import Link

#: The log odds that stand for a label which is always there, and negated for one that never is.
CERTAIN = 30.0


def on_additive_scale(predictor: Predictor) -> tuple[Predictor, str]:
    """Return what is to be explained, and the name of its scale.

    That is "log odds" if the score is a logistic function of something, "raw score" if the scores
    of classes are normalised to add up to 1, and otherwise the "score" itself.
    """
    if isinstance(predictor, Steps):
        last = predictor.members[-1]
        if isinstance(last, Linear) and _picks_probabilities(last):
            inner, scale = on_additive_scale(in_turn(*predictor.members[:-1]))
            if scale == "log odds" or (scale == "raw score" and to_dense(last.coef).min() >= 0):
                return in_turn(inner, _picks_log_odds(last)), scale
        if isinstance(last, Link) and last.function in ("sigmoid", "softmax", "sum_to_one"):
            inner = in_turn(*predictor.members[:-1])
            if last.function == "sum_to_one":
                inner, _ = on_additive_scale(inner)
            return inner, "log odds" if last.function == "sigmoid" else "raw score"
        if isinstance(last, Blend | Mean):
            inner, scale = on_additive_scale(last)
            return in_turn(*predictor.members[:-1], inner), scale
    if isinstance(predictor, Blend):
        return BlendLogOdds(predictor), "log odds"
    if isinstance(predictor, Mean):
        return _side_by_side_log_odds(predictor)
    return predictor, "score"


def _picks_probabilities(linear: Linear) -> bool:
    """Whether each output is an input p, or 1 − p, or the constant 0 or 1."""
    coef = sparse.csr_matrix(linear.coef)
    if (np.diff(coef.indptr) > 1).any():
        return False
    weights = np.asarray(coef.sum(axis=1)).ravel()
    return set(zip(weights, linear.intercept, strict=True)) <= {(1, 0), (-1, 1), (0, 0), (0, 1)}


def _picks_log_odds(linear: Linear) -> Linear:
    is_constant = np.asarray(linear.coef.sum(axis=1)).ravel() == 0
    return Linear(linear.coef, is_constant * _certain(linear.intercept))


def _certain(probabilities: Array) -> Array:
    return np.where(probabilities > 0, CERTAIN, -CERTAIN)


def _side_by_side_log_odds(mean: Mean) -> tuple[Predictor, str]:
    """Return the members' log odds, if each output has one member and all of them have such."""
    if (mean.divisors != 1).any() or len(set(mean.outputs)) < len(mean.outputs):
        return mean, "score"
    members: list[Predictor] = []
    scales = set()
    for member in mean.members:
        if isinstance(member, Constant) and np.isin(member.values, (0, 1)).all():
            members.append(Constant(_certain(member.values)))
        else:
            inner, scale = on_additive_scale(member)
            members.append(inner)
            scales.add(scale)
    if scales != {"log odds"}:
        return mean, "score"
    return replace(mean, members=members), "log odds"


@dataclass(frozen=True, eq=False)
class BlendLogOdds(Predictor):
    """The log odds of a blend's probabilities, which stay distinct where those round to 1."""

    kind: ClassVar = "blend_log_odds"
    blend: Blend

    @property
    def weights(self) -> Array:
        """The blend's `second` weights, in which a constant label has only an intercept."""
        rates = self.blend.co_occurrence.rates
        is_constant = rates % 1 == 0
        weights = np.where(is_constant[:, None], 0.0, self.blend.second)
        weights[is_constant, -1] = _certain(rates[is_constant])
        return weights

    def member_scores(self, X: Matrix) -> list[Array]:
        """Return the log odds of each member."""
        X = best_layout(X)
        return [member.scores(X) for member in self.blend.members]

    def scores(self, X: Matrix) -> Array:
        inputs = self.member_scores(X)
        inputs.append(self.blend.co_occurrence.scores(logistic(inputs, self.blend.first)))
        weights = self.weights
        return sum((one * weights[:, at] for at, one in enumerate(inputs)), weights[:, -1])

    def count_outputs(self, n_features: int) -> int:
        return self.blend.count_outputs(n_features)
