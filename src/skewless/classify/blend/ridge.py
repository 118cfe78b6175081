"""The members that are ridge regressions: linear, and with a kernel."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.utils.extmath import row_norms, safe_sparse_dot

from skewless.classify.blend import solvers
from skewless.classify.blend.rows import TrainingRows
from skewless.classify.blend.scaling import View
from skewless.core.threads import map_threads, spans
from skewless.core.types import Array, Matrix

#: Up to this many rows, kernels are exact. Above it they have `CENTRES` sampled centres.
EXACT_ROWS = 4000
CENTRES = 2000

#: The penalties to try for each shape of kernel.
PENALTIES = {
    "linear": (0.6, 2, 7, 30),
    "exponential": (0.05, 0.2, 0.7, 2.5),
    "gaussian": (0.1, 0.4, 1.2, 4),
}


@dataclass(frozen=True)
class LinearRidge:
    """A line of weights per label, on rows of length 1: ridge regression on the cosine kernel."""

    kind: ClassVar = "linear"
    view: View
    coef: Array

    @classmethod
    def fit(cls, training: TrainingRows, seed: int, n_jobs: int | None) -> tuple[Self, Array]:
        """Return the model and each row's held-out evidence."""
        view = View.fit(training.X, unit_length=True)
        penalties = PENALTIES["linear"]
        X = view.of(training.X)
        if X.shape[0] <= EXACT_ROWS:
            K = safe_sparse_dot(X, X.T, dense_output=True)
            dual, held_out = solvers.exact(K, training, penalties, n_jobs)
            coef = X.T @ dual
        elif X.shape[1] <= CENTRES:
            flat = np.eye(X.shape[1])
            coef, held_out = solvers.on_basis(
                X.__getitem__, flat, training, penalties, seed, n_jobs
            )
        else:
            coef, held_out = solvers.iterative(X, training, penalties, seed, n_jobs)
        return cls(view, coef.astype("f")), _log_odds(held_out, training.rates.astype("f"))

    def evidence(self, X: Matrix, rates: Array) -> Array:
        """Return how far the model moves each label's log odds."""
        return _log_odds(self.view.of(X) @ self.coef, rates)

    def fits(self, width: int, n_labels: int) -> bool:
        """Whether its arrays have these sizes."""
        return self.view.fits(width) and self.coef.shape == (width, n_labels)


@dataclass(frozen=True)
class KernelRidge:
    """A weighted sum of likenesses to some training rows.

    With d the squared distance over `reach`, the "gaussian" likeness is exp(−d) and the
    "exponential" one exp(−√d).
    """

    kind: ClassVar = "kernel"
    view: View
    shape: str
    reach: float
    centres: Matrix
    coef: Array

    @classmethod
    def fit(
        cls, training: TrainingRows, seed: int, n_jobs: int | None, *, shape: str
    ) -> tuple[Self, Array]:
        """Return the model and each row's held-out evidence."""
        gaussian = shape == "gaussian"
        penalties = PENALTIES[shape]
        view = View.fit(training.X, unit_length=gaussian, weighted=gaussian)
        X = view.of(training.X)
        n_rows = len(training.Y)
        exact = n_rows <= EXACT_ROWS
        centres = X if exact else X[np.random.default_rng(seed).choice(n_rows, CENTRES, False)]
        middle = np.asarray(centres.mean(axis=0)).ravel()
        mean_square = 2 * (row_norms(centres, squared=True).mean() - middle @ middle)
        reach = float(max(mean_square, 1e-6)) / (3 if gaussian else 1)

        def basis(rows: Array | slice) -> Array:
            return _likeness(X[rows], centres, shape, reach)

        if exact:
            K = np.vstack(map_threads(lambda r: basis(r).astype("f"), spans(n_rows, 256), n_jobs))
            coef, held_out = solvers.exact(K, training, penalties, n_jobs)
        else:
            roughness = _likeness(centres, centres, shape, reach) + 1e-4 * np.eye(CENTRES)
            coef, held_out = solvers.on_basis(basis, roughness, training, penalties, seed, n_jobs)
        model = cls(view, shape, reach, centres.astype("f"), coef.astype("f"))
        return model, _log_odds(held_out, training.rates.astype("f"))

    def evidence(self, X: Matrix, rates: Array) -> Array:
        """Return how far the model moves each label's log odds."""
        likeness = _likeness(self.view.of(X), self.centres.astype(float), self.shape, self.reach)
        return _log_odds(likeness @ self.coef, rates)

    def fits(self, width: int, n_labels: int) -> bool:
        """Whether its arrays have these sizes, and its kernel is a known one."""
        known = self.shape in ("gaussian", "exponential") and self.reach > 0
        shapes = (len(self.coef), width), (self.centres.shape[0], n_labels)
        return known and self.view.fits(width) and (self.centres.shape, self.coef.shape) == shapes


def _likeness(X: Matrix, centres: Matrix, shape: str, reach: float) -> Array:
    apart = euclidean_distances(X, centres, squared=True)
    apart /= reach
    if shape == "exponential":
        np.sqrt(apart, out=apart)
    return np.exp(np.negative(apart, out=apart), out=apart)


def _log_odds(residuals: Array, rates: Array) -> Array:
    """Turn a regression's output, which can leave 0 to 1, into a change of log odds."""
    softness = rates * (1 - rates)

    def log_share(share: Array) -> Array:
        units = share / softness
        return np.log(0.2 + np.maximum(units, 0) + np.log1p(np.exp(-np.abs(units))))

    shares = rates + residuals
    return log_share(shares) - log_share(1 - shares) - log_share(rates) + log_share(1 - rates)
