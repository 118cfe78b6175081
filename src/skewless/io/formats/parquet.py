"""Parquet files."""

from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.io.columns import Columns
from skewless.io.files import read_bytes
from skewless.io.sheet import Sheet


def read_parquet(path: Path, columns: list[str] | None = None, title: str = "") -> Sheet:
    """Read a Parquet file, or those of `columns` that it has."""
    try:
        file = parquet.ParquetFile(pa.BufferReader(read_bytes(path)))
        limits.check_shape(file.metadata.num_rows, file.metadata.num_columns)
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        limits.check_limit(sum(g.total_byte_size for g in groups), limits.FILE_BYTES, "bytes")
        names = [
            name
            for name in file.schema_arrow.names
            if not name.startswith(("__index_level_", "__null_dask_index__"))
        ]
        names = [name for name in names if columns is None or name.strip() in columns]
        frame = file.read(names).to_pandas(ignore_metadata=True, integer_object_nulls=True)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"It is not a whole Parquet file ({error}).") from None
    return Sheet.numbered(Columns.of(frame.rename(columns=str.strip)), title or path.name)
