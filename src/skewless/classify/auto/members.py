"""The members of the blend: how each is fitted, and which features it reads."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from skewless.classify.auto.boosted import HUGE_ABOVE, fit_boosted
from skewless.classify.auto.forest import fit_forest
from skewless.classify.auto.pairs import measurements
from skewless.classify.auto.ridge import fit_kernel, fit_linear
from skewless.classify.auto.rows import TrainingRows
from skewless.classify.auto.sparse_logistic import fit_sparse_logistic
from skewless.core.arrays.layout import WORD_FORMS
from skewless.core.types import Array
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
    """A member's predictor, and its held-out log odds, less the usual, for the training rows."""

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
        A similar member. On a large table this one is fitted only if that one has paid.
    is_per_label : bool
        Whether each label costs as much as the first.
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
