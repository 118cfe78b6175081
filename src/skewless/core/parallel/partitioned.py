"""Dask arrays and frames, which are recognised without importing Dask."""

from typing import Any

import numpy as np

from skewless.core.errors import InputError
from skewless.core.parallel.cluster import current_client
from skewless.core.types import Array, TableLike


def is_partitioned(table: TableLike) -> bool:
    """Whether a table is a Dask collection."""
    return hasattr(table, "__dask_graph__")


def compute(*lazy: Any) -> tuple[Any, ...]:
    """Compute on the cluster that a workflow named, or else wherever Dask would."""
    import dask

    return dask.compute(*lazy, scheduler=current_client())


def persist(*lazy: Any) -> tuple[Any, ...]:
    """Compute as `compute` does, but leave the results on the workers."""
    import dask

    return dask.persist(*lazy, scheduler=current_client())


def gathered(table: TableLike) -> TableLike:
    """Bring a small table into this process, if it is a Dask collection."""
    return compute(table)[0] if is_partitioned(table) else table


def row_blocks(table: TableLike) -> list[Any]:
    """Return a delayed array or frame for each block of whole rows."""
    if table.ndim != 2:
        raise InputError(f"X must be rows × columns, but it has {table.ndim} dimensions.")
    if hasattr(table, "rechunk") and table.numblocks[1] > 1:
        table = table.rechunk({1: -1})
    return list(np.ravel(table.to_delayed()) if hasattr(table, "chunks") else table.to_delayed())


def take_lazily(table: TableLike, rows: Array) -> TableLike:
    """Pick rows by their sorted positions, leaving them on the workers."""
    if hasattr(table, "chunks"):
        return (table.compute_chunk_sizes() if np.isnan(table.shape[0]) else table)[rows]
    import dask.dataframe

    parts = table.to_delayed()
    starts = np.cumsum([0, *compute(*map(dask.delayed(len), parts))])
    rows_by_part = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    taken = [
        part.take(chosen - at)
        for part, chosen, at in zip(parts, rows_by_part, starts, strict=False)
    ]
    return dask.dataframe.from_delayed(taken, meta=table.head(0, compute=False))
