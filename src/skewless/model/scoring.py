"""From converted columns to scores, a batch of rows at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.parallel.threads import spans
from skewless.core.types import Array
from skewless.table.table import Table

if TYPE_CHECKING:
    from skewless.model.model import Model

#: Features or scores held at once while predicting.
BATCH_VALUES = 5_000_000


def scored_batches(
    model: "Model", table: Table, size: int | None = None
) -> Iterator[tuple[Table, Array]]:
    """Yield a few rows at a time with their scores, so that their features are never all held."""
    if len(table) == 0:
        raise InputError("There are no rows to predict.")
    size = size or max(1000, BATCH_VALUES // max(len(model.thresholds), len(table.names), 250))
    for rows in spans(len(table), size):
        batch = table if len(table) <= size else table.take(np.arange(rows.start, rows.stop))
        with np.errstate(all="ignore"):
            X = model.encoding.transform(batch)
            scores = model.predictor.scores_in_batches(X) if _is_finite(X) else None
        if scores is None or not np.isfinite(scores).all():
            raise InputError(
                "The model's scores are not finite: either its file is damaged, or these rows "
                "hold values far beyond any that it was trained on."
            )
        yield batch, scores


def table_scores(model: "Model", table: Table) -> Iterator[Array]:
    """Yield the scores alone, for a caller that will hold them all."""
    check_size(model, table)
    return (scores for _, scores in scored_batches(model, table))


def check_size(model: "Model", table: Table) -> None:
    """Refuse a table whose predictions are too many to hold at once."""
    limits.check_limit(len(table) * len(model.thresholds), limits.CELLS, "predictions")


def _is_finite(X: Any) -> bool:
    return isinstance(X, pd.DataFrame) or bool(np.isfinite(X.sum()))
