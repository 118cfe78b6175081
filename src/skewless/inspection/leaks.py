"""Finding columns that give a label away, such as one that was filled in after the event."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.stats import rankdata

from skewless.columns.category import category_codes
from skewless.columns.encoder import TableEncoder
from skewless.core.arrays.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.parallel.threads import map_threads
from skewless.core.types import Array, Matrix
from skewless.core.words import listed
from skewless.data.dataset import Dataset
from skewless.selection.levels import encode_levels
from skewless.selection.tables import auc_with_classes
from skewless.stats.weighted_sample import draw_sample

#: One feature's AUC, or a category column's Cramér's V, from which it is suspect.
SUSPECT = 0.98
#: Below this AUC, a measurement is suspect only if it stands far above the other columns: if it
#: misorders under a `LEAD`th as many pairs of rows as the best column that is not suspect.
CERTAIN = 0.999
LEAD = 4
#: Rows of each class that it takes for that not to be chance.
FEWEST_ROWS = 5
#: Up to this many rows × features × labels, NumPy is done before a kernel would have loaded.
FEW_VALUES = 2_000_000
#: Before a warning, a much larger table is cut to so many rows, keeping the rare ones.
SAMPLE_ROWS = 100_000


def find_leaks(
    data: Dataset, X: Matrix, sources: Array, n_jobs: int | None
) -> dict[str, list[str]]:
    """Return the labels that each suspect column predicts. X is the encoded table."""
    if [data.kinds[name] for name in data.learnt_columns] in (["text"], ["ngrams"], ["smiles"]):
        return {}  # a word that names a label is then the signal, and there is nothing to drop
    Y = data.Y.to_numpy(np.float32)
    labels = np.flatnonzero(np.minimum((Y == 1).sum(axis=0), (Y == 0).sum(axis=0)) >= FEWEST_ROWS)
    aucs: Callable[[Array], Array]
    if X.shape[0] * X.shape[1] * Y.shape[1] <= FEW_VALUES:
        aucs = partial(_aucs_by_ranks, to_dense(X))
    else:
        aucs = partial(auc_with_classes, encode_levels(X, n_jobs))

    # Several categories may share the work of giving a label away, so each column is one test.
    # A number or a date has two categories, since it may be filled in only after the event.
    categories = {}
    for name in data.learnt_columns:
        if data.kinds[name] == "category":
            codes = category_codes(data.features.column(name))
            if codes.max() < len(Y) / 5:
                categories[name] = codes
        elif data.kinds[name] in ("number", "date") and not data.features.is_sparse:
            is_missing = data.features.column(name).isna().to_numpy()
            if is_missing.any():
                categories[name] = is_missing.astype(int)

    def suspects(label: int) -> set[str]:
        classes = np.nan_to_num(Y[:, label], nan=-1).astype(np.int32)
        whole = {name for name in categories if _cramers_v(categories[name], classes) >= SUSPECT}
        return whole.union(sources[_suspect_features(X, sources, classes, aucs(classes))])

    leaks: dict[str, list[str]] = {}
    names = data.label_names
    for label, columns in zip(labels, map_threads(suspects, labels.tolist(), n_jobs), strict=True):
        for column in columns:
            leaks.setdefault(column, []).append(names[label])
    return {name: leaks[name] for name in data.learnt_columns if name in leaks}


def _suspect_features(X: Matrix, sources: Array, classes: Array, aucs: Array) -> list[int]:
    """Return the features whose AUC is too high to be honest.

    Several sensors of a worn machine all score well, and the best of them is no leak. A flag is
    different: it has one value for a whole class, as a refund is zero unless there was a fraud.
    """
    high = np.flatnonzero(aucs >= SUSPECT).tolist()
    if not high:
        return []
    runner_up = aucs[~np.isin(sources, sources[high])].max(initial=0.5)
    least = min(CERTAIN, 1 - (1 - runner_up) / LEAD)
    return [at for at in high if aucs[at] >= least or _is_flag(to_dense(X[:, [at]])[:, 0], classes)]


def _is_flag(values: Array, classes: Array) -> bool:
    """Whether nine in ten rows of either class have the same value."""
    counts = [np.unique(values[classes == value], return_counts=True)[1] for value in (0, 1)]
    return any(of_class.max() >= 0.9 * of_class.sum() for of_class in counts)


def _aucs_by_ranks(X: Array, classes: Array) -> Array:
    """Return each feature's AUC in its better direction. A class is 0, 1, or -1 if unknown."""
    ranks = rankdata(X[classes >= 0], axis=0)
    is_positive = classes[classes >= 0] == 1
    difference = ranks[is_positive].mean(axis=0) - ranks[~is_positive].mean(axis=0)
    return 0.5 + np.abs(difference) / len(ranks)


def _cramers_v(codes: Array, classes: Array) -> float:
    """With two classes, V² is the share of their variance that the categories explain."""
    counts = np.bincount(3 * codes + classes + 1, minlength=3 * (codes.max() + 1))
    _, negatives, positives = counts.reshape(-1, 3).T
    sizes = negatives + positives
    rate = positives.sum() / sizes.sum()
    explained = np.sum((positives - rate * sizes) ** 2 / np.maximum(sizes, 1))
    return np.sqrt(explained / (sizes.sum() * rate * (1 - rate)))


def leak_warnings(data: Dataset) -> list[str]:
    """Look for leaks, and warn of them in one sentence."""
    if len(data) > 2 * SAMPLE_ROWS:
        data = data.take(np.flatnonzero(draw_sample(data.target().matrix, SAMPLE_ROWS, 0)))
    encoder = TableEncoder.fit(data)
    try:
        leaks = find_leaks(data, encoder.transform(data.features), encoder.sources(), None)
    except InputError:  # the columns give no features, which each method reports itself
        return []
    sentence = (
        f"{listed(leaks)} may give labels away. Unless that is known before the labels are, the "
        "scores are too good: leave it out with `drop`."
    )
    return [sentence] if leaks else []
