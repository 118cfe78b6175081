"""The member that is a logistic regression for each label, on words and other sparse features.

A feature is penalised the less, the more it leans towards or against the label by itself. That is
the idea of Wang and Manning, "Baselines and Bigrams: Simple, Good Sentiment and Topic
Classification". All labels are solved in one pass over the rows, by the dual coordinate descent of
Yu, Huang and Lin, "Dual Coordinate Descent Methods for Logistic Regression and Maximum Entropy
Models".
"""

import numpy as np
from scipy import sparse
from scipy.special import logit

from skewless.classify.auto.pruning import fit_in_blocks
from skewless.classify.auto.rows import TrainingRows, fit_scaler
from skewless.core.arrays.checks import squared_lengths
from skewless.core.parallel.kernels import Rows, as_rows, kernel
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array, Matrix
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose
from skewless.predictors.linear import Linear, Scaler

FOLDS = 5
#: The values of C to try, for rows whose mean squared length is 1.
STRENGTHS = (2.0, 12.0)
EPOCHS = 6
#: The prior variance of a feature that leans neither way.
LEAST_VARIANCE = 0.05
#: The value of the constant feature, whose weight is the intercept.
_CONSTANT = 0.3
_NEWTON_STEPS = 8


def fit_sparse_logistic(
    training: TrainingRows, seed: int, n_jobs: int | None
) -> tuple[Predictor, Array]:
    """Return the mean of the folds' models, and each row's log odds from the one without it."""
    scaler = _scaler(training)
    scaled = sparse.csr_matrix(scaler.scores(training.X))
    X = sparse.hstack([scaled, np.full((len(training.Y), 1), _CONSTANT)], format="csr")
    held_out = np.empty(training.Y.shape, np.float32)

    def fit(labels: slice) -> Linear:
        linear, held_out[:, labels] = _fit_folds(X, training.with_labels(labels), seed, n_jobs)
        return linear

    return compose(scaler, fit_in_blocks(fit, scaled, training)), held_out


def _fit_folds(
    X: Matrix, training: TrainingRows, seed: int, n_jobs: int | None
) -> tuple[Linear, Array]:
    """Choose the strength on the first fold, and then fit the others."""
    folds = training.folds(FOLDS, np.random.default_rng(seed))

    def fit(fold: int, strength: float) -> tuple[Array, Array]:
        coef = solve(X, training, np.flatnonzero(folds != fold), strength, seed)
        return coef, X[folds == fold] @ coef

    tried = map_threads(lambda strength: fit(0, strength), STRENGTHS, n_jobs)
    first = np.flatnonzero(folds == 0)
    best = int(np.argmin([training.log_loss(log_odds, first) for _, log_odds in tried]))
    others = range(1, folds.max() + 1)
    models = [tried[best], *map_threads(lambda fold: fit(fold, STRENGTHS[best]), others, n_jobs)]
    held_out = np.empty(training.Y.shape, np.float32)
    for fold, (_, log_odds) in enumerate(models):
        held_out[folds == fold] = log_odds
    coef = np.mean([coef for coef, _ in models], axis=0)
    return Linear(coef[:-1].T, _CONSTANT * coef[-1].astype(float)), held_out


def _scaler(training: TrainingRows) -> Scaler:
    """Scale all features but embeddings, and then give the rows a mean squared length of 1."""
    scaler = fit_scaler(training.X, unit_length=False)
    is_embedding = training.layout.has_kind("embedding")
    scaler = Scaler(
        np.where(is_embedding, 0, scaler.shift), np.where(is_embedding, 1, scaler.scale)
    )
    length = np.sqrt(squared_lengths(scaler.scores(training.X)).mean())
    return Scaler(scaler.shift, scaler.scale / (length or 1))


def solve(X: Matrix, training: TrainingRows, rows: Array, strength: float, seed: int) -> Array:
    """Return features × labels weights from some rows. X is CSR, and its last feature constant."""
    X = X[rows]
    Y = training.Y[rows]
    weights = (training.weights[rows, None] * ~np.isnan(Y)).astype(np.float32)
    positives = (Y == 1).astype(np.float32)
    variances = prior_variances(X, weights, positives, training.rates)
    coef = np.zeros_like(variances)
    duals = np.zeros_like(weights)
    given = (positives, strength * weights, variances, logit(training.rates))
    random = np.random.default_rng(seed)
    matrix = as_rows(X)
    for _ in range(EPOCHS):
        _descend(matrix, random.permutation(len(rows)), *given, duals, coef)
    return coef


def prior_variances(X: Matrix, weights: Array, positives: Array, rates: Array) -> Array:
    """Square the log ratio of each label's positives to those expected, where a feature is."""
    is_present = (X > 0).astype(np.float32).T
    seen = is_present @ (weights * positives)
    expected = is_present @ weights * rates.astype(np.float32)
    variances = LEAST_VARIANCE + np.log((seen + 1) / (expected + 1)) ** 2
    variances[-1] = 1
    return np.ascontiguousarray(variances, np.float32)


@kernel
def _descend(
    X: Rows,
    order: Array,
    positives: Array,
    costs: Array,
    variances: Array,
    offsets: Array,
    duals: Array,
    coef: Array,
) -> None:
    """Give each row in turn its best dual weights. `coef` stays variances × (Xᵀ · duals)."""
    n_labels = len(offsets)
    margins = np.empty(n_labels, np.float32)
    lengths = np.empty(n_labels, np.float32)
    changes = np.empty(n_labels, np.float32)
    for row in order:
        for label in range(n_labels):
            margins[label] = offsets[label]
            lengths[label] = 0
        for entry in range(X.starts[row], X.starts[row + 1]):
            feature = X.columns[entry]
            value = np.float32(X.values[entry])
            for label in range(n_labels):
                margins[label] += value * coef[feature, label]
                lengths[label] += value * value * variances[feature, label]
        for label in range(n_labels):
            without_row = margins[label] - duals[row, label] * lengths[label]
            pull = costs[row, label] * lengths[label]
            margin = _balance(margins[label], without_row, pull, positives[row, label])
            changes[label] = (margin - without_row) / lengths[label] - duals[row, label]
            duals[row, label] += changes[label]
        for entry in range(X.starts[row], X.starts[row + 1]):
            feature = X.columns[entry]
            value = np.float32(X.values[entry])
            for label in range(n_labels):
                coef[feature, label] += value * changes[label] * variances[feature, label]


@kernel
def _balance(start: float, without_row: float, pull: float, truth: float) -> float:
    """Solve margin = without_row + pull × (truth − probability), by bracketed Newton steps."""
    low = without_row + pull * (truth - 1)
    high = without_row + pull * truth
    margin = min(max(start, low), high)
    for _ in range(_NEWTON_STEPS):
        probability = 1 / (1 + np.exp(-margin))
        excess = margin - without_row - pull * (truth - probability)
        if abs(excess) < 1e-4:
            break
        if excess > 0:
            high = margin
        else:
            low = margin
        margin -= excess / (1 + pull * probability * (1 - probability))
        if not low <= margin <= high:
            margin = (low + high) / 2
    return margin
