"""A folder of Parquet files that are one table, as Dask, Spark and pandas write them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.types import PathLike
from skewless.io.formats.arrow import parquet_chunks, read_parquet
from skewless.io.formats.file import File
from skewless.io.formats.registry import check_cell_sizes, naming_file
from skewless.table.raw import RawTable, stack

_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"
#: What marks each format that keeps a log of which files are current.
_TABLE_FORMATS = {
    "a Delta Lake": "_delta_log",
    "an Iceberg": "metadata/*.metadata.json*",
    "a Hudi": ".hoodie",
}


@dataclass(frozen=True)
class Part:
    """One file, its place in the folder, and the columns that folders such as year=2024 give."""

    path: Path
    place: Path
    keys: dict[str, object]
    rows: int

    def read(self, columns: list[str] | None = None) -> RawTable:
        """Read all its columns, or some."""
        with naming_file(self.place.as_posix()):
            raw = read_parquet(File(self.path), columns, self.place.as_posix())
        return self._with_keys(raw, columns)

    def chunks(self, columns: list[str] | None = None) -> Iterator[RawTable]:
        """Read it a chunk at a time. It may give more than the `columns` that are asked for."""
        with naming_file(self.place.as_posix()):
            for raw in parquet_chunks(File(self.path), columns or (), self.place.as_posix()):
                yield self._with_keys(raw, columns)

    def _with_keys(self, raw: RawTable, columns: list[str] | None) -> RawTable:
        check_cell_sizes(raw)
        wanted = {*(columns or self.keys)}.difference(raw.table.names)
        keys = {key: value for key, value in self.keys.items() if key in wanted}
        if not keys:
            return raw
        return replace(raw, table=raw.table.hstack(pd.DataFrame(keys, range(len(raw.table)))))


def list_parts(folder: PathLike) -> list[Part]:
    """Return the files that have rows, with part.2 before part.10."""
    from pyarrow import dataset

    root = Path(folder).resolve()
    _refuse_table_formats(root)
    try:
        files = dataset.dataset(root, format="parquet").get_fragments()
        parts = [
            Part(
                Path(file.path),
                Path(file.path).relative_to(root),
                _partition_keys(Path(file.path).relative_to(root)),
                file.metadata.num_rows,
            )
            for file in files
        ]
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{root.name} is not a folder of whole Parquet files ({error}).") from None
    if not any(part.rows for part in parts):
        raise InputError(f"The folder {root.name} holds no Parquet file with rows.")

    def by_numbers(part: Part) -> str:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(20), part.place.as_posix())

    return sorted((part for part in parts if part.rows), key=by_numbers)


def _partition_keys(place: Path) -> dict[str, object]:
    """Return the values that folders give. They are text, so that store=007 keeps its zeros."""
    pairs = [map(unquote, name.split("=", 1)) for name in place.parent.parts if "=" in name]
    return {key: None if value == _HIVE_NULL else value for key, value in pairs}


def _refuse_table_formats(root: Path) -> None:
    """Refuse a table whose folder also holds the files of its earlier versions."""
    partitions = takewhile(
        lambda folder: "=" in folder.name or folder.name == "data", [root, *root.parents]
    )
    for folder in [root, *(partition.parent for partition in partitions)]:
        for name, pattern in _TABLE_FORMATS.items():
            if any(folder.glob(pattern)):
                raise InputError(
                    f"{folder.name} is {name} table, whose folder also holds deleted and replaced "
                    "rows; export its current version as plain Parquet, and name that."
                )


def read_folder(folder: Path) -> RawTable:
    """Read all the parts as one table."""
    parts = list_parts(folder)
    limits.check_limit(sum(part.path.stat().st_size for part in parts), limits.FILE_BYTES, "bytes")
    first = parts[0].read()
    limits.check_shape(sum(part.rows for part in parts), len(first.table.names))
    return stack([first, *(part.read() for part in parts[1:])])
