"""The whole blend: its members, a first opinion, and a second that heeds the other labels."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from skewless.classify.blend.forest import Forest
from skewless.classify.blend.logistic import chances, fit_weights
from skewless.classify.blend.ridge import KernelRidge, LinearRidge
from skewless.classify.blend.rows import TrainingRows
from skewless.core import limits
from skewless.core.checks import best_layout, draw_seeds
from skewless.core.cluster import run_jobs
from skewless.core.targets import Target, has_both_classes
from skewless.core.threads import map_threads, serial_blas, spans
from skewless.core.types import Array, Matrix, Seed, Table

Member = Forest | KernelRidge | LinearRidge

MEMBERS: dict[str, Callable[[TrainingRows, int, int | None], tuple[Member, Array]]] = {
    "broad trees": partial(Forest.fit, tried="sqrt", mixtures=16),
    "sharp trees": partial(Forest.fit, tried=0.3, mixtures=1),
    "exponential kernel": partial(KernelRidge.fit, shape="exponential"),
    "weighted Gaussian kernel": partial(KernelRidge.fit, shape="gaussian"),
    "cosine ridge": LinearRidge.fit,
}

_BATCH = 1024


@dataclass(frozen=True)
class Blend:
    """From features to probabilities.

    Attributes
    ----------
    rates : array of shape (labels,)
        Each label's share of positives; exactly 0 or 1 for a constant label.
    first, second : arrays, labels × (kinds of evidence + 1)
        The weights of the two logistic models. The second also has `company`.
    together : CSR matrix, labels × labels
        The chance of each column's label, on a row that has the row's label.
    exclusive : bool
        Whether the labels are classes, whose probabilities sum to 1.
    """

    kind: ClassVar = "blend"
    members: list[Member]
    rates: Array
    first: Array
    together: Matrix
    second: Array
    exclusive: bool

    @classmethod
    def fit(
        cls,
        X: Matrix,
        target: Target,
        weights: Array | None,
        groups: Table,
        random_state: Seed,
        n_jobs: int | None,
    ) -> tuple[Self, Array]:
        """Return the blend, and its held-out probabilities: NaN for rows it did not use."""
        limits.check_weights(X.shape[1], len(target.names))
        training, rows = TrainingRows.of(X, target.matrix, weights, groups)
        seeds = draw_seeds(random_state, len(MEMBERS))
        with serial_blas():
            fits = run_jobs(
                _fit_member,
                [
                    (training, (name, seed, n_jobs))
                    for name, seed in zip(MEMBERS, seeds, strict=True)
                ],
            )
            members, evidence = map(list, zip(*fits, strict=True))
            blend = cls.over(members, evidence, training, target.classes is not None, n_jobs)
            held_out = np.full(target.matrix.shape, np.nan, np.float32)
            for part in spans(len(rows), _BATCH):
                found = blend.combine([one[part] for one in evidence])
                held_out[rows[part]] = found[:, -len(target.names) :]
        return blend, held_out

    @classmethod
    def over(
        cls,
        members: list[Member],
        evidence: list[Array],
        training: TrainingRows,
        exclusive: bool,
        n_jobs: int | None,
    ) -> Self:
        """Fit both logistic models on the members' held-out evidence."""
        varied = has_both_classes(training.Y)
        positive = training.Y == 1
        rates = np.where(varied, training.rates, positive.any(axis=0))
        first = fit_weights(evidence, training, n_jobs)
        marks = sparse.csr_matrix(positive & varied, dtype=float)
        pairs = marks.T.multiply(training.weights) @ marks
        together = sparse.csr_matrix(sparse.diags(1 / (pairs.diagonal() + 1)) @ pairs)
        together = sparse.csr_matrix(together - sparse.diags(together.diagonal()))
        others = np.empty_like(evidence[0])
        for part in spans(len(others), _BATCH):
            others[part] = company(chances([one[part] for one in evidence], first), together, rates)
        second = fit_weights([*evidence, others], training, n_jobs)
        return cls(members, rates, first, together, second, exclusive)

    def scores(self, X: Matrix, n_jobs: int | None = None) -> Array:
        """Return each label's probability, or each class's: of both, if there are two."""
        rates = np.clip(self.rates, 1e-9, 1 - 1e-9)

        def score(rows: slice) -> Array:
            batch = best_layout(X[rows]) if sparse.issparse(X) else X[rows]
            return self.combine([member.evidence(batch, rates) for member in self.members])

        return np.vstack(map_threads(score, spans(X.shape[0], _BATCH), n_jobs))

    def combine(self, evidence: Sequence[Array]) -> Array:
        """Turn the members' evidence into what `scores` returns."""
        others = company(chances(evidence, self.first), self.together, self.rates)
        found = np.where(self.rates % 1 == 0, self.rates, chances([*evidence, others], self.second))
        if not self.exclusive:
            return found
        if len(self.rates) == 1 and self.rates[0] < 1:
            return np.hstack([1 - found, found])
        return (found + 1e-300) / (found + 1e-300).sum(axis=1, keepdims=True)

    def fits(self, width: int, n_outputs: int) -> bool:
        """Whether its arrays fit together, and take and give so many columns."""
        n_labels = len(self.rates)
        count = len(self.members)
        shapes = [part.shape for part in (self.rates, self.first, self.second, self.together)]
        paired = self.exclusive and n_labels == 1 and self.rates[0] < 1
        return (
            shapes == [(n_labels,), (n_labels, count + 1), (n_labels, count + 2), (n_labels,) * 2]
            and n_labels + paired == n_outputs
            and 0 <= self.rates.min() <= self.rates.max() <= 1
            and self.together.min() >= 0
            and all(member.fits(width, n_labels) for member in self.members)
        )


def _fit_member(training: TrainingRows, job: tuple[str, int, int | None]) -> tuple[Member, Array]:
    name, seed, n_jobs = job
    return MEMBERS[name](training, seed, n_jobs)


def company(found: Array, together: Matrix, rates: Array) -> Array:
    """Return how much likelier than usual each label is, given the chances of the others."""

    def log_chance(chances: Array) -> Array:
        chances = chances * (rates % 1 > 0)
        others = chances.sum(axis=1, keepdims=True) - chances
        return np.log(
            (chances @ together + 0.05 * others * rates + 0.01 * rates + 1e-9) / (others + 0.01)
        )

    return log_chance(found) - log_chance(rates[None])
