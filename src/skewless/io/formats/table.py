"""The reader of each format, by the ending of a file's name."""

from collections.abc import Collection
from pathlib import Path

from skewless.io.files import plain_name
from skewless.io.formats.arff import read_arff
from skewless.io.formats.delimited import read_delimited
from skewless.io.formats.json_records import read_json_lines
from skewless.io.formats.matlab import read_matlab
from skewless.io.formats.parquet import read_parquet
from skewless.io.formats.workbook import read_workbook
from skewless.io.partitions import read_folder
from skewless.io.sheet import Sheet


def read_file(
    path: Path,
    hints: Collection[str],
    sheet: str | None,
    encoding: str | None,
    find_labels: bool,
    all_text: bool,
) -> Sheet:
    """Read a file in the format that its name gives."""
    if path.is_dir():
        return read_folder(path)
    match plain_name(path).suffix.lower():
        case ".arff":
            return read_arff(path, encoding, find_labels=find_labels)
        case ".mat":
            return read_matlab(path)
        case ".xlsx" | ".xlsm" | ".xls":
            return read_workbook(path, sheet, hints)
        case ".parquet" | ".pq":
            return read_parquet(path)
        case ".jsonl" | ".ndjson" | ".json":
            return read_json_lines(path, encoding)
        case _:
            return read_delimited(path, encoding, hints, all_text=all_text)
