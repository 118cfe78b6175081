"""The table of formats, and reading a file in whichever of them it is."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.locations import Location, Pipe, database_at, selected
from skewless.io.databases.reading import database_chunks, read_database
from skewless.io.formats import statistical
from skewless.io.formats.arff import is_arff, is_keel, read_arff, read_keel
from skewless.io.formats.arrow import parquet_chunks, read_feather, read_parquet
from skewless.io.formats.delimited import delimited_chunks, read_delimited
from skewless.io.formats.fasttext import is_fasttext, read_fasttext
from skewless.io.formats.file import File, Hints, NoRowsError
from skewless.io.formats.json_records import is_json, json_chunks, read_json
from skewless.io.formats.libsvm import is_libsvm, read_libsvm
from skewless.io.formats.matlab import read_matlab
from skewless.io.formats.workbook import read_workbook
from skewless.io.pipe import saved_input
from skewless.table.cells import CONTAINERS, TEXT
from skewless.table.options import ReadOptions
from skewless.table.raw import RawTable

_TOO_LONG = f"is longer than the limit of {limits.CELL_CHARACTERS:,} characters"
_TOO_DEEP = f"nests lists or objects more than the limit of {limits.NESTING} deep"


@dataclass(frozen=True)
class Format:
    """A file format.

    Attributes
    ----------
    read : callable
        Returns a whole file.
    endings : tuple of str
        The endings of a name that choose it.
    magic : bytes or None
        How such a file starts, whatever its name.
    recognises : callable or None
        Tells it from a text file's first lines, if neither of those does.
    chunks : callable or None
        Yields a file of any length a chunk at a time.
    options : tuple of str
        Which of `sheet`, `encoding` and `no_header` it heeds.
    """

    read: Callable[[File], RawTable]
    endings: tuple[str, ...] = ()
    magic: bytes | None = None
    recognises: Callable[[File], bool] | None = None
    chunks: Callable[[File], Iterator[RawTable]] | None = None
    options: tuple[str, ...] = ("encoding",)


FORMATS = {
    "parquet": Format(
        read_parquet, (".parquet", ".pq"), b"PAR1", chunks=parquet_chunks, options=()
    ),
    "feather": Format(read_feather, (".feather", ".arrow", ".ftr", ".ipc"), b"ARROW1", options=()),
    "workbook": Format(read_workbook, (".xlsx", ".xlsm", ".xls"), options=("sheet", "no_header")),
    "matlab": Format(read_matlab, (".mat",), options=()),
    "statistical": Format(statistical.read_statistical, tuple(statistical.READERS)),
    "keel": Format(read_keel, recognises=is_keel),
    "arff": Format(read_arff, (".arff",), recognises=is_arff),
    "json": Format(
        read_json, (".json", ".jsonl", ".ndjson"), recognises=is_json, chunks=json_chunks
    ),
    "libsvm": Format(read_libsvm, (".svm", ".libsvm", ".svmlight"), recognises=is_libsvm),
    "fasttext": Format(read_fasttext, recognises=is_fasttext),
    "delimited": Format(
        read_delimited, (".csv", ".tsv"), chunks=delimited_chunks, options=("encoding", "no_header")
    ),
}
#: What stands for the format of a table that came from a database.
DATABASE = "database"
#: How the binary files that are not read start.
_OTHER_FILES = {
    rb"\x80[\x02-\x05]": "a Python pickle, which is never opened since that can run code",
    rb"\x89HDF": "an HDF5 file",
    rb"Obj\x01": "an Avro file",
    rb"ORC[\0-\x1f]": "an ORC file",
    rb"SQLite format 3\0|.{8}DUCK": "a compressed database, which cannot be opened",
    rb"\0\x01\0\0Standard (Jet|ACE)": "an Access database",
    rb"RD[AX][23]\n|X\n\0\0": "an R data file",
    rb"\x93NUMPY": "a NumPy array",
    rb"%PDF-": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "an image",
    rb"PK\x03\x04": "a zip archive or an office document, under a name that does not say so",
    rb"\xd0\xcf\x11\xe0": "an old office document, under a name that does not say so",
    rb"\x1f\x8b|BZh\d1AY|\xfd7zXZ": "compressed under a name that hides it, as R's files are",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "compressed with Zstandard, 7-Zip or RAR",
    rb"<stata_dta>|\$FL[23]@|\0{12}\xc2\xea\x81": "from Stata, SPSS or SAS, but has another ending",
}


def format_of(file: File) -> str:
    """Return the format that a file's first bytes, its ending or its first lines show."""
    ending = Path(file.name).suffix.lower()
    by_magic = (
        name for name, one in FORMATS.items() if one.magic and file.start.startswith(one.magic)
    )
    by_ending = (name for name, one in FORMATS.items() if ending in one.endings)
    name = next(by_magic, None) or next(by_ending, None)
    if name in (None, "delimited"):
        _refuse_other_files(file, ending)
    by_lines = (name for name, one in FORMATS.items() if one.recognises and one.recognises(file))
    return name or next(by_lines, "delimited")


def _refuse_other_files(file: File, ending: str) -> None:
    for start, what in _OTHER_FILES.items():
        is_pickle = "pickle" in what and ending in (".pkl", ".pickle", ".joblib")
        if is_pickle or re.match(start, file.start, re.DOTALL):
            raise InputError(f"It is {what}; save the table as CSV or Parquet.")


def read_file(path: Location, options: ReadOptions, hints: Hints) -> RawTable:
    """Read a whole file, or a whole table or query of a database."""
    (raw,) = _read(path, options, hints, is_whole=True)
    return raw


def read_chunks(path: Location, options: ReadOptions, hints: Hints) -> Iterator[RawTable]:
    """Read a chunk at a time if the format allows it, as databases do; otherwise as one chunk."""
    return _read(path, options, hints, is_whole=False)


def can_read_chunks(location: Location, options: ReadOptions) -> bool:
    """Whether `read_chunks` gives a table in pieces."""
    location = saved_input() if isinstance(location, Pipe) else location
    if database_at(location):
        return True
    with naming_file(location.name):
        return FORMATS[format_of(File(Path(location), options))].chunks is not None


def _read(
    location: Location, options: ReadOptions, hints: Hints, *, is_whole: bool
) -> Iterator[RawTable]:
    location = selected(location, options.table, options.query)
    with naming_file(location.name):
        if isinstance(location, Pipe):
            location = saved_input()
        if database := database_at(location):
            read = read_database if is_whole else database_chunks
            yield from _checked(read(database.selecting(options.table, options.query)), DATABASE)
            return
        file = File(Path(location), options, hints)
        name = format_of(file)
        own = FORMATS[name]
        chunks = own.chunks(file) if own.chunks and not is_whole else iter([own.read(file)])
        yield from _checked(chunks, name)


def _checked(chunks: Iterator[RawTable], name: str) -> Iterator[RawTable]:
    """Refuse an oversized cell or a file without rows, and note the name of the format."""
    has_rows = False
    for raw in chunks:
        if len(raw.table):
            has_rows = True
            check_cell_sizes(raw)
            yield replace(raw, format=name)
    if not has_rows:
        raise NoRowsError("It has no rows.")


@contextmanager
def naming_file(name: str) -> Iterator[None]:
    """Make any refusal in the block one of this file."""
    try:
        yield
    except InputError as error:
        error.file = error.file or name
        raise
    except (ValueError, OverflowError) as error:  # a parser's own refusal
        raise InputError(str(error), file=name) from None


def check_options(raw: RawTable, options: ReadOptions) -> None:
    """Refuse an option that neither a table's format nor that of a joined table heeds."""
    formats = [raw.format, *([raw.joined[0].format] if raw.joined else [])]
    heeded = {option for name in formats if name in FORMATS for option in FORMATS[name].options}
    heeded |= {"table", "query"} if raw.format == DATABASE else set()
    for option in ("sheet", "encoding", "no_header", "table", "query"):
        if getattr(options, option) and option not in heeded and len(raw.source_lines) == 1:
            source = raw.source_lines[0].file or "a table in memory"
            raise InputError(f"`{option}` has no effect on {source}; leave it out.")


def check_cell_sizes(raw: RawTable) -> None:
    """Refuse a cell that is too long, or that nests lists too deeply."""
    table = raw.table
    for name in table.names:
        if name in table.numeric:
            continue
        column = table.column(name)
        if column.dtype == object:
            for row, cell in enumerate(column):
                if cause := _excess(cell):
                    raise raw.error(row, f"the cell of {name!r} {cause}.", name)
        elif isinstance(column.dtype, pd.StringDtype | pd.CategoricalDtype):
            text = column.astype(TEXT) if column.dtype == "category" else column
            if (pc.max(pc.utf8_length(pa.array(text))).as_py() or 0) > limits.CELL_CHARACTERS:
                row = text.str.len().argmax()
                raise raw.error(row, f"the cell of {name!r} {_TOO_LONG}.", name)


def _excess(cell: object) -> str:
    """Say which limit a cell is past, if any. It is walked a level at a time, without recursion."""
    level = [cell]
    size = 0
    for _ in range(limits.NESTING + 1):
        inner: list[object] = []
        for value in level:
            if isinstance(value, np.ndarray) and value.dtype != object:
                size += value.size
            elif isinstance(value, list) and set(map(type, value)) <= {int, float}:
                size += len(value)
                inner.extend(value[:1])
            elif isinstance(value, CONTAINERS):
                inner.extend(value.values() if isinstance(value, dict) else value)
            else:
                size += len(value) if isinstance(value, str | bytes) else 1
        if size > limits.CELL_CHARACTERS:
            return _TOO_LONG
        if not inner:
            return ""
        level = inner
    return _TOO_DEEP
