"""Writing a table a few rows at a time. A new format is one class, and a row in `WRITERS`."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from skewless.core import limits
from skewless.io.dates import written_dates
from skewless.io.files import atomic
from skewless.io.writing import tidy, write_delimited_rows, write_json_rows, write_table
from skewless.table.table import Table, with_columns


class TableWriter:
    """Holds the rows until the end, for a format that cannot be added to.

    Whatever a writer enters into `stack` is closed when the table is done, or has failed.
    """

    def __init__(self, path: Path, stack: ExitStack) -> None:
        self.path = path
        self.stack = stack
        self.rows = 0
        self._held: list[pd.DataFrame] = []

    def settle(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Give a user's columns the types that they are written in, which depend on all cells."""
        return tidy(frame)

    def add(self, frame: pd.DataFrame) -> None:
        """Write more rows."""
        self._write(frame)
        self.rows += len(frame)

    def _write(self, frame: pd.DataFrame) -> None:
        limits.check_shape(self.rows + len(frame), frame.shape[1])
        self._held.append(frame)

    def finish(self) -> None:
        """Write whatever is still held."""
        if self._held:
            write_table(Table.of(pd.concat(self._held)), self.path)


class DelimitedWriter(TableWriter):
    """CSV or TSV."""

    def __init__(self, path: Path, stack: ExitStack) -> None:
        super().__init__(path, stack)
        draft = stack.enter_context(atomic(path))
        self._stream = stack.enter_context(draft.open("w", encoding="utf-8", newline=""))

    def settle(self, frame: pd.DataFrame) -> pd.DataFrame:
        dates = {
            name: written_dates(column)
            for name, column in frame.items()
            if column.dtype.kind == "M"
        }
        return tidy(with_columns(frame, dates))

    def _write(self, frame: pd.DataFrame) -> None:
        separator = "\t" if self.path.suffix.lower() == ".tsv" else ","
        write_delimited_rows(frame, self._stream, separator, with_header=self.rows == 0)


class JsonLinesWriter(DelimitedWriter):
    """An object on each line."""

    def _write(self, frame: pd.DataFrame) -> None:
        write_json_rows(frame, self._stream)


class ParquetWriter(TableWriter):
    """Parquet, with the types of the first rows."""

    _writer: parquet.ParquetWriter

    def _write(self, frame: pd.DataFrame) -> None:
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        if self.rows == 0:
            draft = self.stack.enter_context(atomic(self.path))
            self._writer = self.stack.enter_context(parquet.ParquetWriter(draft, table.schema))
        self._writer.write_table(table.cast(self._writer.schema))


WRITERS: dict[str, type[TableWriter]] = {
    ".csv": DelimitedWriter,
    ".tsv": DelimitedWriter,
    ".jsonl": JsonLinesWriter,
    ".parquet": ParquetWriter,
}


@contextmanager
def open_table(path: Path) -> Iterator[TableWriter]:
    """Yield a writer for a checked path. The file appears only if the block ends without error."""
    with ExitStack() as stack:
        writer = WRITERS.get(path.suffix.lower(), TableWriter)(path, stack)
        yield writer
        writer.finish()
