"""The selector: several filters score each column, and EDAS merges the scores."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skewless.core.arrays.checks import check_choice
from skewless.core.arrays.nominal import check_mixed, column_mask, fill_missing
from skewless.core.arrays.seeds import draw_seeds
from skewless.core.arrays.targets import Target, check_target
from skewless.core.arrays.validation import record_columns
from skewless.core.errors import InputError
from skewless.core.types import Array, Matrix, Seed, TableLike
from skewless.metrics.prediction import METRICS
from skewless.selection.aggregators import AGGREGATORS
from skewless.selection.filters import PAPER_FILTERS, FilterScorer, name_filters
from skewless.selection.relief import default_sample_size
from skewless.selection.sizes import count_to_keep, score_sizes, smallest_good_size
from skewless.selection.strategies import Task, rank_against_chosen, rank_greedily, rank_once
from skewless.selection.tables import class_columns
from skewless.splitting.splitter import Splitter


class EnsembleSelector(SelectorMixin, BaseEstimator):
    """Keep the columns that several filters, merged by EDAS, rank highest.

    It takes binary, multi-class and multi-label targets, sparse X, nominal columns and missing
    values. A filter is a quick score that needs no model. Each is a mean over labels, so a rare
    label counts as much as a common one. A constant column ranks last.

    Parameters
    ----------
    n_features_to_select : int, float or "auto", default=0.1
        A count, or a share. "auto" is the smallest share whose cross-validated score is within
        one standard error of the best.
    strategy : {"paper", "greedy"}, default="paper"
        "paper" scores every column once, on its own. "greedy" picks one column at a time by what
        it adds to those already picked, and leaves their near copies to the end.
    always_keep : names, positions or mask, default=None
        These columns rank first whatever they score, and count towards the number kept.
    filters : list, default=("relevance", "redundancy", "symmetric_uncertainty", "relieff")
        Those names, "mutual_information", "anova_f", "chi2", score functions, or `Filter`s.
    aggregator : {"edas", "topsis", "vikor", "borda", "mean", "weighted_mean"}, default="edas"
    weights : list, dict by filter name, "entropy" or "critic", default=None
        Equal by default. "mean" takes none.
    discretize : {"auto", "kde"}, default="auto"
        "kde" is the paper's pipeline: every filter sees bins cut at density minima. "auto" bins
        only for entropy, by quantiles.
    redundancy : {"all", "chosen"}, default="all"
        Measure redundancy against all other columns, or pick one column at a time and measure it
        against those chosen so far. "chosen" needs `strategy="paper"`.
    n_neighbors : int, default=10
        How many of a row's nearest neighbours ReliefF takes from each class.
    categorical_features : names, positions or mask, default=None
        Nominal columns, besides a frame's columns of text and categories.
    estimator : classifier, default=None
    scoring : str, default="macro_auc"
        What "auto" cross-validates, and by which measure of `score`. None is extra trees.
    random_state : int, RandomState or None, default=0
        Seeds the folds of "auto", greedy's shadow columns, and any samples of rows.
    n_jobs : int, default=None
        Threads. None uses all cores.

    Attributes
    ----------
    filter_scores_ : DataFrame, features × filters
    contributions_ : DataFrame, features × filters
        How far each filter puts a feature above or below the average, weighted, as EDAS sees it.
    scores_, ranks_ : arrays of shape (features,)
        Higher scores are better, and rank 1 is best. Where columns are picked one at a time,
        a column's redundancy and `contributions_` are those from when it was picked. Under
        `redundancy="chosen"` a score is just the place in the order, scaled.
    weights_ : Series
    n_features_ : int
        How many are kept.
    size_scores_ : DataFrame or None
        Under "auto", the mean score and its standard error for each count.
    sampled_pairs_, sampled_partners_ : int or None
        Where exact redundancy would cost too much, how many pairs of rows and how many other
        columns it was estimated from. None means all.
    sampled_rows_ : int or None
        Above 20,000 rows, how many ReliefF scored.

    References
    ----------
    Abellana, Roxas, Lao and Mayol, "Ensemble Feature Selection Using the Evaluation based on
    Distance from Average Solution (EDAS) Method".

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(100, 5))
    >>> EnsembleSelector(2).fit(X, X[:, 1] > X[:, 3]).get_feature_names_out().tolist()
    ['x1', 'x3']
    """

    def __init__(
        self,
        n_features_to_select: float | str = 0.1,
        *,
        strategy: str = "paper",
        always_keep: TableLike = None,
        filters: Sequence[Any] = PAPER_FILTERS,
        aggregator: str = "edas",
        weights: TableLike = None,
        discretize: str = "auto",
        redundancy: str = "all",
        n_neighbors: int = 10,
        categorical_features: TableLike = None,
        estimator: BaseEstimator | None = None,
        scoring: str = "macro_auc",
        random_state: Seed = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_features_to_select = n_features_to_select
        self.strategy = strategy
        self.always_keep = always_keep
        self.filters = filters
        self.aggregator = aggregator
        self.weights = weights
        self.discretize = discretize
        self.redundancy = redundancy
        self.n_neighbors = n_neighbors
        self.categorical_features = categorical_features
        self.estimator = estimator
        self.scoring = scoring
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: TableLike, y: TableLike, groups: TableLike = None) -> Self:
        """Rank the columns. `groups` keeps related rows together in the folds of "auto"."""
        check_choice("strategy", self.strategy, ("paper", "greedy"))
        check_choice("aggregator", self.aggregator, AGGREGATORS)
        check_choice("discretize", self.discretize, ("auto", "kde"))
        check_choice("redundancy", self.redundancy, ("all", "chosen"))
        check_choice("scoring", self.scoring, METRICS)
        if self.aggregator == "mean" and self.weights is not None:
            raise InputError('A plain mean takes no `weights`; use `aggregator="weighted_mean"`.')
        if self.strategy == "greedy" and self.redundancy != "all":
            raise InputError('`redundancy` has no effect unless you give `strategy="paper"`.')
        values, nominal = check_mixed(X, self.categorical_features)
        record_columns(self, X)
        target = check_target(y, values.shape[0])
        seed = draw_seeds(self.random_state, 1)[0]

        names = list(getattr(X, "columns", range(len(nominal))))
        forced = column_mask(self.always_keep, names, "`always_keep`")

        size = self.n_features_to_select
        self.size_scores_ = None
        if size == "auto":

            def rank(rows: Array, most: int) -> tuple[Array, Matrix]:
                filled = fill_missing(values, rows)
                part = clone(self)
                part._rank(filled[rows], nominal, forced, target.take(rows), most, seed)
                return np.argsort(part.ranks_), filled

            self.size_scores_ = score_sizes(
                rank,
                target,
                len(nominal),
                estimator=self.estimator,
                metric=self.scoring,
                splitter=Splitter.of(groups),
                seed=seed,
                n_jobs=self.n_jobs,
            )
            size = smallest_good_size(self.size_scores_, self.scoring)
        self.n_features_ = max(count_to_keep(size, len(nominal)), int(forced.sum()))
        self._rank(fill_missing(values), nominal, forced, target, self.n_features_, seed)
        return self

    def _rank(
        self, X: Matrix, nominal: Array, forced: Array, target: Target, picks: int, seed: int
    ) -> None:
        filters = name_filters(self.filters)
        targets = class_columns(target)
        scorer = FilterScorer(
            X, nominal, targets, self.discretize, self.n_neighbors, seed, self.n_jobs
        )
        varied = scorer.levels.sizes > 1
        if not varied.any():
            binned = " once binned" if self.discretize == "kde" else ""
            raise InputError(f"Every feature is constant{binned}, so there is nothing to rank.")
        names = list(filters)
        weights = self._weights_in_order(names)
        merge = AGGREGATORS[self.aggregator]
        task = Task(scorer, filters, merge, weights, varied, forced, picks)
        if self.strategy == "greedy":
            ranking = rank_greedily(task)
        elif self.redundancy == "chosen":
            ranking = rank_against_chosen(task)
        else:
            ranking = rank_once(task)

        self.scores_ = ranking.scores
        self.ranks_ = np.argsort(ranking.order) + 1
        index = getattr(self, "feature_names_in_", [f"x{at}" for at in range(len(varied))])
        self.filter_scores_ = pd.DataFrame(ranking.filter_scores + 0.0, index, names)
        self.contributions_ = pd.DataFrame(ranking.contributions, index, names)
        self.weights_ = pd.Series(ranking.weights, names)
        used = "redundancy" in names or self.redundancy == "chosen" or self.strategy == "greedy"
        self.sampled_pairs_ = scorer.similarity.sampled_pairs if used else None
        averaged = used and self.strategy == "paper"
        self.sampled_partners_ = scorer.similarity.sampled_partners if averaged else None
        scored = default_sample_size(X.shape[0])
        self.sampled_rows_ = scored if "relieff" in names and scored < X.shape[0] else None

    def _weights_in_order(self, names: list[str]) -> TableLike:
        if not isinstance(self.weights, Mapping):
            return self.weights
        if set(self.weights) != set(names):
            raise InputError(f"`weights` must name exactly the filters {names}.")
        return [self.weights[name] for name in names]

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "ranks_")
        return self.ranks_ <= self.n_features_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.allow_nan = True
        tags.target_tags.required = True
        tags.target_tags.multi_output = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def default_selector(random_state: Seed = 0) -> EnsembleSelector:
    """Return the selector of `select`, `compare` and `train`. Greedy measures better."""
    return EnsembleSelector(strategy="greedy", random_state=random_state)
