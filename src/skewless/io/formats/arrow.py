"""Parquet and Feather files, which Arrow reads."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from pyarrow import parquet

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.parallel.threads import thread_count
from skewless.io.formats.file import File
from skewless.table.cells import arrow_frame
from skewless.table.raw import RawTable, SourceLines
from skewless.table.table import Table

#: Values in one chunk of a Parquet file, counting each 16 bytes of text as one.
CHUNK_VALUES = 5_000_000

#: Up to this many columns are not copied into one block. pandas is slow on very many blocks.
_NARROW = 50
_INDEXES = ("__index_level_", "__null_dask_index__")


def read_parquet(file: File, columns: Collection[str] | None = None, title: str = "") -> RawTable:
    """Read a Parquet file, or those of `columns` that it has."""
    use_threads = thread_count(None) > 1
    try:
        reader = _open_parquet(pa.BufferReader(file.read_bytes()))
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


def parquet_chunks(
    file: File, columns: Collection[str] = (), title: str = ""
) -> Iterator[RawTable]:
    """Yield the rows of a Parquet file of any length, a chunk at a time.

    If it has any of `columns`, only those are read.
    """
    if file.is_packed:
        yield read_parquet(file)
        return
    try:
        with _open_parquet(file.path, buffer_size=2**16, pre_buffer=False) as reader:
            n_rows = reader.metadata.num_rows
            groups = [reader.metadata.row_group(at) for at in range(reader.num_row_groups)]
            parts = [group.column(at) for group in groups for at in range(group.num_columns)]
            names = tuple(name for name in reader.schema_arrow.names if name.strip() in columns)
            parts = [part for part in parts if part.path_in_schema.startswith(names)] or parts
            values = sum(max(part.num_values, part.total_uncompressed_size // 16) for part in parts)
            done = 0
            size = max(1, n_rows * CHUNK_VALUES // max(values, 1))
            for batch in reader.iter_batches(size, columns=[*names] or None, use_threads=False):
                table = arrow_columns(pa.Table.from_batches([batch]), use_threads=False)
                lines = SourceLines(
                    title or file.path.name, "row", done + 1 + np.arange(len(table))
                )
                done += len(table)
                yield RawTable(table, [lines], share_read=done / n_rows)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"It is not a whole Parquet file ({error}).") from None


def _open_parquet(source: Any, **options: Any) -> parquet.ParquetFile:
    # In nanoseconds, Spark's timestamps would overflow after the year 2262.
    return parquet.ParquetFile(source, coerce_int96_timestamp_unit="us", **options)


def arrow_columns(table: pa.Table, use_threads: bool) -> Table:
    """Convert an Arrow table, without any unnamed index that pandas or Dask saved in it."""
    kept = [at for at, name in enumerate(table.column_names) if not name.startswith(_INDEXES)]
    names = [table.column_names[at].strip() for at in kept]
    table = table.select(kept).rename_columns(names)
    how = {"use_threads": use_threads, "split_blocks": len(names) <= _NARROW}
    return Table(arrow_frame(table, integer_object_nulls=True, **how), names)


def read_feather(file: File) -> RawTable:
    """Read a Feather (version 2) file or an Arrow stream, a batch of rows at a time."""
    use_threads = thread_count(None) > 1
    source = pa.BufferReader(file.read_bytes())
    batches = []
    n_rows = 0
    n_bytes = 0
    try:
        if file.start.startswith(b"ARROW1"):
            reader = pa.ipc.open_file(source)
            stored = map(reader.get_batch, range(reader.num_record_batches))
        else:
            reader = pa.ipc.open_stream(source)
            stored = reader
        for batch in stored:
            n_rows += batch.num_rows
            n_bytes += batch.nbytes
            limits.check_shape(n_rows, batch.num_columns)
            limits.check_limit(n_bytes, limits.FILE_BYTES, "bytes")
            batch.validate(full=True)
            batches.append(batch)
        table = arrow_columns(pa.Table.from_batches(batches, reader.schema), use_threads)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"It is not a whole Feather file of version 2 ({error}).") from None
    return RawTable.numbered(table, file.path.name)
