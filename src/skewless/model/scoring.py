"""From parsed columns to scores, a batch of rows at a time."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from skewless.columns.encoder import TableEncoder
from skewless.core.errors import InputError
from skewless.core.parallel.threads import spans
from skewless.core.types import Array
from skewless.predictors.base import Predictor
from skewless.table.table import Table

#: Features or scores held at once while predicting.
BATCH_VALUES = 5_000_000


def batches(table: Table, n_labels: int, size: int | None = None) -> Iterator[Table]:
    """Yield a few rows at a time, so that the features of all rows are never held."""
    size = size or max(1000, BATCH_VALUES // max(n_labels, len(table.names), 250))
    for rows in spans(len(table), size):
        yield table if len(table) <= size else table.take(np.arange(rows.start, rows.stop))


def score(encoding: TableEncoder, predictor: Predictor, table: Table) -> Array:
    """Return rows × labels scores, or refuse rows for which they are not finite."""
    with np.errstate(all="ignore"):
        X = encoding.transform(table)
        # Sharing one row between threads would take longer than scoring it.
        run = predictor.scores if len(table) == 1 else predictor.scores_in_batches
        scores = run(X) if _is_finite(X) else None
    if scores is None or not np.isfinite(scores).all():
        raise InputError(
            "The model's scores are not finite: either its file is damaged, or these rows hold "
            "values far beyond any that it was trained on."
        )
    return scores


def _is_finite(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or bool(np.isfinite(X.sum()))
