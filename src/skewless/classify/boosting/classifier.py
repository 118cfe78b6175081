"""Gradient-boosted trees for each label: the baseline that most tables already have."""

from typing import Any

import numpy as np
from scipy.special import expit

from skewless.classify.base import Probabilities
from skewless.classify.boosting.folds import (
    COMMON_SETTINGS,
    SAMPLE_SETTINGS,
    WIDE,
    FoldBooster,
    count_bins,
    grow_in_step,
    mean_of_folds,
    stand_for_more_rows,
)
from skewless.classify.boosting.table import NativeTable
from skewless.core.arrays.checks import best_layout, check_count, check_positive
from skewless.core.arrays.layout import FeatureLayout, check_layout
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import Target
from skewless.core.arrays.weights import scaled_to_rare_rows
from skewless.core.errors import InputError
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array, Matrix, Seed
from skewless.predictors.base import Predictor
from skewless.predictors.compositions import compose
from skewless.predictors.links import Link
from skewless.predictors.trees import Trees
from skewless.splitting.splitter import Splitter
from skewless.thresholds.policy import Threshold

FOLDS = 4
PATIENCE = 2


class BoostingClassifier(Probabilities):
    """LightGBM for each label, stopped early and averaged over four folds.

    Each label gets the number of trees with the best held-out log loss. The same folds give the
    scores on which thresholds are tuned. Features need no scaling.

    Parameters
    ----------
    learning_rate : float, default=0.1
    num_leaves : int, default=20
        The most leaves in a tree.
    max_trees : int, default=1000
    threshold : policy, default=None
        As in `PerLabelClassifier`. None is 0.5.
    layout : FeatureLayout or None, default=None
        As in `AutoClassifier`.
    random_state : int, RandomState or None, default=None
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    n_trees_ : array of shape (labels,)
    held_out_scores_ : array of shape (rows, labels)
        Each training row's probabilities from the fold that left it out.
    thresholds_, classes_, label_names_in_, constant_labels_, unreached_labels_
        As in `PerLabelClassifier`.

    References
    ----------
    Ke and others, "LightGBM: A Highly Efficient Gradient Boosting Decision Tree".

    Examples
    --------
    >>> X = np.arange(100)[:, None]
    >>> model = BoostingClassifier(random_state=0).fit(X, X[:, 0] >= 80)
    >>> model.predict([[10], [95]]).tolist()
    [False, True]
    """

    _scores_held_out_rows = True

    def __init__(
        self,
        *,
        learning_rate: float = 0.1,
        num_leaves: int = 20,
        max_trees: int = 1000,
        threshold: Threshold = None,
        layout: FeatureLayout | None = None,
        random_state: Seed = None,
        n_jobs: int | None = None,
    ) -> None:
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.max_trees = max_trees
        self.threshold = threshold
        self.layout = layout
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _fit_predictor(
        self, X: Matrix, target: Target, weights: Array | None, splitter: Splitter
    ) -> Predictor:
        X = best_layout(X)
        seed = draw_seeds(self.random_state, 1)[0]
        folds = splitter.unordered().folds(target.matrix, FOLDS, seed)
        layout = check_layout(self.layout, X.shape[1])
        table = NativeTable.of(X, layout, is_optional=layout.has_kind("fingerprint"))
        settings = self._settings(table.values.shape[1], seed)
        weights = np.ones(X.shape[0]) if weights is None else weights
        if stand_for_more_rows(scaled_to_rare_rows(weights, target.matrix)):
            settings |= SAMPLE_SETTINGS
        binned = table.binned(settings)
        self.held_out_scores_ = np.empty(target.matrix.shape)
        self.n_trees_ = np.zeros(len(target.names), int)

        def fit(label: int) -> list[Trees]:
            y = target.matrix[:, label]
            boosters = [FoldBooster(table, binned, y, weights, fold, settings) for fold in folds]
            n_trees = grow_in_step(boosters, self.max_trees, PATIENCE, self.n_jobs)
            self.n_trees_[label] = n_trees
            members = [booster.export(n_trees) for booster in boosters]
            for member, (_, test) in zip(members, folds, strict=True):
                self.held_out_scores_[test, label] = expit(member.scores(X[test])[:, 0])
            return members

        members = map_threads(fit, range(len(target.names)), self.n_jobs)
        return compose(mean_of_folds(members), Link("sigmoid"))

    def _settings(self, n_features: int, seed: int) -> dict[str, Any]:
        check_positive("learning_rate", self.learning_rate)
        check_count("max_trees", self.max_trees)
        check_count("num_leaves", self.num_leaves)
        if not 2 <= self.num_leaves <= 131_072:
            raise InputError(f"num_leaves must be from 2 to 131,072, not {self.num_leaves}.")
        return COMMON_SETTINGS | {
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "min_data_in_leaf": 5,
            "lambda_l2": 1.0,
            "feature_fraction": 0.3 if n_features > WIDE else 0.7,
            "max_bin": count_bins(n_features),
            "seed": seed,
        }

    def _tuning_scores(self, X: Matrix) -> Array:
        return self.held_out_scores_
