"""From files, databases or a table in memory, to one raw table: stacked and joined."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from skewless.core.errors import InputError
from skewless.core.locations import Database, Location, location_of, selected
from skewless.core.types import TableLike
from skewless.core.words import listed
from skewless.io.formats.file import Hints, plain_name
from skewless.io.formats.folder import read_folder
from skewless.io.formats.registry import read_file
from skewless.io.shapes.annotations import without_tool_records
from skewless.io.shapes.batches import without_guesses
from skewless.io.shapes.join import join
from skewless.table.arrow_stream import offers_stream, stream_frame
from skewless.table.cells import arrow_frame
from skewless.table.names import MissingColumnError, Names, resolve
from skewless.table.options import ReadOptions, Source
from skewless.table.raw import RawTable, stack
from skewless.table.table import Table, with_columns


def paths_of(source: Source, options: ReadOptions | None = None) -> list[Location]:
    """Return the files and databases that `source` names; none if it is a table in memory.

    With `options`, each database stands for their `table` or `query`.
    """
    parts = source if isinstance(source, list | tuple) else [source]
    paths = [location_of(part) for part in parts if isinstance(part, str | os.PathLike)]
    return [selected(path, options.table, options.query) for path in paths] if options else paths


def name_of(path: Location) -> str:
    """Name a data set after its file, without the ending, or after its table."""
    is_table = isinstance(path, Database) and path.table
    return path.name if is_table else plain_name(Path(path.name)).stem


def load_table(
    source: Source, options: ReadOptions, hints: Hints, labels: Names = None
) -> RawTable:
    """Read files as they stand, one below the other. Each may lack some of the `labels`."""
    if isinstance(source, RawTable):
        return source
    paths = paths_of(source)
    if not paths:
        return without_tool_records(without_guesses(in_memory(source)))
    if len(paths) > 1:
        hints = replace(hints, all_text=True)
    raws = [read_folder(Path(p)) if p.is_dir() else read_file(p, options, hints) for p in paths]
    raws = list(map(without_guesses, raws))
    return without_tool_records(stack(_with_all_labels(raws, labels)))


def in_memory(source: TableLike, names: Sequence[str] | None = None) -> RawTable:
    """Wrap a frame or a matrix. Columns with Arrow types become what a Parquet file's would."""
    if offers_stream(source):
        source = stream_frame(source)
    table = Table.of(source, names)
    dtypes = {} if table.is_sparse else table.values.dtypes.to_dict()
    if arrow := [name for name, dtype in dtypes.items() if isinstance(dtype, pd.ArrowDtype)]:
        frame = arrow_frame(pa.table({name: pa.array(table.values[name]) for name in arrow}))
        table = replace(table, values=with_columns(table.values, dict(frame.items())))
    return RawTable.numbered(table)


def _with_all_labels(raws: list[RawTable], labels: Names) -> list[RawTable]:
    """Give each file the label columns that only others have, with unknown values.

    A raw with no label column at all is left as it is, since it is probably the wrong file.
    """
    names = list(dict.fromkeys(name for raw in raws for name in raw.table.names))
    if all(len(raw.table.names) == len(names) for raw in raws):
        return raws
    try:
        columns = resolve(labels, names)
    except MissingColumnError:
        return raws
    return [_with_unknown(raw, columns) for raw in raws]


def _with_unknown(raw: RawTable, columns: list[str]) -> RawTable:
    present = set(raw.table.names)
    absent = [name for name in columns if name not in present]
    if len(absent) in (0, len(columns)):
        return raw
    unknown = pd.DataFrame("?", range(len(raw.table)), absent)
    file_name = raw.source_lines[0].file
    note = f"{file_name} has no column for {listed(absent)}, so there that label is unknown."
    return replace(raw, table=raw.table.hstack(unknown)).noting(note)


def names_sheet(other: Source, raw: RawTable) -> bool:
    """Whether what is to be joined is another sheet of the same workbook."""
    return isinstance(other, str | os.PathLike) and str(other) in raw.sheet_names


def join_source(raw: RawTable, source: Source, options: ReadOptions, hints: Hints) -> RawTable:
    """Join to `raw`, which came from `source`, the file, sheet or frame in `options.join`."""
    other = options.join
    hints = Hints(
        names=[*hints.names, *(options.on or "").replace("=", ",").split(",")],
        find_labels=hints.find_labels,
        other_than_sheet=raw.sheet_name if paths_of(other) == paths_of(source) else "",
        encoding=hints.encoding,
    )
    own_options = ReadOptions(encoding=options.encoding)
    if names_sheet(other, raw):
        title = f"the sheet {str(other)!r}"
        joined = load_table(source, replace(own_options, sheet=str(other)), hints)
    else:
        paths = paths_of(other)
        if raw.sheet_names and paths and isinstance(paths[0], Path) and not paths[0].exists():
            raise InputError(
                f"`join` names {os.fspath(paths[0])!r}, which is no file and no sheet."
            )
        title = paths[0].name if paths else "the joined table"
        joined = load_table(other, own_options, hints)
    borrowed = {
        name for names in joined.sheet_columns.values() for name in names if joined.sheet_name
    }
    own_columns = [name for name in joined.table.names if name not in borrowed]
    joined = replace(joined, table=joined.table.select(own_columns))
    is_long = bool(options.one_row_per)
    return join(raw.noting(*joined.notes), joined, options.on, title, is_long=is_long)


def with_unmatched_unknown(
    raw: RawTable, labels: Sequence[str], unmatched_are_no: bool
) -> RawTable:
    """If the labels came from a joined table, mark the rows for which it has none."""
    if not raw.joined or not set(labels) & set(raw.joined[0].table.names):
        return raw
    other, rows = raw.joined
    unlabelled = (rows < 0) & (not unmatched_are_no)
    if other.unlabelled is not None:
        unlabelled |= (rows >= 0) & other.unlabelled[rows]
    raw = replace(raw, blanks_are_unknown=other.blanks_are_unknown)
    if not unlabelled.any():
        return raw
    note = (
        "The labels of unmatched rows are unknown, so those rows are neither trained on nor "
        'scored; if they have no labels, say `blank_labels="no"`.'
    )
    return replace(raw, unlabelled=unlabelled).noting(note)
