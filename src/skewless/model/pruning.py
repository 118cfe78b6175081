"""Pruning a table's history features with the selector, on the training rows of each fold."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import clone

from skewless.core.arrays.targets import has_both_classes
from skewless.data.dataset import Dataset
from skewless.model.column_ranking import rank_columns
from skewless.model.features import ColumnChoice
from skewless.model.shared_work import SharedWork
from skewless.selection.ensemble import default_selector
from skewless.selection.sizes import count_to_keep
from skewless.splitting.splitter import Splitter
from skewless.stats.weighted_sample import draw_sample

#: Of more history features than this, only `KEPT` stay. With fewer, pruning gains too little to
#: pay for selecting again in each fold.
MOST_UNPRUNED = 40
KEPT = 24
#: They are ranked on a sample of this many rows, up to half of them rare ones.
_RANKED_ROWS = 8000


@dataclass(frozen=True, eq=False)
class HistoryPruning(ColumnChoice):
    """Keeps a table's own columns, and the history features that add most to those."""

    @classmethod
    def of(cls, data: Dataset, seed: int) -> Self | None:
        """Return what a data set needs; None if it has few history features."""
        needs_pruning = len(_candidates(data)) > MOST_UNPRUNED
        return cls(KEPT, default_selector(seed)) if needs_pruning else None

    def choose(
        self, data: Dataset, splitter: Splitter, seed: int, shared: SharedWork, fold: int | None
    ) -> list[str]:
        pruned = shared.get(("pruned", fold), lambda: self._pruned(data, seed))
        return [name for name in data.learnt_columns if name not in pruned]

    def _pruned(self, data: Dataset, seed: int) -> set[str]:
        Y, candidates = data.target().matrix, _candidates(data)
        if not has_both_classes(Y).any():
            return set()
        given = data.schema.given_columns
        own = [name for name, kind in given.items() if kind.kind in ("number", "category")]
        rows = np.flatnonzero(draw_sample(Y, min(_RANKED_ROWS, len(Y)), seed))
        sample = data.with_features([*own, *candidates]).take(rows)
        selector = clone(self.selector).set_params(always_keep=own or None)
        count = len(own) + count_to_keep(self.size, len(candidates))
        return set(candidates).difference(rank_columns(sample, selector, count).best(count, sample))


def _candidates(data: Dataset) -> list[str]:
    return [name for name in data.learnt_columns if name not in data.schema.given_columns]
