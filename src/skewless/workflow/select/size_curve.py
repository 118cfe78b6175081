"""What each share of a table's columns scores, on rows that did not rank them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from skewless.core.threads import map_threads
from skewless.core.types import Array
from skewless.encoding.table import TableEncoder
from skewless.io.dataset import Dataset
from skewless.metrics.prediction import measure
from skewless.selection.ensemble import EnsembleSelector
from skewless.selection.sizes import count_to_keep, forest_scores

SHARES = (0.01, 0.03, 0.1, 0.3, 1.0)
#: It is a sketch for a page, so it uses at most so many halves, rows on each side, and labels.
HALVES = 5
ROWS = 2000
LABELS = 20


def size_curve(
    data: Dataset, halves: Sequence[tuple[Array, list[str]]], kept: int, selector: EnsembleSelector
) -> pd.DataFrame:
    """Return the mean score and its error for some shares. Each half comes with its ranking."""
    width = len(data.learnt_columns)
    Y = data.Y.to_numpy(np.float32)
    counts = sorted({kept, *(count_to_keep(share, width) for share in SHARES)})
    Y = Y[:, np.argsort(-(Y == 1).sum(axis=0), kind="stable")[:LABELS]]

    def score(half: tuple[Array, list[str]]) -> list[float]:
        (ranking_rows, ranked) = half
        random = np.random.default_rng(0)
        sides = ranking_rows, np.delete(np.arange(len(Y)), ranking_rows)
        train, test = (random.permutation(rows)[:ROWS] for rows in sides)
        if np.isnan(Y[test]).all():
            return [np.nan] * len(counts)
        encoding = TableEncoder.fit(data.take(train))
        X, X_test = (encoding.transform(data.features.take(rows)) for rows in (train, test))
        ranks = pd.Index(ranked).get_indexer(encoding.sources())
        by_size = []
        for used in (np.flatnonzero(ranks < max(count, ranks.min() + 1)) for count in counts):
            scores = forest_scores(X[:, used], Y[train], X_test[:, used], 0)
            by_size.append(
                measure(Y[test], scores > 0.5, scores, [""] * Y.shape[1])[selector.scoring]
            )
        return by_size

    scores = pd.DataFrame(map_threads(score, halves[:HALVES], selector.n_jobs))
    return pd.DataFrame(
        {"share": np.divide(counts, width), "mean": scores.mean(), "error": scores.sem()}
    )
