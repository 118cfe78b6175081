"""The default model: a blend of boosted trees, forests and linear models, with nothing to tune."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from skewless.classify.auto.logistic import fit_weights
from skewless.classify.auto.members import fit_members
from skewless.classify.auto.rows import TrainingRows
from skewless.classify.base import Probabilities
from skewless.core import limits
from skewless.core.arrays.layout import FeatureLayout
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import Target, has_both_classes
from skewless.core.parallel.threads import serial_blas, spans, thread_limit
from skewless.core.types import Array, Matrix, Seed, TableLike
from skewless.predictors.base import Predictor
from skewless.predictors.blend import Blend, CoOccurrence, logistic
from skewless.predictors.compositions import compose
from skewless.predictors.links import Link, sum_to_one
from skewless.splitting.splitter import Splitter
from skewless.stats.weighted_sample import MaxRows, draw_sample, for_table, sample_size
from skewless.thresholds.policy import Threshold

_BATCH = 1024
#: The folds for cross-fitting how often labels occur together.
_PAIR_FOLDS = 10


class FittedBlend(NamedTuple):
    """A blend, the names of its members, and its held-out probabilities: NaN for unused rows."""

    predictor: Predictor
    members: list[str]
    held_out: Array


def fit_blend(
    X: Matrix,
    target: Target,
    weights: Array | None,
    groups: TableLike,
    layout: FeatureLayout | None,
    seed: Seed,
    n_jobs: int | None,
) -> FittedBlend:
    """Fit the members that improve the blend, and stack them on their held-out scores."""
    limits.check_weights(X.shape[1], len(target.names))
    training, rows = TrainingRows.of(X, target.matrix, weights, groups, layout)
    held_out = np.full(target.matrix.shape, np.nan, np.float32)
    with serial_blas():
        fitted = fit_members(training, seed, n_jobs)
        log_odds = [member.log_odds for member in fitted.values()]
        members = [member.predictor for member in fitted.values()]
        blend, held_out[rows] = stack(members, log_odds, training, n_jobs)
    if target.classes is None or len(target.classes) == 2:
        return FittedBlend(blend, list(fitted), held_out)
    return FittedBlend(compose(blend, Link("sum_to_one")), list(fitted), sum_to_one(held_out))


def stack(
    members: list[Predictor], log_odds: list[Array], training: TrainingRows, n_jobs: int | None
) -> tuple[Blend, Array]:
    """Return the blend of the members' held-out log odds, and its own held-out probabilities.

    How often labels occur together is counted without the fold of the row that is scored. Two rare
    labels often occur together in just that row, so counting it would leak its labels.
    """
    first = fit_weights(log_odds, training, n_jobs)
    varied = has_both_classes(training.Y)
    rates = np.where(varied, training.rates, (training.Y == 1).any(axis=0))
    marks = sparse.csr_matrix((training.Y == 1) & varied, dtype=float)
    folds = training.groups % _PAIR_FOLDS
    from_other_labels = np.empty_like(log_odds[0])
    for fold in range(_PAIR_FOLDS):
        of_others = _fit_co_occurrence(marks, training.weights * (folds != fold), rates)
        rows = np.flatnonzero(folds == fold)
        for batch in spans(len(rows), _BATCH):
            probabilities = logistic([one[rows[batch]] for one in log_odds], first)
            from_other_labels[rows[batch]] = of_others.scores(probabilities)

    inputs = [*log_odds, from_other_labels]
    second = fit_weights(inputs, training, n_jobs)
    held_out = np.empty(training.Y.shape, np.float32)
    for batch in spans(len(held_out), _BATCH):
        held_out[batch] = np.where(varied, logistic([one[batch] for one in inputs], second), rates)
    co_occurrence = _fit_co_occurrence(marks, training.weights, rates)
    return Blend(members, first, co_occurrence, second), held_out


def _fit_co_occurrence(marks: Matrix, weights: Array, rates: Array) -> CoOccurrence:
    """Count how often labels occur together, from a sparse matrix that marks the positives."""
    pairs = marks.T.multiply(weights) @ marks
    conditional = sparse.csr_matrix(sparse.diags(1 / (pairs.diagonal() + 1)) @ pairs)
    conditional = sparse.csr_matrix(conditional - sparse.diags(conditional.diagonal()))
    return CoOccurrence(rates, conditional, shrinkage=0.05, prior=0.01, floor=1e-9)


class AutoClassifier(Probabilities):
    """Calibrated probabilities and a threshold per label, with no settings to tune.

    Boosted trees, extra trees, kernel ridge and linear models each give held-out scores, which a
    logistic model per label blends. A held-out score never comes from the row's own group or
    from a copy of it. Features need no scaling. Above 4,000 rows, members that add nothing are
    dropped. It keeps no training row to predict with. Its workings may improve between releases.

    Parameters
    ----------
    threshold : policy, default="f1"
        "f1" is half of the best F1 that the held-out probabilities lead one to expect. None is 0.5.
    max_rows : int, "auto" or "all", default="auto"
        The most rows to learn from, as in `train`. A large table is sampled by default.
    layout : FeatureLayout or None, default=None
        Which features are categories, words or embeddings, and what fills missing values.
        `train` and `compare` fill it in. With None, every feature is a number.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    members_ : list of str
        The names of the members that it kept.
    held_out_scores_ : array of shape (rows, labels)
        Each training row's probabilities from members that did not see it. They are NaN for the
        rows that a sample left out.
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Wolpert, "Stacked Generalization".
    Lipton, Elkan and Naryanaswamy, "Optimal Thresholding of Classifiers to Maximize F1 Measure".

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((60, 2))
    >>> model = AutoClassifier(random_state=0).fit(X, X > 0.6)
    >>> model.predict([[0.95, 0.1]]).tolist()
    [[1, 0]]
    """

    _f1_rule = "expected"
    _scores_held_out_rows = True

    def __init__(
        self,
        *,
        threshold: Threshold = "f1",
        max_rows: MaxRows = "auto",
        layout: FeatureLayout | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.max_rows = max_rows
        self.layout = layout
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _row_weights(self, X: Matrix, target: Target, weights: Array | None) -> Array | None:
        Y = target.matrix
        size = sample_size(Y, for_table(self.max_rows, len(Y)))
        if size == len(Y):
            return weights
        with thread_limit(self.n_jobs):
            return draw_sample(Y, size, draw_seeds(self.random_state, 1)[0], weights, X)

    def _fit_predictor(
        self, X: Matrix, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        blend, self.members_, self.held_out_scores_ = fit_blend(
            X,
            target,
            weights,
            splitter.unordered().groups,
            self.layout,
            self.random_state,
            self.n_jobs,
        )
        return blend

    def _tuning_scores(self, X: Matrix) -> Array:
        return self.held_out_scores_
