"""Contributions passed back through a predictor, from its last step to its first.

Each step has multipliers, which act as a gradient does in the chain rule, but between a row and a
background row: times the differences of its inputs, they add up to the difference of its outputs.
For sums of linear models and trees that gives exact Shapley values. Past a nonlinear step, such as
a kernel, it approximates them, and they still add up. See Chen, Lundberg and Lee, "Explaining a
Series of Models by Propagating Shapley Values".
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import ClassVar, NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from skewless.core.arrays.checks import best_layout, to_dense
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor
from skewless.predictors.blend import Blend, CoOccurrence, logistic
from skewless.predictors.compositions import Mean, Sequential, compose
from skewless.predictors.contributions.tree_shap import tree_shap
from skewless.predictors.derived import Pairs, Subset
from skewless.predictors.kernel import Centres, Kernel
from skewless.predictors.linear import Constant, Linear, Scaler
from skewless.predictors.links import Link, ResidualLogOdds, VoteLogOdds
from skewless.predictors.trees import Trees

#: The log odds of a label that is always positive. One that is never positive has minus this.
CERTAIN = 30.0


def on_additive_scale(predictor: Predictor) -> tuple[Predictor, str]:
    """Return the predictor without its final link function, and the name of its scale.

    Contributions add up on that scale. It is "log odds" if the score comes from a sigmoid, "raw
    score" if the classes' scores are normalised to add up to 1, and otherwise the "score" itself.
    """
    if isinstance(predictor, Sequential):
        last = predictor.members[-1]
        if isinstance(last, Linear) and _picks_probabilities(last):
            inner, scale = on_additive_scale(compose(*predictor.members[:-1]))
            if scale == "log odds" or (scale == "raw score" and to_dense(last.coef).min() >= 0):
                return compose(inner, _picks_log_odds(last)), scale
        if isinstance(last, Link) and last.function in ("sigmoid", "softmax", "sum_to_one"):
            inner = compose(*predictor.members[:-1])
            if last.function == "sum_to_one":
                inner, _ = on_additive_scale(inner)
            return inner, "log odds" if last.function == "sigmoid" else "raw score"
        if isinstance(last, Blend | Mean):
            inner, scale = on_additive_scale(last)
            return compose(*predictor.members[:-1], inner), scale
    if isinstance(predictor, Blend):
        return BlendLogOdds(predictor), "log odds"
    if isinstance(predictor, Mean):
        return _stacked_log_odds(predictor)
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


def _stacked_log_odds(mean: Mean) -> tuple[Predictor, str]:
    """Return the members' log odds, if each output has one member and all are on that scale."""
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


class Inputs(NamedTuple):
    """What one step is given for the rows and for the background, as dense arrays.

    `groups` numbers the features that count as one.
    """

    rows: Array
    background: Array
    groups: Array

    @classmethod
    def ungrouped(cls, rows: Array, background: Array) -> "Inputs":
        """Return inputs in which each feature counts for itself."""
        return cls(rows, background, np.arange(rows.shape[1]))

    def mapped(self, function: Callable[[Array], Matrix]) -> "Inputs":
        """Return the outputs of a function."""
        return self.ungrouped(to_dense(function(self.rows)), to_dense(function(self.background)))

    def differences(self) -> Array:
        """Return each row minus each background row, as rows × background × features."""
        return self.rows[:, None] - self.background

    def sums(self) -> Array:
        """Return each row plus each background row."""
        return self.rows[:, None] + self.background


def can_propagate(predictor: Predictor) -> bool:
    """Whether every step has multipliers."""
    if isinstance(predictor, BlendLogOdds):
        return all(map(can_propagate, predictor.blend.members))
    if isinstance(predictor, Sequential | Mean | Blend):
        return all(map(can_propagate, predictor.members))
    has_rule = isinstance(predictor, Constant | Linear | Scaler | Trees | Kernel | Subset | Pairs)
    return has_rule or _is_elementwise(predictor)


def is_exact(predictor: Predictor) -> bool:
    """Whether propagation gives Shapley values: for weighted sums of linear models and trees."""
    if isinstance(predictor, Mean):
        return all(map(is_exact, predictor.members))
    if isinstance(predictor, Sequential):
        steps = [step for step in predictor.members if not _is_rescaling(step)]
        return all(map(is_exact, steps[:1])) and all(map(_is_linear, steps[1:]))
    return isinstance(predictor, Trees) or _is_linear(predictor)


def _is_rescaling(predictor: Predictor) -> bool:
    return isinstance(predictor, Scaler) and not predictor.unit_length


def _is_linear(predictor: Predictor) -> bool:
    if isinstance(predictor, Sequential | Mean):
        return all(map(_is_linear, predictor.members))
    return isinstance(predictor, Constant | Linear) or _is_rescaling(predictor)


def _is_elementwise(predictor: Predictor) -> bool:
    is_sigmoid = isinstance(predictor, Link) and predictor.function == "sigmoid"
    return is_sigmoid or isinstance(predictor, VoteLogOdds | ResidualLogOdds)


def multipliers(predictor: Predictor, inputs: Inputs, weights: Array) -> Array:
    """Return rows × background × features multipliers for a weighted sum of the outputs.

    `weights` is rows × background × outputs.
    """
    match predictor:
        case Constant():
            return np.zeros((*weights.shape[:2], len(inputs.groups)))
        case Linear():
            return _times(weights, predictor.coef)
        case Scaler():
            return _of_scaler(predictor, inputs, weights)
        case Trees():
            values = tree_shap(predictor, inputs.rows, inputs.background, weights, inputs.groups)
            return _ratio(values, inputs.differences())
        case Kernel():
            return _of_kernel(predictor, inputs, weights)
        case Subset():
            of_features = np.zeros((*weights.shape[:2], len(inputs.groups)))
            of_features[:, :, predictor.features] = weights
            return of_features
        case Pairs():
            return _of_pairs(predictor, inputs, weights)
        case Sequential():
            return _of_steps(predictor, inputs, weights)
        case Mean():
            return _of_mean(predictor, inputs, weights)
        case BlendLogOdds():
            return _of_blend(predictor, inputs, weights)
        case Blend():
            return multipliers(compose(BlendLogOdds(predictor), Link("sigmoid")), inputs, weights)
    return weights * _slopes(predictor.scores, inputs)


def _times(weights: Array, matrix: Matrix) -> Array:
    product = weights.reshape(-1, weights.shape[2]) @ matrix
    return product.reshape(*weights.shape[:2], -1)


def _ratio(numerators: Array, denominators: Array) -> Array:
    ratios = np.zeros(numerators.shape)
    return np.divide(numerators, denominators, out=ratios, where=denominators != 0)


def _slopes(function: Callable[[Array], Array], inputs: Inputs) -> Array:
    """Return the multipliers of an elementwise function."""
    differences = inputs.differences()
    differences[np.abs(differences) < 1e-12] = 0  # their slopes would be all rounding error
    return _ratio(inputs.mapped(function).differences(), differences)


def _of_scaler(scaler: Scaler, inputs: Inputs, weights: Array) -> Array:
    if not scaler.unit_length:
        return weights * scaler.scale / (1 if scaler.divisor is None else scaler.divisor)
    # A row z becomes z × s, where s = 1 / |z|. Each factor moves it by the other's mean.
    scaled = inputs.mapped(Scaler(scaler.shift, scaler.scale).scores)
    squares = scaled.mapped(lambda rows: np.square(rows).sum(axis=1, keepdims=True))
    sums = scaled.sums()
    of_factor = (weights * sums).sum(axis=2, keepdims=True) / 2
    of_squares = of_factor * _slopes(_inverse_length, squares)
    mean_factor = squares.mapped(_inverse_length).sums() / 2
    return (weights * mean_factor + of_squares * sums) * scaler.scale


def _inverse_length(squares: Array) -> Array:
    lengths = np.sqrt(squares)
    return 1 / np.where(lengths < 10 * np.finfo(float).eps, 1, lengths)


def _of_kernel(kernel: Kernel, inputs: Inputs, weights: Array) -> Array:
    """A squared distance to the centre c changes by the sum of (x − b) × (x + b − 2c)."""
    centres = Centres(kernel.centres, kernel.bandwidth)

    def squared_distances(rows: Array) -> Array:
        X = sparse.csr_matrix(rows) if sparse.issparse(kernel.centres) else rows
        return np.vstack([block for _, block in centres.squared_distances(X)])

    def similarities(squares: Array) -> Array:
        return np.exp(-np.sqrt(squares) if kernel.shape == "exponential" else -squares)

    of_squares = _times(weights, kernel.coef.T)
    of_squares *= _slopes(similarities, inputs.mapped(squared_distances))
    total = of_squares.sum(axis=2, keepdims=True)
    return (total * inputs.sums() - 2 * _times(of_squares, kernel.centres)) / kernel.bandwidth


def _of_pairs(pairs: Pairs, inputs: Inputs, weights: Array) -> Array:
    """Each feature of a pair gets its Shapley value: the mean of its effects, first and last."""
    n_features = len(inputs.groups)
    a = inputs.rows[:, None, pairs.first]
    b = inputs.rows[:, None, pairs.second]
    background_a = inputs.background[:, pairs.first]
    background_b = inputs.background[:, pairs.second]
    whole = pairs.combine(a, b) - pairs.combine(background_a, background_b)
    a_less_b = pairs.combine(a, background_b) - pairs.combine(background_a, b)
    of_pairs = weights[:, :, n_features:] / 2
    of_first = of_pairs * _ratio(whole + a_less_b, a - background_a)
    of_second = of_pairs * _ratio(whole - a_less_b, b - background_b)
    features = sparse.eye(n_features, format="csr")
    through_pairs = _times(of_first, features[pairs.first]) + _times(
        of_second, features[pairs.second]
    )
    return weights[:, :, :n_features] + through_pairs


def _of_steps(steps: Sequential, inputs: Inputs, weights: Array) -> Array:
    given = [inputs]
    for step in steps.members[:-1]:
        outputs = given[-1].mapped(partial(_scores, step))
        given.append(outputs._replace(groups=_groups_after(step, given[-1].groups, outputs.groups)))
    for step, own_inputs in zip(reversed(steps.members), reversed(given), strict=True):
        weights = multipliers(step, own_inputs, weights)
    return weights


def _groups_after(step: Predictor, groups: Array, ungrouped: Array) -> Array:
    """Keep the groups of the features that a step passes on."""
    match step:
        case Scaler():
            return groups
        case Subset():
            return groups[step.features]
        case Pairs():
            return np.append(groups, groups.max() + 1 + np.arange(len(step.first)))
    return ungrouped


def _scores(step: Predictor, rows: Array) -> Matrix:
    return step.scores(best_layout(rows) if isinstance(step, Kernel | Linear) else rows)


def _of_mean(mean: Mean, inputs: Inputs, weights: Array) -> Array:
    """Sum the members' multipliers, skipping the rows on which a member has no weight."""
    n_features = len(inputs.groups)
    total = np.zeros((*weights.shape[:2], n_features))
    start = 0
    for member in mean.members:
        outputs = mean.outputs[start : start + member.count_outputs(n_features)]
        start += len(outputs)
        own_weights = weights[:, :, outputs] / mean.divisors[outputs]
        rows = np.flatnonzero(own_weights.any(axis=(1, 2)))
        if len(rows):
            own_inputs = inputs._replace(rows=inputs.rows[rows])
            total[rows] += multipliers(member, own_inputs, own_weights[rows])
    return total


def _of_blend(log_odds: BlendLogOdds, inputs: Inputs, weights: Array) -> Array:
    blend = log_odds.blend
    second = log_odds.weights

    def first_log_odds(rows: Array) -> Array:
        scores = log_odds.member_scores(rows)
        return sum((one * blend.first[:, at] for at, one in enumerate(scores)), blend.first[:, -1])

    first = inputs.mapped(first_log_odds)
    of_first = _of_co_occurrence(blend.co_occurrence, first.mapped(expit), weights * second[:, -2])
    of_first *= _slopes(expit, first)
    total = np.zeros((*weights.shape[:2], len(inputs.groups)))
    for at, member in enumerate(blend.members):
        own_weights = weights * second[:, at] + of_first * blend.first[:, at]
        total += multipliers(member, inputs, own_weights)
    return total


def _of_co_occurrence(step: CoOccurrence, inputs: Inputs, weights: Array) -> Array:
    """The step is the log of a ratio, and both its terms are linear in the probabilities."""
    is_varied = step.rates % 1 > 0

    def others(probabilities: Array) -> Array:
        varied = probabilities * is_varied
        return varied.sum(axis=1, keepdims=True) - varied

    def numerator(probabilities: Array) -> Array:
        implied = (probabilities * is_varied) @ step.conditional
        smoothing = (step.shrinkage * others(probabilities) + step.prior) * step.rates
        return implied + smoothing + step.floor

    denominators = inputs.mapped(lambda probabilities: others(probabilities) + step.prior)
    of_numerator = weights * _slopes(np.log, inputs.mapped(numerator))
    of_others = of_numerator * step.shrinkage * step.rates - weights * _slopes(np.log, denominators)
    through_others = of_others.sum(axis=2, keepdims=True) - of_others
    return (_times(of_numerator, step.conditional.T) + through_others) * is_varied
