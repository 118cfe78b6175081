"""A booster on each fold, grown in step and stopped together."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import lightgbm
import numpy as np
from scipy import sparse

from skewless.classify.boosting.table import NativeTable
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array
from skewless.predictors.trees import Trees

#: The held-out loss is checked after every so many trees.
STEP = 10
#: A table of more columns is wide: each tree sees a smaller share of them, in fewer bins.
WIDE = 60

#: What every booster has. Each gets one thread, so that the result does not depend on n_jobs.
COMMON_SETTINGS = {
    "objective": "binary",
    "max_cat_to_onehot": 16,
    "num_threads": 1,
    "force_col_wise": True,
    "deterministic": True,
    "verbosity": -1,
}

#: What a booster has in place of its usual settings, if `stand_for_more_rows`. A heavy row that
#: lies among positives would otherwise make large, noisy steps.
SAMPLE_SETTINGS = {"lambda_l2": 30.0}


def stand_for_more_rows(weights: Array) -> bool:
    """Whether rows weigh as a sample of a much larger table does. A rare row weighs about 1."""
    return bool(weights[weights > 0].mean() >= 2)


class FoldBooster:
    """One label's booster on one fold. With nothing to learn there, it gives the base rate.

    `binned` holds all the rows of `table`. Of `train` and `test`, only those count that have a
    known label and a weight.
    """

    def __init__(
        self,
        table: NativeTable,
        binned: Any,
        y: Array,
        weights: Array,
        fold: tuple[Array, Array],
        settings: dict[str, Any],
    ) -> None:
        def rows_of(rows: Array) -> Any:
            return binned.subset(rows).construct().set_label(y[rows]).set_weight(weights[rows])

        is_usable = ~np.isnan(y) & (weights > 0)
        train, test = (rows[is_usable[rows]] for rows in fold)
        positives = weights[train] @ y[train]
        self._log_odds = np.log((positives + 0.5) / (weights[train].sum() - positives + 0.5))
        self._test_weight = weights[test].sum()
        self._columns = table.take(np.arange(0))
        self._booster = None
        if table.is_denser_in(train):
            binned = table.binned(settings, table.take(train).binned(settings))
        if can_split(binned) and len(np.unique(y[train])) == 2:
            self._booster = lightgbm.Booster(settings, rows_of(train))
            if len(test):
                self._booster.add_valid(rows_of(test), "held out")

    def grow(self, n_trees: int) -> float:
        """Add trees, and return the summed log loss of the held-out rows."""
        if self._booster is None:
            return 0.0
        silence_this_thread()
        for _ in range(n_trees):
            self._booster.update()
        return sum(result[2] for result in self._booster.eval_valid()) * self._test_weight

    def export(self, n_trees: int) -> Trees:
        """Return the log odds that the first trees give."""
        if self._booster is None:
            return Trees.constant(np.array([self._log_odds]))
        trees = self._columns.read_trees(self._booster.model_to_string(n_trees))
        return Trees.join(trees, average=False)


def grow_in_step(
    boosters: Sequence[FoldBooster], max_trees: int, patience: int, n_jobs: int | None
) -> int:
    """Grow all folds, and return the number of trees with the least pooled held-out loss.

    They stop after `patience` checks in which it has not improved.
    """
    losses: dict[int, float] = {}
    for grown in range(0, max_trees, STEP):
        step = min(STEP, max_trees - grown)
        grow = partial(FoldBooster.grow, n_trees=step)
        losses[grown + step] = sum(map_threads(grow, boosters, n_jobs))
        best = min(losses, key=losses.__getitem__)
        if grown + step - best >= patience * STEP:
            break
    return best


def mean_of_folds(of_labels: Sequence[Sequence[Trees]]) -> Trees:
    """Return one set of trees in which each label's score is the mean of its folds'."""
    parts = []
    for label, folds in enumerate(of_labels):
        share = sparse.csr_matrix(([1 / len(folds)], ([0], [label])), shape=(1, len(of_labels)))
        parts += [replace(trees, leaves=trees.leaves @ share) for trees in folds]
    return Trees.sum_of(parts)


def count_bins(n_columns: int) -> int:
    """Return as many bins as can be afforded, since a rare label often lies far out in a tail."""
    return 31 if n_columns > WIDE else 255 if n_columns > WIDE / 3 else 1023


def can_split(binned: Any) -> bool:
    """Whether any column of a LightGBM data set has two bins."""
    return any(binned.feature_num_bin(at) for at in range(binned.num_feature()))


def silence_this_thread() -> None:
    """LightGBM keeps a log level for each thread, and sets it only when it reads settings."""
    lightgbm.Dataset(np.zeros((1, 1)), params={"verbosity": -1, "num_threads": 1}).construct()
