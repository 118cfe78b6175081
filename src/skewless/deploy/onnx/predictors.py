"""Each kind of predictor as nodes that repeat its formula, step for step and in float64."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import logit

from skewless.core.arrays.checks import squared_lengths
from skewless.core.errors import InputError
from skewless.core.types import Array, Matrix
from skewless.deploy.onnx.graph import Tensor, concatenate, where
from skewless.deploy.onnx.ragged import product
from skewless.deploy.onnx.trees import sum_of_leaves
from skewless.predictors.base import Predictor
from skewless.predictors.blend import Blend, CoOccurrence
from skewless.predictors.compositions import Chain, Mean, Sequential
from skewless.predictors.derived import LARGEST, Pairs, Subset
from skewless.predictors.kernel import Distances, Kernel
from skewless.predictors.linear import Constant, Linear, Scaler
from skewless.predictors.links import Link, ResidualLogOdds, VoteLogOdds
from skewless.predictors.neighbors import NeighborCounts
from skewless.predictors.oblique import ObliqueTree
from skewless.predictors.trees import Trees


def scores(predictor: Predictor, X: Tensor) -> Tensor:
    """Add a predictor to the graph of its features, or refuse it."""
    if what := REFUSED.get(type(predictor)):
        raise InputError(f"ONNX export does not cover {what}; train auto, boosting or plain.")
    return CONVERTERS[type(predictor)](predictor, X)


def _constant(constant: Constant, X: Tensor) -> Tensor:
    return X.graph.full(X.length(), 0.0).unsqueeze() + constant.values


def _linear(linear: Linear, X: Tensor) -> Tensor:
    return product(X, linear.coef.T) + linear.intercept


def _scaler(scaler: Scaler, X: Tensor) -> Tensor:
    X = (X - scaler.shift if scaler.shift.any() else X) * scaler.scale
    if scaler.divisor is not None:
        X = X / scaler.divisor
    if not scaler.unit_length:
        return X
    lengths = _squared_lengths(X).op("Sqrt")
    return X / where(lengths < 10 * np.finfo(float).eps, 1, lengths)


def _squared_lengths(X: Tensor) -> Tensor:
    return X.op("ReduceSumSquare", [1])


def _subset(subset: Subset, X: Tensor) -> Tensor:
    return X.take(subset.features, axis=1)


def _pairs(pairs: Pairs, X: Tensor) -> Tensor:
    a, b = (
        (X.take(features, axis=1) * pairs.span[features] + pairs.low[features]).clip(
            -LARGEST, LARGEST
        )
        for features in (pairs.first, pairs.second)
    )
    operations = X.graph.constant(pairs.operations)
    ratio = a / (abs(a) + abs(b) + 1e-300)
    combined = where(operations.equals(0), a - b, where(operations.equals(1), a * b, ratio))
    return concatenate([X, combined], axis=1)


def _trees(trees: Trees, X: Tensor) -> Tensor:
    sums = sum_of_leaves(trees, X)
    return sums / len(trees.roots) if trees.average else sums


def _squared_distances(X: Tensor, centres: Matrix) -> Tensor:
    of_centres = squared_lengths(centres.astype(float))
    products = product(X, centres.T)
    return (_squared_lengths(X) + of_centres - products - products).at_least(0)


def _kernel(kernel: Kernel, X: Tensor) -> Tensor:
    exponents = _squared_distances(X, kernel.centres) / kernel.bandwidth
    if kernel.shape == "exponential":
        exponents = exponents.op("Sqrt")
    return (-exponents).op("Exp") @ kernel.coef


def _distances(distances: Distances, X: Tensor) -> Tensor:
    return _squared_distances(X, distances.centres).op("Sqrt")


def _sigmoid(X: Tensor) -> Tensor:
    """ONNX Runtime's Sigmoid subtracts from 1, which loses the digits of a small probability."""
    return X.like(1) / ((-X).op("Exp") + 1)


def _sum_to_one(X: Tensor) -> Tensor:
    X = where(abs(X).row_sums() > 0, X, 1)
    return X / X.row_sums()


def mark_highest(X: Tensor) -> Tensor:
    """Mark the first of each row's highest values."""
    return X.op("ArgMax", dtype=int, axis=1).equals(X.graph.arange(X.length(1)))


LINKS: dict[str, Callable[[Tensor], Tensor]] = {
    "sigmoid": _sigmoid,
    "softmax": lambda X: X.op("Softmax", axis=1),
    "sum_to_one": _sum_to_one,
    "argmax": mark_highest,
    "is_positive": lambda X: X > 0,
}


def _link(link: Link, X: Tensor) -> Tensor:
    return LINKS[link.function](X).astype(float)


def _vote_log_odds(link: VoteLogOdds, X: Tensor) -> Tensor:
    shares = X.clip(0, 1) * (1 - link.smoothing) + link.smoothing * link.rates
    return (shares / (-shares + 1)).op("Log") - logit(link.rates)


def _residual_log_odds(link: ResidualLogOdds, X: Tensor) -> Tensor:
    def softplus(shares: Tensor) -> Tensor:
        scaled = shares / (link.rates * (1 - link.rates))
        return scaled.at_least(0) + ((-abs(scaled)).op("Exp") + 1).op("Log") + link.smoothing

    def log_odds(shares: Tensor) -> Tensor:
        return (softplus(shares) / softplus(-shares + 1)).op("Log")

    return log_odds(X + link.rates) - log_odds(X.like(link.rates))


def _sequential(steps: Sequential, X: Tensor) -> Tensor:
    for member in steps.members:
        X = scores(member, X)
    return X


def _mean(mean: Mean, X: Tensor) -> Tensor:
    votes = concatenate([scores(member, X) for member in mean.members], axis=1)
    n_votes = len(mean.outputs)
    places = (np.arange(n_votes), mean.outputs)
    to_outputs = sparse.csr_matrix((np.ones(n_votes), places), (n_votes, len(mean.divisors)))
    return product(votes, to_outputs) / mean.divisors


def _chain(chain: Chain, X: Tensor) -> Tensor:
    columns = []
    for member in chain.members:
        columns.append(scores(member, X))
        X = concatenate([X, (columns[-1] > chain.threshold).astype(float)], axis=1)
    return concatenate(columns, axis=1)


def _co_occurrence(step: CoOccurrence, X: Tensor) -> Tensor:
    def log_probability(probabilities: Tensor) -> Tensor:
        probabilities = probabilities * (step.rates % 1 > 0)
        others = probabilities.row_sums() - probabilities
        implied = product(probabilities, step.conditional)
        smoothed = implied + (others * step.shrinkage + step.prior) * step.rates + step.floor
        return (smoothed / (others + step.prior)).op("Log")

    return log_probability(X) - log_probability(X.like(step.rates[None]))


def _blend(blend: Blend, X: Tensor) -> Tensor:
    log_odds = [scores(member, X) for member in blend.members]
    from_other_labels = scores(blend.co_occurrence, _logistic(log_odds, blend.first))
    probabilities = _logistic([*log_odds, from_other_labels], blend.second)
    rates = blend.co_occurrence.rates
    return where(X.graph.constant(rates % 1 == 0), rates, probabilities)


def _logistic(inputs: Sequence[Tensor], weights: Array) -> Tensor:
    terms = (one * weights[:, at] for at, one in enumerate(inputs))
    return _sigmoid(sum(terms, inputs[0].like(weights[:, -1])))


#: Every kind of predictor is in one of these two tables.
CONVERTERS: dict[type[Predictor], Callable[[Any, Tensor], Tensor]] = {
    Constant: _constant,
    Linear: _linear,
    Scaler: _scaler,
    Subset: _subset,
    Pairs: _pairs,
    Trees: _trees,
    Kernel: _kernel,
    Distances: _distances,
    Link: _link,
    VoteLogOdds: _vote_log_odds,
    ResidualLogOdds: _residual_log_odds,
    Sequential: _sequential,
    Mean: _mean,
    Chain: _chain,
    CoOccurrence: _co_occurrence,
    Blend: _blend,
}
REFUSED: dict[type[Predictor], str] = {
    NeighborCounts: "the neighbour search of mlknn",
    ObliqueTree: "the oblique trees of hellinger",
}
