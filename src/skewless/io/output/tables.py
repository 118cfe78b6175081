"""Tables to CSV, TSV, Excel, Parquet, JSON Lines and ARFF: atomically, and with text as text.

Standard output and databases get theirs by way of a temporary CSV or Parquet file.
"""

import io
import json
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import xlsxwriter
from pyarrow import parquet
from xlsxwriter.exceptions import FileCreateError

from skewless.columns.date import written_dates
from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.locations import Database, Location, Pipe, database_at, location_of
from skewless.core.parallel.threads import spans
from skewless.core.types import PathLike
from skewless.io.databases.writing import check_table, write_rows
from skewless.io.formats.arff import label_list
from skewless.io.output.arff import arff_lines, label_xml
from skewless.io.output.atomic import atomic, check_output
from skewless.io.pipe import send_output
from skewless.table.cells import as_text, cell_text
from skewless.table.table import Table, with_columns

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".arff")
_FORMULA = re.compile(r"(?!-?\d+\.?\d*(?:e[-+]?\d+)?$)'*\s*[=+\-@]")


def check_table_output(
    output: PathLike, inputs: Sequence[PathLike] = (), if_exists: str = "fail"
) -> Location:
    """Refuse an output that has no known format, or that would replace an input."""
    location = location_of(output)
    if isinstance(location, Database):
        if not location.is_server:
            check_output(location)
        check_table(location, filter(None, map(database_at, map(location_of, inputs))), if_exists)
        return location
    if if_exists != "fail":
        raise InputError("`if_exists` has no effect unless the output is a table in a database.")
    if isinstance(location, Pipe):
        return location
    path = check_output(location, inputs)
    if path.suffix.lower() not in FORMATS:
        raise InputError(
            f"Cannot write {path.name}: its name must end in {', '.join(FORMATS)}, or name a "
            "database's table, as shop.db#predictions does."
        )
    if path.suffix.lower() == ".arff":
        arffs = [Path(other) for other in inputs if ".arff" in Path(other).name.lower()]
        check_output(path.with_suffix(".xml"), filter(None, map(label_list, arffs)))
        _check_label_list(path)
    return path


def _check_label_list(arff: Path, labels: Sequence[str] = ()) -> None:
    """Refuse to replace the XML beside an ARFF output, unless it is that file's label list."""
    xml = arff.with_suffix(".xml")
    if not xml.exists():
        return
    try:
        root = ElementTree.parse(xml).getroot()
    except (ElementTree.ParseError, LookupError, ValueError):
        root = ElementTree.Element("unreadable")
    is_label_list = root.tag.rpartition("}")[2] == "labels"
    names = {label.get("name") for label in root.iterfind(".//{*}label")}
    of_other_data = bool(labels) and names != set(labels) and not arff.exists()
    if not is_label_list or of_other_data:
        raise InputError(
            f"The labels of {arff.name} are listed in {xml.name}, which already holds something "
            "else; move that file, or choose another name."
        )


def write_table(
    table: Table,
    path: Location,
    labels: Sequence[str] = (),
    nominal: Collection[str] = (),
    *,
    header: bool = True,
) -> None:
    """Write columns to a checked path. `labels` and `nominal` matter only to ARFF.

    Without a `header`, a CSV, TSV or Excel file starts at the first row.
    """
    if isinstance(path, Database):
        with open_table(path) as writer:
            writer.add(tidy(table.frame()))
        return
    if isinstance(path, Pipe):
        with _delivered(path) as draft:
            _write_delimited(table, draft, ",", header)
        return
    path = Path(path)
    suffix = path.suffix.lower()
    with atomic(path) as draft:
        if suffix == ".arff":
            _check_label_list(path, labels)
            with draft.open("w", encoding="utf-8", newline="\n") as stream:
                lines = arff_lines(table, path.stem, set(labels).difference(nominal), nominal)
                stream.writelines(f"{line}\n" for line in lines)
            if labels:
                with atomic(path.with_suffix(".xml")) as xml:
                    xml.write_bytes(label_xml(list(labels)))
        elif suffix == ".xlsx":
            _write_workbook(table, draft, header)
        elif suffix == ".jsonl":
            with draft.open("w", encoding="utf-8", newline="") as stream:
                write_json_rows(table.frame(), stream)
        elif suffix == ".parquet":
            tidy(table.frame()).to_parquet(draft, index=False)
        else:
            _write_delimited(table, draft, "\t" if suffix == ".tsv" else ",", header)


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Make whole numbers integers, so that 3 is not written as 3.0, and other objects text."""
    changed = {}
    for name, column in frame.items():
        if column.dtype == object:
            changed[name] = _as_text_or_missing(column)
        elif column.dtype.kind == "f":
            known = column.dropna().to_numpy(float)
            if (known == known.round()).all() and (np.abs(known) < 2**53).all():
                changed[name] = column.astype("Int64")
    return with_columns(frame, changed)


def _as_text_or_missing(column: pd.Series) -> pd.Series:
    return as_text(column).replace("", np.nan)


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) else text


def _guarded(texts: pd.Series) -> pd.Series:
    """Guard each cell, looking closely only at those that start with no letter or digit."""
    is_doubtful = texts.str.match("[^A-Za-z0-9]")
    if not is_doubtful.any():
        return texts
    return texts.mask(is_doubtful, texts[is_doubtful].map(guard_formula))


def _write_delimited(table: Table, path: Path, separator: str, header: bool) -> None:
    limits.check_shape(len(table), len(table.names))
    with path.open("w", encoding="utf-8", newline="") as stream:
        for rows in spans(len(table), 1 + 10**7 // len(table.names)) or [slice(0, 0)]:
            frame = tidy(table.take(np.arange(rows.start, rows.stop)).frame())
            write_delimited_rows(frame, stream, separator, with_header=header and rows.start == 0)


def write_delimited_rows(
    frame: pd.DataFrame, stream: TextIO, separator: str, *, with_header: bool
) -> None:
    """Add rows to a CSV or TSV file."""
    texts = [name for name, dtype in frame.dtypes.items() if dtype.kind == "O"]
    guarded = {name: _guarded(as_text(frame[name])) for name in texts}
    dates = {name: written_dates(one) for name, one in frame.items() if one.dtype.kind == "M"}
    header = [*map(guard_formula, frame.columns)] if with_header else False
    with_columns(frame, guarded | dates).to_csv(stream, sep=separator, header=header, index=False)


def write_json_rows(frame: pd.DataFrame, stream: TextIO) -> None:
    """Add rows to a JSON Lines file, in which a missing value is null."""
    for record in frame.astype(object).where(frame.notna(), None).to_dict("records"):
        line = json.dumps(record, default=_json_value)
        if "NaN" in line or "Infinity" in line:
            line = json.dumps(json.loads(line, parse_constant=lambda _: None))
        stream.write(f"{line}\n")


def _json_value(cell: object) -> object:
    if isinstance(cell, np.ndarray | np.number | np.bool_):
        return cell.tolist()
    return sorted(cell, key=str) if isinstance(cell, set | frozenset) else cell_text(cell)


def _write_workbook(table: Table, path: Path, header: bool) -> None:
    advice = "write CSV or Parquet instead of Excel"
    limits.check_limit(len(table), 1_048_575, "rows", advice)
    limits.check_limit(len(table.names), 16_384, "columns", advice)
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    packed = io.BytesIO()  # if a write to a file failed, XlsxWriter would leave its zip open
    with _unwrapping(), xlsxwriter.Workbook(packed, options) as book:
        sheet = book.add_worksheet()
        top = [table.names] if header else []
        for row, cells in enumerate([*top, *table.frame().itertuples(False, None)]):
            for column, cell in enumerate(cells):
                if not (text := cell_text(cell)):
                    continue
                if isinstance(cell, datetime) and cell.year >= 1900:
                    sheet.write_datetime(row, column, cell.replace(tzinfo=None))
                elif _fits_excel(cell):
                    sheet.write_number(row, column, cell)
                else:
                    limits.check_limit(len(text), 32_767, "characters in a cell", advice)
                    sheet.write_string(row, column, text)
    path.write_bytes(packed.getbuffer())


@contextmanager
def _unwrapping() -> Iterator[None]:
    """Raise the `OSError`, such as a full disk, that XlsxWriter wraps in an error of its own."""
    try:
        yield
    except FileCreateError as error:
        raise error.args[0] from None


def _fits_excel(cell: object) -> bool:
    if isinstance(cell, int | np.integer) and not isinstance(cell, bool):
        return abs(int(cell)) < 10**15
    return isinstance(cell, float | np.floating) and bool(np.isfinite(cell))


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
        """Give a user's columns the types that they are written in, alike in every chunk."""
        objects = [name for name, dtype in frame.dtypes.items() if dtype == np.dtype(object)]
        return with_columns(frame, {name: _as_text_or_missing(frame[name]) for name in objects})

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
        floats = {
            name: as_text(column) for name, column in frame.items() if column.dtype.kind == "f"
        }
        return with_columns(frame, floats)  # so that 3 is not written as 3.0

    def _write(self, frame: pd.DataFrame) -> None:
        separator = "\t" if self.path.suffix.lower() == ".tsv" else ","
        write_delimited_rows(frame, self._stream, separator, with_header=self.rows == 0)


class JsonLinesWriter(DelimitedWriter):
    """An object on each line."""

    def settle(self, frame: pd.DataFrame) -> pd.DataFrame:
        dates = {name: written_dates(one) for name, one in frame.items() if one.dtype.kind == "M"}
        return tidy(with_columns(frame, dates))

    def _write(self, frame: pd.DataFrame) -> None:
        write_json_rows(frame, self._stream)


class ParquetWriter(TableWriter):
    """Parquet, with the types of the first rows."""

    _writer: parquet.ParquetWriter

    def settle(self, frame: pd.DataFrame) -> pd.DataFrame:
        integers = frame.select_dtypes("int64").columns  # a later chunk may have missing ones
        return super().settle(frame.astype(dict.fromkeys(integers, "Int64")))

    def _write(self, frame: pd.DataFrame) -> None:
        table = pa.Table.from_pandas(frame, preserve_index=False, nthreads=1)
        if self.rows == 0:
            draft = self.stack.enter_context(atomic(self.path))
            self._writer = self.stack.enter_context(parquet.ParquetWriter(draft, table.schema))
        for first, now in zip(self._writer.schema, table.schema, strict=True):
            if pa.types.is_floating(first.type) and pa.types.is_large_string(now.type):
                raise InputError(
                    f"{now.name!r} began with numbers, and now has text or keys that are too long "
                    "for them; store it as text."
                )
        self._writer.write_table(table.cast(self._writer.schema))


WRITERS: dict[str, type[TableWriter]] = {
    ".csv": DelimitedWriter,
    ".tsv": DelimitedWriter,
    ".jsonl": JsonLinesWriter,
    ".parquet": ParquetWriter,
}


@contextmanager
def open_table(output: Location, if_exists: str = "fail") -> Iterator[TableWriter]:
    """Yield a writer for a checked output, which gets rows only if the block ends without error."""
    with ExitStack() as stack:
        if isinstance(output, Database | Pipe):
            path = stack.enter_context(_delivered(output, if_exists))
            kind = ParquetWriter if isinstance(output, Database) else WRITERS[".csv"]
        else:
            path = Path(output)
            kind = WRITERS.get(path.suffix.lower(), TableWriter)
        writer = kind(path, stack)
        yield writer
        writer.finish()


@contextmanager
def _delivered(output: Database | Pipe, if_exists: str = "fail") -> Iterator[Path]:
    """Yield a temporary file to write, and then pass on its rows.

    So a database is locked only while they are copied, and may be the one that was read.
    """
    with TemporaryDirectory(prefix="skewless-") as folder:
        draft = Path(folder, "rows")
        yield draft
        if isinstance(output, Pipe):
            send_output(draft)
            return
        with ExitStack() as stack:
            if not output.is_server and not Path(output).exists():
                output = replace(output, address=str(stack.enter_context(atomic(Path(output)))))
            file = stack.enter_context(parquet.ParquetFile(draft, pre_buffer=False))
            rows = pa.RecordBatchReader.from_batches(file.schema_arrow, file.iter_batches())
            write_rows(output, rows, if_exists)


def write_part(table: pa.Table, folder: Path, place: Path) -> None:
    """Write one file of a Parquet folder."""
    if not folder.is_dir():
        raise InputError("A worker cannot see the output folder; put it on a disk that all share.")
    (folder / place).parent.mkdir(parents=True, exist_ok=True)
    with atomic(folder / place) as draft:
        parquet.write_table(table, draft)
