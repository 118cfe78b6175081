"""Writing one part of a Parquet folder."""

from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from skewless.core.errors import InputError
from skewless.io.files import atomic
from skewless.io.partitions import Part


def write_part(table: pa.Table, folder: Path, part: Part) -> None:
    if not folder.is_dir():
        raise InputError("A worker cannot see the output folder; put it on a disk that all share.")
    (folder / part.place).parent.mkdir(parents=True, exist_ok=True)
    with atomic(folder / part.place) as draft:
        parquet.write_table(table, draft)
