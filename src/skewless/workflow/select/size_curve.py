"""What each number of columns scores, on rows that played no part in ranking them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from skewless.core.checks import best_layout
from skewless.core.errors import InputError
from skewless.core.targets import Target
from skewless.core.threads import map_threads
from skewless.core.types import Array
from skewless.encoding.table import TableEncoder
from skewless.io.dataset import Dataset
from skewless.metrics.prediction import measure
from skewless.model.column_ranking import rank_columns
from skewless.selection.chance import HeldOut, auc_against_chance
from skewless.selection.ensemble import EnsembleSelector
from skewless.selection.sizes import AUTO_FOLDS, AUTO_SHARES, count_to_keep, predict_held_out
from skewless.splitting.folds import inner_folds
from skewless.splitting.stratify import group_numbers
from skewless.stats.t_test import corrected_t_test

#: A table with at most this many columns is scored at every size.
FEW_COLUMNS = 12
#: To save time, each forest is small, and a fold picks only so many columns one at a time.
N_TREES = 32
FOLD_PICKS = 100


class SizeCurve(NamedTuple):
    """A row per size, with the best size's AUC and the AUC that shuffled labels seldom exceed."""

    sizes: pd.DataFrame
    best_auc: float
    chance_auc: float


def sizes_to_try(width: int, fewest: int, kept: int | None) -> list[int]:
    """List numbers of columns from `fewest` to all, with the number `kept` among them."""
    counts = {count_to_keep(share, width) for share in AUTO_SHARES} | {kept or width}
    counts |= {count for count in (1, 3, 10, 30) if 2 * count <= min(counts)}
    if width <= FEW_COLUMNS:
        counts = set(range(1, width + 1))
    return sorted({max(count, fewest) for count in counts})


def size_curve(
    data: Dataset,
    labels: Array,
    counts: list[int],
    selector: EnsembleSelector,
    seed: int,
    step: Callable[[str], None],
) -> SizeCurve | None:
    """Cross-validate each count on some labels, or return None if the rows are too few for that."""
    groups = group_numbers(data.groups, len(data))
    if groups.max() == 0:
        return None
    Y = data.target().per_class()[:, labels]
    folds = []
    values = []
    for train, test in inner_folds(data.target().matrix, AUTO_FOLDS, data.groups, seed):
        step("Scoring sizes")
        results = _predict_fold(data, train, test, labels, counts, selector, seed)
        if results is None or np.isnan(Y[test]).all():
            continue
        names = [""] * len(labels)
        values.append([measure(Y[test], *result, names)[selector.scoring] for result in results])
        folds.append(HeldOut(Y[test], groups[test], np.array([scores for _, scores in results])))
    table = pd.DataFrame(values, columns=counts).dropna()
    if len(table) < 2:
        return None
    return SizeCurve(_summarise(table), *auc_against_chance(folds, seed))


def _predict_fold(
    data: Dataset,
    train: Array,
    test: Array,
    labels: Array,
    counts: list[int],
    selector: EnsembleSelector,
    seed: int,
) -> list[tuple[Array, Array]] | None:
    """Return predictions and scores for each count, or None if the training rows teach nothing."""
    training = data.take(train)
    try:
        ranking = rank_columns(training, selector, min(counts[-1], FOLD_PICKS))
        encoder = TableEncoder.fit(training)
        X = encoder.transform(training.features)
    except InputError:  # the whole table was ranked, so it is these rows that lack something
        return None
    X_test = encoder.transform(data.features.take(test))
    ranks = pd.Index(ranking.columns).get_indexer(encoder.sources())
    target = training.target()
    if target.classes is None:
        target = Target(target.matrix[:, labels], [""] * len(labels))

    def predict(count: int) -> tuple[Array, Array]:
        used = np.flatnonzero(ranks < max(count, ranks.min() + 1))
        part = X[:, used] if selector.estimator is not None else best_layout(X[:, used])
        predicted, scores = predict_held_out(
            selector.estimator, part, target, X_test[:, used], seed, N_TREES
        )
        scored = slice(None) if target.classes is None else labels
        return predicted[:, scored], scores[:, scored]

    # An unknown estimator may not be safe in threads.
    return map_threads(predict, counts, selector.n_jobs if selector.estimator is None else 1)


def _summarise(scores: pd.DataFrame) -> pd.DataFrame:
    """Turn folds × counts into a row per count, with intervals that allow for shared rows."""
    width = scores.columns[-1]
    test_to_train = 1 / (len(scores) - 1)
    rows = []
    for count, values in scores.items():
        mean = corrected_t_test(values.to_numpy(), test_to_train)
        gain = corrected_t_test((values - scores[width]).to_numpy(), test_to_train)
        rows.append(
            {
                "features": count,
                "share": count / width,
                "mean": mean.difference,
                "error": values.sem(),
                "low": max(mean.low, 0),
                "high": min(mean.high, 1),
                "gain": gain.difference,
                "gain_low": max(gain.low, -1),
                "gain_high": min(gain.high, 1),
            }
        )
    return pd.DataFrame(rows).set_index("features")
