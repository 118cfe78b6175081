"""Predictors that are made of others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np
from scipy import sparse

from skewless.core.arrays.checks import to_dense
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor, are_indices, require


@dataclass(frozen=True, eq=False)
class Composition(Predictor):
    """A predictor with members."""

    members: list[Predictor]

    @cached_property
    def is_plain(self) -> bool:
        return all(member.is_plain for member in self.members)

    def to_plain(self) -> Predictor:
        if self.is_plain:
            return self
        return replace(self, members=[member.to_plain() for member in self.members])


class Sequential(Composition):
    """A pipeline: the scores of each member are the features of the next."""

    kind: ClassVar = "steps"

    def scores(self, X: Matrix) -> Array:
        for member in self.members:
            X = member.scores(X)
        return to_dense(X)

    def count_outputs(self, n_features: int) -> int:
        for member in self.members:
            n_features = member.count_outputs(n_features)
        return n_features


def compose(*members: Predictor) -> Predictor:
    """Return `Sequential` of the members, without nesting."""
    steps = [s for one in members for s in (one.members if isinstance(one, Sequential) else [one])]
    return steps[0] if len(steps) == 1 else Sequential(steps)


@dataclass(frozen=True, eq=False)
class Mean(Composition):
    """For each output, the mean of the members' scores that are assigned to it.

    Attributes
    ----------
    outputs : int array
        The output that each score of each member, in order, is added to.
    divisors : array
        What each output's sum is divided by.
    """

    kind: ClassVar = "mean"
    outputs: Array
    divisors: Array

    def scores(self, X: Matrix) -> Array:
        sums = np.zeros((np.shape(X)[0], len(self.divisors)))
        start = 0
        for member in self.members:
            scores = member.scores(X)
            stop = start + scores.shape[1]
            sums[:, self.outputs[start:stop]] += scores
            start = stop
        return sums / self.divisors

    def count_outputs(self, n_features: int) -> int:
        n_scores = sum(member.count_outputs(n_features) for member in self.members)
        in_range = are_indices(self.outputs, 0, len(self.divisors)) and self.divisors.all()
        require(in_range and len(self.outputs) == n_scores and self.divisors.ndim == 1, "votes")
        return len(self.divisors)


def mean_of(members: Sequence[Predictor], outputs: Sequence[Sequence[int] | Array]) -> Mean:
    """Average each output over the members that score it. `outputs` has a list for each member."""
    flat = np.concatenate(outputs).astype(np.int64)
    return Mean(list(members), flat, np.bincount(flat).astype(float))


def mean_per_output(members: Sequence[Sequence[Predictor]]) -> Mean:
    """Give each output the mean of its own members, which have one score each."""
    outputs = [[output] for output, own in enumerate(members) for _ in own]
    return mean_of([member for own in members for member in own], outputs)


def hstack(members: Sequence[Predictor]) -> Mean:
    """Stack members that have one score each, as the columns of one predictor."""
    return mean_per_output([[member] for member in members])


@dataclass(frozen=True, eq=False)
class Chain(Composition):
    """A classifier chain: each member also sees which earlier scores were above `threshold`."""

    kind: ClassVar = "chain"
    threshold: float

    def scores(self, X: Matrix) -> Array:
        columns = []
        for member in self.members:
            columns.append(member.scores(X)[:, 0])
            X = with_column(X, columns[-1] > self.threshold)
        return np.column_stack(columns)

    def count_outputs(self, n_features: int) -> int:
        counts = {one.count_outputs(n_features + at) for at, one in enumerate(self.members)}
        require(counts == {1}, "a chain's links")
        return len(self.members)


def with_column(X: Matrix, column: Array) -> Matrix:
    """Return X with one more column."""
    added = column[:, None].astype(X.dtype)
    if sparse.issparse(X):
        return sparse.hstack([X, sparse.csr_matrix(added)], format="csr")
    return np.hstack([X, added])
