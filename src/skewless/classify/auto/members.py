"""The members of the blend: which features each reads, and which are worth fitting and keeping.

A member is a function that returns a predictor and held-out log odds, with an entry in `MEMBERS`.
On a large table it is dropped unless the blend's held-out log loss is clearly worse without it.
That choice depends on the size of the table and never on the clock, so a seed gives the same model
on any machine.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from skewless.classify.auto.boosted import HUGE_ABOVE, fit_boosted
from skewless.classify.auto.forest import fit_forest
from skewless.classify.auto.logistic import blended_loss
from skewless.classify.auto.pairs import measurements
from skewless.classify.auto.ridge import fit_kernel, fit_linear
from skewless.classify.auto.rows import TrainingRows
from skewless.classify.auto.sparse_logistic import fit_sparse_logistic
from skewless.classify.boosting.folds import stand_for_more_rows
from skewless.core.arrays.layout import WORD_FORMS
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.parallel.cluster import run_jobs
from skewless.core.types import Array, Seed
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose
from skewless.predictors.derived import Subset

#: Up to this many rows every member is quick, and held-out rows are too few to judge one.
SMALL_ROWS = 4000
#: With fewer features that are mostly zero, a table gets no sparse logistic member.
FEWEST_SPARSE = 40
#: The kinds of dense features that describe a whole text or molecule.
_SUMMARIES = ("embedding", "descriptors")


class Fitted(NamedTuple):
    """A member's predictor, and its held-out log odds, minus those of each label's base rate."""

    predictor: Predictor
    log_odds: Array


@dataclass(frozen=True)
class Member:
    """One model in the blend.

    Attributes
    ----------
    reads : function
        Marks the features that it gets. With none, it is left out.
    follows : str or None
        A similar member. On a large table this one is fitted only if that one was kept.
    is_per_label : bool
        Whether it fits a separate model for each label, so that its time grows with the labels.
    """

    fit_on: Callable[[TrainingRows, int, int | None], tuple[Predictor, Array]]
    reads: Callable[[TrainingRows], Array]
    follows: str | None = None
    is_per_label: bool = False

    def fit(self, training: TrainingRows, seed: int, n_jobs: int | None) -> Fitted:
        """Fit it on its own features."""
        is_read = self.reads(training)
        if is_read.all():
            return Fitted(*self.fit_on(training, seed, n_jobs))
        subset = Subset(np.flatnonzero(is_read))
        predictor, log_odds = self.fit_on(training.with_features(subset), seed, n_jobs)
        return Fitted(compose(subset, predictor), log_odds)


def _for_trees(training: TrainingRows) -> Array:
    """Word forms and embeddings would take a tree much time, and tell it little."""
    return ~training.layout.has_kind(*WORD_FORMS, "embedding")


def _for_boosting(training: TrainingRows) -> Array:
    """On words alone, boosting is slow and adds nothing to the linear members."""
    is_read = _for_trees(training)
    return is_read & (is_read & ~training.layout.has_kind("text", "ngrams")).any()


def _for_second_boosting(training: TrainingRows) -> Array:
    """Pairs can mislead as well as help, so where it is cheap the blend has trees without them."""
    n_rows, n_labels = training.Y.shape
    is_cheap = n_labels <= 2 and SMALL_ROWS < n_rows <= HUGE_ABOVE
    is_cheap = is_cheap and not stand_for_more_rows(training.weights)
    has_pairs = is_cheap and len(measurements(training.X, training.layout)) >= 2
    return _for_trees(training) & has_pairs


def _for_ridges(training: TrainingRows) -> Array:
    """A molecule's descriptors have a kernel of their own, and its fingerprint adds nothing."""
    return ~training.layout.has_kind(*_SUMMARIES, "fingerprint")


def _summaries(training: TrainingRows) -> Array:
    return training.layout.has_kind(*_SUMMARIES)


def _all_if_sparse(training: TrainingRows) -> Array:
    is_sparse = training.filled <= len(training.Y) / 2
    is_sparse &= ~training.layout.has_kind("date", "descriptors")
    return np.full(len(is_sparse), is_sparse.sum() >= FEWEST_SPARSE)


#: The quickest to predict with come first, and are the last to be dropped.
MEMBERS = {
    "sparse logistic": Member(fit_sparse_logistic, _all_if_sparse),
    "cosine ridge": Member(fit_linear, _for_ridges),
    "boosted trees": Member(
        partial(fit_boosted, with_pairs=True), _for_boosting, is_per_label=True
    ),
    "boosted trees without pairs": Member(
        partial(fit_boosted, with_pairs=False), _for_second_boosting, follows="boosted trees"
    ),
    "sharp trees": Member(partial(fit_forest, max_features=0.3, mixtures=1), _for_trees),
    "broad trees": Member(
        partial(fit_forest, max_features="sqrt", mixtures=16), _for_trees, follows="sharp trees"
    ),
    "summary kernel": Member(partial(fit_kernel, shape="exponential"), _summaries),
    "exponential kernel": Member(partial(fit_kernel, shape="exponential"), _for_ridges),
    "weighted Gaussian kernel": Member(
        partial(fit_kernel, shape="gaussian"), _for_ridges, follows="exponential kernel"
    ),
}


#: The share of the blend's held-out log loss that a member must save, to be kept.
LEAST_GAIN = 0.001
#: The same for a member that is fitted per label, in its trial on a few labels.
LEAST_TRIAL_GAIN = 0.005
#: A member that knows nothing can save about this much of the summed loss by chance.
_CHANCE_GAIN = 2.0
#: The labels in that trial, which is held if there are over three times as many.
TRIAL_LABELS = 4
#: Above this many rows × labels, no member is fitted per label.
MOST_BOOSTED_CELLS = 20_000_000
#: Members are judged on a sample of about this many rows × labels.
_JUDGED_CELLS = 300_000


def fit_members(training: TrainingRows, seed: Seed, n_jobs: int | None) -> dict[str, Fitted]:
    """Fit the members that suit these rows, and return by name those that improve the blend."""
    seeds = dict(zip(MEMBERS, draw_seeds(seed, len(MEMBERS)), strict=True))
    n_rows, n_labels = training.Y.shape
    is_small = n_rows <= SMALL_ROWS

    def fit(names: Iterable[str], rows: TrainingRows = training) -> dict[str, Fitted]:
        names = list(names)
        jobs = [(rows, (name, seeds[name], n_jobs)) for name in names]
        return dict(zip(names, run_jobs(_fit_member, jobs), strict=True))

    def useful(members: dict[str, Fitted]) -> dict[str, Fitted]:
        members = {name: members[name] for name in MEMBERS if name in members}
        if is_small:
            return members
        log_odds = {name: member.log_odds for name, member in members.items()}
        return {name: members[name] for name in _backward_eliminate(log_odds, training, n_jobs)}

    suited = [name for name, member in MEMBERS.items() if member.reads(training).any()]
    has_trial = n_labels > 3 * TRIAL_LABELS
    on_trial = [name for name in suited if MEMBERS[name].is_per_label and has_trial]
    followers = [name for name in suited if MEMBERS[name].follows and not is_small]
    fitted = useful(fit(name for name in suited if name not in on_trial + followers))
    later = [name for name in followers if MEMBERS[name].follows in fitted]
    if on_trial and training.Y.size <= MOST_BOOSTED_CELLS:
        labels = _trial_labels(training)
        trial = training.with_labels(labels)
        others = [member.log_odds[:, labels] for member in fitted.values()]
        for name, tried in fit(on_trial, trial).items():
            if _gain(tried.log_odds, others, trial, n_jobs) >= LEAST_TRIAL_GAIN:
                later.append(name)
    return useful(fitted | fit(later)) if later else fitted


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
