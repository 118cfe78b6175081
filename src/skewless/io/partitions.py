"""A folder of Parquet files that are one table, as Dask, Spark and pandas write them."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.io.files import PathLike, check_folder, draft_in
from skewless.io.formats.file import File, FileOptions
from skewless.io.formats.parquet import read_parquet
from skewless.io.sizes import check_cell_sizes
from skewless.table.raw import RawTable, stack


@dataclass(frozen=True)
class Part:
    """One file, its place in the folder, and the columns that folders such as year=2024 spell."""

    path: Path
    place: Path
    keys: dict[str, object]
    rows: int

    def read(self, columns: list[str] | None = None) -> RawTable:
        """Read all its columns, or some."""
        try:
            sheet = read_parquet(File(self.path, FileOptions()), columns, self.place.as_posix())
        except ValueError as error:
            raise InputError(f"{self.place}: {error}") from None
        check_cell_sizes(sheet)
        wanted = {*(columns or self.keys)}.difference(sheet.table.names)
        keys = pd.DataFrame({k: v for k, v in self.keys.items() if k in wanted}, range(self.rows))
        return replace(sheet, table=sheet.table.hstack(keys))


def list_parts(folder: PathLike) -> list[Part]:
    """Return the files that have rows, with part.2 before part.10."""
    from pyarrow import dataset

    root = Path(folder).resolve()
    try:
        files = dataset.dataset(root, format="parquet", partitioning="hive").get_fragments()
        parts = [
            Part(
                Path(file.path),
                Path(file.path).relative_to(root),
                dataset.get_partition_keys(file.partition_expression),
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


def read_folder(folder: Path) -> RawTable:
    """Read all the parts as one table."""
    parts = list_parts(folder)
    limits.check_limit(sum(part.path.stat().st_size for part in parts), limits.FILE_BYTES, "bytes")
    first = parts[0].read()
    limits.check_shape(sum(part.rows for part in parts), len(first.table.names))
    return stack([first, *(part.read() for part in parts[1:])])


@contextmanager
def atomic_folder(path: PathLike, source: PathLike) -> Iterator[Path]:
    """Yield a folder to fill, which becomes `path` only once it is whole. Nothing is replaced."""
    path = Path(path).resolve()
    if path.is_relative_to(Path(source).resolve()):
        raise InputError(f"{path.name} would become part of the input; write it somewhere else.")
    if path.is_file() or (path.is_dir() and any(path.iterdir())):
        raise InputError(f"{path.name} already exists; remove it, or choose another name.")
    check_folder(path.parent)
    draft = draft_in(path.parent)
    draft.mkdir()
    try:
        yield draft
        if path.is_dir():
            path.rmdir()  # Windows renames nothing onto a folder, even an empty one
        draft.replace(path)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
