"""The default model: a blend of forests and ridge regressions, with nothing to tune."""

from skewless.classify.base import Probabilities
from skewless.classify.blend.stacking import Blend
from skewless.classify.thresholds import ThresholdPolicy, tune_on_chances
from skewless.core.targets import Target
from skewless.core.types import Array, Matrix, Seed, Table


class AutoClassifier(Probabilities):
    """Calibrated probabilities and a threshold per label, with no settings to tune.

    Two forests of extra trees and three ridge regressions each give held-out scores, which a
    logistic model per label blends. A held-out score never comes from the row's own group or
    from a copy of it. Features need no scaling. Above 4,000 rows the kernels are approximated,
    so that time and memory grow about linearly. What it does inside may improve between releases.

    Parameters
    ----------
    threshold : None, "f1", "precision>=P" or "recall>=R", default="f1"
        "f1" is half of the best F1 that the held-out probabilities lead one to expect. None is 0.5.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    held_out_scores_ : array of shape (rows, labels)
        Each training row's probabilities from members that did not see it.
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.
    """

    def __init__(
        self, *, threshold: str | None = "f1", random_state: Seed = None, n_jobs: int | None = None
    ) -> None:
        self.threshold = threshold
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_with_groups(
        self, X: Matrix, target: Target, weights: Array | None, groups: Table
    ) -> None:
        self.blend_, self.held_out_scores_ = Blend.fit(
            X, target, weights, groups, self.random_state, self.n_jobs
        )

    def _tune(
        self, X: Matrix, target: Target, weights: Array | None, groups: Table, aim: ThresholdPolicy
    ) -> tuple[Array, list[int]]:
        return tune_on_chances(target, self.held_out_scores_, aim, weights)

    def _score_labels(self, X: Matrix) -> Array:
        return self.blend_.scores(X, self.n_jobs)[:, -len(self.label_names_in_) :]
