"""From files, or a table in memory, to one sheet: stacked, transposed and joined."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from skewless.core.errors import InputError
from skewless.core.limits import FileTooLargeError
from skewless.core.types import TableLike
from skewless.io.files import PathLike
from skewless.io.formats.file import FileOptions
from skewless.io.formats.table import read_file
from skewless.io.partitions import read_folder
from skewless.io.shapes.annotations import without_tool_records
from skewless.io.shapes.join import join
from skewless.io.shapes.new_labels import with_all_labels
from skewless.table.names import Names
from skewless.table.raw import RawTable, stack
from skewless.table.table import Table

Source: TypeAlias = PathLike | Sequence[PathLike] | TableLike


def paths_of(source: Source) -> list[Path]:
    """Return the files that `source` names; none if it is a table in memory."""
    parts = source if isinstance(source, list | tuple) else [source]
    return [Path(part) for part in parts if isinstance(part, str | os.PathLike)]


def load_sheet(source: Source, options: FileOptions, labels: Names = None) -> RawTable:
    """Read files as they stand, one below the other. Each may lack some of the `labels`."""
    paths = paths_of(source)
    if isinstance(source, RawTable):
        return source
    if not paths:
        return without_tool_records(RawTable.numbered(Table.of(source), "The table"))
    if len(paths) > 1:
        options = replace(options, all_text=True)
    sheets = [_load_path(path, options) for path in paths]
    return without_tool_records(stack(with_all_labels(sheets, labels)))


def _load_path(path: Path, options: FileOptions) -> RawTable:
    with naming_file(path):
        if path.is_dir():
            return read_folder(path)
        try:
            return read_file(path, options)
        except FileTooLargeError as error:
            refusal = str(error)  # the error itself holds on to all that was unpacked
        from skewless.io.streaming.large_csv import read_large_csv

        if (sheet := read_large_csv(path, options)) is None:
            raise InputError(f"{refusal} Only a CSV file may be larger.")
        return sheet


@contextmanager
def naming_file(path: Path) -> Iterator[None]:
    """Put the name of the file before any refusal of it."""
    try:
        yield
    except (ValueError, OverflowError) as error:  # also a parser's own refusal of the file
        message = str(error)
        if message.startswith(f"{path.name}, "):
            raise InputError(message) from None
        joint = ", " if message.startswith("line ") else ": "
        raise InputError(f"{path.name}{joint}{message}") from None


def names_sheet(other: Source, sheet: RawTable) -> bool:
    """Whether what is to be joined is another sheet of the same workbook."""
    return isinstance(other, str | os.PathLike) and str(other) in sheet.sheet_names


def join_source(
    sheet: RawTable,
    source: Source,
    other: Source,
    on: str | None,
    options: FileOptions,
    is_long: bool,
) -> RawTable:
    """Join to `sheet`, which came from `source`, another file, sheet or frame."""
    is_same_book = paths_of(other) == paths_of(source)
    options = FileOptions(
        hints=[*options.hints, *(on or "").replace("=", ",").split(",")],
        encoding=options.encoding,
        find_labels=options.find_labels,
        n_jobs=options.n_jobs,
        other_than_sheet=sheet.sheet_name if is_same_book else "",
        usual_encoding=options.usual_encoding,
    )
    if names_sheet(other, sheet):
        title = f"the sheet {str(other)!r}"
        joined = load_sheet(source, replace(options, sheet=str(other)))
    else:
        paths = paths_of(other)
        if sheet.sheet_names and paths and not paths[0].exists():
            raise InputError(
                f"`join` names {os.fspath(paths[0])!r}, which is no file and no sheet."
            )
        title = paths[0].name if paths else "the joined table"
        joined = load_sheet(other, options)
    borrowed = {name for names in joined.beside.values() for name in names if joined.sheet_name}
    own_columns = [name for name in joined.table.names if name not in borrowed]
    joined = replace(joined, table=joined.table.select(own_columns))
    return join(sheet.noting(*joined.notes), joined, on, title, is_long=is_long)


def with_unmatched_unknown(
    sheet: RawTable, labels: Sequence[str], unmatched_are_no: bool
) -> RawTable:
    """If the labels came from a joined table, mark the rows for which it has none."""
    if not sheet.joined or not set(labels) & set(sheet.joined[0].table.names):
        return sheet
    other, rows = sheet.joined
    unlabelled = (rows < 0) & (not unmatched_are_no)
    if other.unlabelled is not None:
        unlabelled |= (rows >= 0) & other.unlabelled[rows]
    sheet = replace(sheet, blanks_are_unknown=other.blanks_are_unknown)
    if not unlabelled.any():
        return sheet
    note = (
        "The labels of unmatched rows are unknown, so those rows are neither trained on nor "
        'scored; if they have no labels, say `blank_labels="no"`.'
    )
    return replace(sheet, unlabelled=unlabelled).noting(note)
