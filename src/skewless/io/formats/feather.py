"""Feather files, which are Arrow's own format on disk."""

import pyarrow as pa

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.parallel.threads import thread_count
from skewless.io.formats.file import File
from skewless.io.formats.parquet import arrow_columns
from skewless.table.raw import RawTable


def read_feather(file: File) -> RawTable:
    """Read a Feather (version 2) file or an Arrow stream, a batch of rows at a time."""
    use_threads = thread_count(file.options.n_jobs) > 1
    source = pa.BufferReader(file.content)
    batches = []
    n_rows = 0
    n_bytes = 0
    try:
        if file.content.startswith(b"ARROW1"):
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
