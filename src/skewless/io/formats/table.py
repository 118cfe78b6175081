"""The table of formats, and reading a file in whichever of them it is."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from skewless.core.errors import InputError
from skewless.io.formats.arff import is_arff, read_arff
from skewless.io.formats.delimited import read_delimited
from skewless.io.formats.fasttext import is_fasttext, read_fasttext
from skewless.io.formats.feather import read_feather
from skewless.io.formats.file import File, FileOptions
from skewless.io.formats.json_records import is_json, read_json
from skewless.io.formats.keel import is_keel, read_keel
from skewless.io.formats.libsvm import is_libsvm, read_libsvm
from skewless.io.formats.matlab import read_matlab
from skewless.io.formats.parquet import read_parquet
from skewless.io.formats.workbook import read_workbook
from skewless.io.sizes import check_cell_sizes
from skewless.table.raw import RawTable


@dataclass(frozen=True)
class Format:
    """A reader, the endings that choose it, and a test for files with any other ending."""

    read: Callable[[File], RawTable]
    endings: tuple[str, ...] = ()
    recognises: Callable[[File], bool] = lambda file: False


FORMATS = {
    "parquet": Format(read_parquet, (".parquet", ".pq"), lambda file: file.content[:4] == b"PAR1"),
    "feather": Format(read_feather, (".feather", ".arrow", ".ftr", ".ipc")),
    "workbook": Format(read_workbook, (".xlsx", ".xlsm", ".xls")),
    "matlab": Format(read_matlab, (".mat",)),
    "keel": Format(read_keel, (), is_keel),
    "arff": Format(read_arff, (".arff",), is_arff),
    "json": Format(read_json, (".json", ".jsonl", ".ndjson"), is_json),
    "libsvm": Format(read_libsvm, (".svm", ".libsvm", ".svmlight"), is_libsvm),
    "fasttext": Format(read_fasttext, (), is_fasttext),
    "delimited": Format(read_delimited, (".csv", ".tsv"), lambda file: True),
}


def format_of(file: File) -> str:
    """Return the format that a file's ending gives, or else that its first lines show."""
    ending = Path(file.name).suffix.lower()
    name = next((name for name, known in FORMATS.items() if ending in known.endings), None)
    return name or next(name for name, known in FORMATS.items() if known.recognises(file))


def read_file(path: Path, options: FileOptions) -> RawTable:
    """Read a file in whichever format it is."""
    file = File(path, options)
    name = format_of(file)
    return checked_sheet(FORMATS[name].read(file), name)


def checked_sheet(sheet: RawTable, name: str) -> RawTable:
    """Refuse an empty sheet or an oversized cell, and note the name of the sheet's format."""
    if len(sheet.table) == 0:
        raise InputError("It has no rows.")
    check_cell_sizes(sheet)
    return replace(sheet, format=name)
