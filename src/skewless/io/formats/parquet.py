"""Parquet files."""

from collections.abc import Collection

import pyarrow as pa
from pyarrow import parquet

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.parallel.threads import thread_count
from skewless.io.formats.file import File
from skewless.table.cells import arrow_frame
from skewless.table.raw import RawTable
from skewless.table.table import Table

_INDEXES = ("__index_level_", "__null_dask_index__")


def read_parquet(file: File, columns: Collection[str] | None = None, title: str = "") -> RawTable:
    """Read a Parquet file, or those of `columns` that it has."""
    use_threads = thread_count(file.options.n_jobs) > 1
    try:
        reader = parquet.ParquetFile(pa.BufferReader(file.content))
        limits.check_shape(reader.metadata.num_rows, reader.metadata.num_columns)
        groups = [reader.metadata.row_group(at) for at in range(reader.num_row_groups)]
        limits.check_limit(sum(g.total_byte_size for g in groups), limits.FILE_BYTES, "bytes")
        # This counts the items of lists too, which may take almost no room in the file.
        values = sum(g.column(at).num_values for g in groups for at in range(g.num_columns))
        limits.check_limit(values, limits.CELLS, "cells")
        names = reader.schema_arrow.names
        names = [name for name in names if columns is None or name.strip() in columns]
        table = arrow_columns(reader.read(names, use_threads=use_threads), use_threads)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"It is not a whole Parquet file ({error}).") from None
    return RawTable.numbered(table, title or file.path.name)


def arrow_columns(table: pa.Table, use_threads: bool) -> Table:
    """Convert an Arrow table, without any unnamed index that pandas or Dask saved in it."""
    kept = [at for at, name in enumerate(table.column_names) if not name.startswith(_INDEXES)]
    frame = arrow_frame(
        table.select(kept), ignore_metadata=True, integer_object_nulls=True, use_threads=use_threads
    )
    return Table.of(frame.rename(columns=str.strip))
