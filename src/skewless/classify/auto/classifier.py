"""The default model: a blend of boosted trees, forests and linear models, with nothing to tune."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skewless.classify.auto.logistic import blended_loss, fit_weights
from skewless.classify.auto.members import MEMBERS, SMALL_ROWS, Fitted
from skewless.classify.auto.rows import TrainingRows
from skewless.classify.base import Probabilities
from skewless.core import limits
from skewless.core.arrays.layout import FeatureLayout
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import Target, has_both_classes
from skewless.core.parallel.cluster import run_jobs
from skewless.core.parallel.threads import serial_blas, spans
from skewless.core.types import Array, Matrix, Seed, TableLike
from skewless.predictors.base import Predictor
from skewless.predictors.blend import Blend, CoOccurrence, logistic
from skewless.predictors.compositions import compose
from skewless.predictors.links import Link, sum_to_one
from skewless.splitting.splitter import Splitter
from skewless.thresholds.policy import Threshold

# Fitting the members that pay for their time.
#
# A member pays if the blend's held-out log loss is clearly worse without it. Time is judged by the
# size of the table and never by the clock, so the same seed gives the same model on any machine.


#: The share of the loss that a member must save, and that one which is fitted per label must.
LEAST_GAIN = 0.001
LEAST_TRIAL_GAIN = 0.005
#: A member that knows nothing can save about this much of the summed loss by chance.
_CHANCE_GAIN = 2.0
#: With over three times as many labels, a member that is fitted per label is first tried on these.
TRIAL_LABELS = 4
#: Above this many rows × labels, no member is fitted per label.
MOST_BOOSTED_CELLS = 20_000_000
#: Members are judged on a sample of about this many rows × labels.
_JUDGED_CELLS = 300_000


def fit_members(training: TrainingRows, seed: Seed, n_jobs: int | None) -> dict[str, Fitted]:
    """Return the members that suit these rows, by name."""
    seeds = dict(zip(MEMBERS, draw_seeds(seed, len(MEMBERS)), strict=True))
    n_rows, n_labels = training.Y.shape
    is_small = n_rows <= SMALL_ROWS

    def fit(names: Iterable[str], rows: TrainingRows = training) -> dict[str, Fitted]:
        names = list(names)
        jobs = [(rows, (name, seeds[name], n_jobs)) for name in names]
        return dict(zip(names, run_jobs(_fit_member, jobs), strict=True))

    def paying(members: dict[str, Fitted]) -> dict[str, Fitted]:
        members = {name: members[name] for name in MEMBERS if name in members}
        if is_small:
            return members
        log_odds = {name: member.log_odds for name, member in members.items()}
        return {name: members[name] for name in _backward_eliminate(log_odds, training, n_jobs)}

    suited = [name for name, member in MEMBERS.items() if member.reads(training).any()]
    has_trial = n_labels > 3 * TRIAL_LABELS
    on_trial = [name for name in suited if MEMBERS[name].is_per_label and has_trial]
    followers = [name for name in suited if MEMBERS[name].follows and not is_small]
    fitted = paying(fit(name for name in suited if name not in on_trial + followers))
    later = [name for name in followers if MEMBERS[name].follows in fitted]
    if on_trial and training.Y.size <= MOST_BOOSTED_CELLS:
        labels = _trial_labels(training)
        trial = training.with_labels(labels)
        others = [member.log_odds[:, labels] for member in fitted.values()]
        for name, tried in fit(on_trial, trial).items():
            if _gain(tried.log_odds, others, trial, n_jobs) >= LEAST_TRIAL_GAIN:
                later.append(name)
    return paying(fitted | fit(later)) if later else fitted


def _fit_member(training: TrainingRows, job: tuple[str, int, int | None]) -> Fitted:
    name, seed, n_jobs = job
    return MEMBERS[name].fit(training, seed, n_jobs)


def _trial_labels(training: TrainingRows) -> Array:
    """Return labels at even steps from the commonest to the median one."""
    by_rate = np.argsort(-np.minimum(training.rates, 1 - training.rates), kind="stable")
    return by_rate[np.linspace(0, len(by_rate) // 2, TRIAL_LABELS).astype(int)]


def _gain(
    log_odds: Array, others: list[Array], training: TrainingRows, n_jobs: int | None
) -> float:
    """Return the share of the others' held-out loss that one more member saves."""
    rows, sample = training.sample(_JUDGED_CELLS)
    inputs = [one[rows] for one in (*others, log_odds)]
    return 1 - blended_loss(inputs, sample, n_jobs) / blended_loss(inputs[:-1], sample, n_jobs)


def _backward_eliminate(
    log_odds: Mapping[str, Array], training: TrainingRows, n_jobs: int | None
) -> list[str]:
    """Drop members, from the last to the first, while the loss stays nearly as it was."""
    rows, sample = training.sample(_JUDGED_CELLS)
    inputs = {name: one[rows] for name, one in log_odds.items()}
    loss = blended_loss(list(inputs.values()), sample, n_jobs)
    for name in reversed(list(log_odds)):
        others = {other: one for other, one in inputs.items() if other != name}
        without = blended_loss(list(others.values()), sample, n_jobs) if others else np.inf
        if without - loss < max(LEAST_GAIN * loss, _CHANCE_GAIN):
            inputs = others
            loss = without
    return list(inputs)


# Fitting the whole blend: its members, and the logistic models that stack them.


_BATCH = 1024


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
    """Fit the members that pay, and stack them."""
    limits.check_weights(X.shape[1], len(target.names))
    training, rows = TrainingRows.of(X, target.matrix, weights, groups, layout)
    held_out = np.full(target.matrix.shape, np.nan, np.float32)
    with serial_blas():
        fitted = fit_members(training, seed, n_jobs)
        log_odds = [member.log_odds for member in fitted.values()]
        blend = stack([member.predictor for member in fitted.values()], log_odds, training, n_jobs)
        for batch in spans(len(rows), _BATCH):
            held_out[rows[batch]] = blend.combine([one[batch] for one in log_odds])
    if target.classes is None or len(target.classes) == 2:
        return FittedBlend(blend, list(fitted), held_out)
    return FittedBlend(compose(blend, Link("sum_to_one")), list(fitted), sum_to_one(held_out))


def stack(
    members: list[Predictor], log_odds: list[Array], training: TrainingRows, n_jobs: int | None
) -> Blend:
    """Fit both logistic models on the members' held-out log odds."""
    first = fit_weights(log_odds, training, n_jobs)
    co_occurrence = _fit_co_occurrence(training)
    from_other_labels = np.empty_like(log_odds[0])
    for batch in spans(len(training.Y), _BATCH):
        probabilities = logistic([one[batch] for one in log_odds], first)
        from_other_labels[batch] = co_occurrence.scores(probabilities)
    second = fit_weights([*log_odds, from_other_labels], training, n_jobs)
    return Blend(members, first, co_occurrence, second)


def _fit_co_occurrence(training: TrainingRows) -> CoOccurrence:
    varied = has_both_classes(training.Y)
    positive = training.Y == 1
    marks = sparse.csr_matrix(positive & varied, dtype=float)
    pairs = marks.T.multiply(training.weights) @ marks
    conditional = sparse.csr_matrix(sparse.diags(1 / (pairs.diagonal() + 1)) @ pairs)
    conditional = sparse.csr_matrix(conditional - sparse.diags(conditional.diagonal()))
    rates = np.where(varied, training.rates, positive.any(axis=0))
    return CoOccurrence(rates, conditional, shrinkage=0.05, prior=0.01, floor=1e-9)


class AutoClassifier(Probabilities):
    """Calibrated probabilities and a threshold per label, with no settings to tune.

    Boosted trees, extra trees, kernel ridge and linear models each give held-out scores, which a
    logistic model per label blends. A held-out score never comes from the row's own group or
    from a copy of it. Features need no scaling. Above 4,000 rows the kernels are approximated, and
    members that add nothing are dropped. What it does inside may improve between releases.

    Parameters
    ----------
    threshold : policy, default="f1"
        "f1" is half of the best F1 that the held-out probabilities lead one to expect. None is 0.5.
    layout : FeatureLayout or None, default=None
        Which features are categories, gaps, words or embeddings. `train` and `compare` fill it
        in. With None, every feature is a number.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    members_ : list of str
        The names of the members that it kept.
    held_out_scores_ : array of shape (rows, labels)
        Each training row's probabilities from members that did not see it.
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
        layout: FeatureLayout | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.layout = layout
        self.random_state = random_state
        self.n_jobs = n_jobs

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
