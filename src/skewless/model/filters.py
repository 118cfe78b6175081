"""The label and column filters of the NaNUML paper's protocol."""

import numpy as np

from skewless.core.errors import InputError
from skewless.io.dataset import Dataset
from skewless.metrics.imbalance import label_imbalance

PAPER_PROTOCOL = {"half_splits": True, "min_positives": 20, "max_imbalance": 50}
PAPER_REPEATS = 10


def filter_labels(data: Dataset, min_positives: int | None, max_imbalance: float | None) -> Dataset:
    """Keep the labels with enough positives, and a ratio of classes under `max_imbalance`."""
    labels = label_imbalance(data.Y.to_numpy(np.float32))
    kept = labels["positives"] >= (min_positives or 0)
    if max_imbalance is not None:
        kept &= labels["imbalance_ratio"] < max_imbalance
    if not kept.any():
        raise InputError(f"No label of {data.name} passes `min_positives` and `max_imbalance`.")
    return data.with_labels(data.Y.columns[kept].tolist())


def commonest_columns(data: Dataset, count: int) -> Dataset:
    """Keep the columns that are most often neither zero nor blank, ties to the earlier."""
    if count < 1:
        raise InputError(f"`top_columns` must be at least 1, not {count}.")
    table = data.features.select(data.learnt_columns)
    if table.is_sparse:
        X = table.values
        filled = np.bincount(X.indices[~np.isnan(X.data)], minlength=X.shape[1])
    else:
        filled = ((table.values != 0) & table.values.notna()).sum().to_numpy()
    chosen = np.sort(np.argsort(-filled, kind="stable")[:count])
    return data.with_features([table.names[at] for at in chosen])
