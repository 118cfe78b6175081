"""From files, or a frame, to a Dataset."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from skewless.core.checks import check_choice
from skewless.core.errors import InputError
from skewless.core.types import Table
from skewless.io.cells import CellReader, own_values
from skewless.io.columns import Columns
from skewless.io.dataset import Dataset, Origin
from skewless.io.files import PathLike, plain_name
from skewless.io.formats.table import read_file
from skewless.io.kinds import resolve_kinds
from skewless.io.labels.advice import label_advice
from skewless.io.labels.styles import STYLES, guess_style, read_labels
from skewless.io.names import Names, resolve, resolve_one, typed_names
from skewless.io.sheet import Sheet, stack

Source: TypeAlias = PathLike | Sequence[PathLike] | Table

DECIMAL_MARKS = {None: None, "point": ".", "comma": ",", ".": ".", ",": ","}
DATE_ORDERS = (None, "day-first", "month-first")


def read(
    source: Source,
    labels: Names = None,
    drop: Names = None,
    *,
    groups: str | None = None,
    kinds: Mapping[str, str] | None = None,
    label_style: str | None = None,
    blank_tags: str = "none",
    sheet: str | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    encoding: str | None = None,
    n_jobs: int | None = None,
) -> Dataset:
    """Read ARFF, CSV, TSV, Excel, Parquet, JSON Lines or MATLAB data.

    Parameters
    ----------
    source : path, list of paths, or frame
        Several files are stacked, and so are the Parquet files of a folder.
    labels, drop : list of str, or one str with commas
        The label columns, and the columns to leave out: names, globs, "first:N" or "last:N".
        ARFF and MATLAB files can name their own labels.
    groups : str, optional
        The column whose equal values mark rows that belong together.
    kinds : dict, optional
        Overrules the guess for some columns (names or globs), with "number", "category",
        "date", "text", "ngrams" or "id".
    label_style : {"columns", "tags", "class"}, optional
        Overrules the guess at how the labels are written.
    blank_tags : {"none", "unknown"}, default="none"
        Whether a blank in a column of tags means no tags, or not labelled yet.
    sheet : str, optional
        The sheet of a workbook that holds the features; by default the largest.
    decimal : {"point", "comma"}, optional
    dates : {"day-first", "month-first"}, optional
        Needed only where the file is ambiguous.
    encoding : str, optional
        Needed for text other than UTF-8, UTF-16 and Windows-1252.
    n_jobs : int, optional
        Threads; all cores by default.

    Raises
    ------
    InputError
        If the file is malformed or ambiguous, with the line and the cause.
    """
    check_choice("label_style", label_style, (None, *STYLES))
    check_choice("blank_tags", blank_tags, ("none", "unknown"))
    hints = [*typed_names(labels), *typed_names(drop), *typed_names(groups)]
    raw = load_sheet(
        source,
        hints,
        sheet=sheet,
        encoding=encoding,
        find_labels=not labels,
        all_text=bool(kinds or decimal),
    )
    names = raw.table.names
    paths = paths_of(source)
    name = plain_name(paths[0]).stem if paths else "data"

    label_columns = resolve(labels, names, raw.beside) or raw.labels
    if not label_columns:
        raise InputError(f"Name the labels of {name} with `labels`; {label_advice(raw.table)}")
    style = label_style or guess_style(raw.table, label_columns)
    Y, blanks = read_labels(raw, label_columns, style, blank_tags)
    group_column = resolve_one(groups, names, raw.beside) if groups else None
    others = {*label_columns, group_column, *resolve(drop, names, raw.beside)}
    others.update(*raw.beside.values())
    features = [column for column in names if column not in others]
    if not features:
        raise InputError(f"Every column of {name} is a label or is dropped, so no feature is left.")

    fixed = resolve_kinds(kinds, names)
    skipped = label_columns if style != "columns" else ()
    typed = replace(cell_reader(raw, fixed, decimal, dates), n_jobs=n_jobs).read(features, skipped)
    if group_column and (lost := pd.isna(typed.column(group_column))).any():
        raise raw.fault(lost.argmax(), f"the group in {group_column!r} is blank.")
    spelling = {"decimal": decimal, "dates": dates, "encoding": encoding}
    given: dict[str, object] = {
        "labels": labels,
        "drop": drop,
        "groups": groups,
        "kinds": dict(kinds or {}),
    }
    given |= {
        "label_style": label_style,
        "blank_tags": None if blank_tags == "none" else blank_tags,
    }
    given |= {
        "sheet": sheet,
        **spelling,
        "decimal": {".": "point", ",": "comma"}.get(decimal or "", decimal),
    }
    origin = Origin(
        label_columns, style, blank_tags, blanks, group_column, paths, raw.notes, spelling, given
    )
    table = own_values(raw.table, typed)
    return Dataset.assemble(table, typed.select(features), Y, fixed, origin, name)


def cell_reader(
    raw: Sheet, kinds: Mapping[str, str], decimal: str | None, dates: str | None
) -> CellReader:
    """Check the user's word on ambiguous spellings, and return a reader that follows it."""
    check_choice("decimal", decimal, DECIMAL_MARKS)
    check_choice("dates", dates, DATE_ORDERS)
    return CellReader(raw, kinds, DECIMAL_MARKS[decimal], dates)


def paths_of(source: Source) -> list[Path]:
    """Return the files that `source` names; none if it is a table in memory."""
    parts = source if isinstance(source, list | tuple) else [source]
    return [Path(part) for part in parts if isinstance(part, str | os.PathLike)]


def load_sheet(
    source: Source,
    hints: Collection[str],
    *,
    sheet: str | None = None,
    encoding: str | None = None,
    find_labels: bool = False,
    all_text: bool = True,
) -> Sheet:
    """Read files as they stand, stacked. `hints` are names to expect in a header."""
    if isinstance(source, Sheet):
        return source
    if not (paths := paths_of(source)):
        return Sheet.numbered(Columns.of(source), "The table")

    sheets = []
    for path in paths:
        try:
            sheets.append(
                read_file(path, hints, sheet, encoding, find_labels, all_text or len(paths) > 1)
            )
            if len(sheets[-1].table) == 0:
                raise InputError("It has no rows.")
        except ValueError as error:
            joint = ", " if str(error).startswith("line ") else ": "
            raise InputError(f"{path.name}{joint}{error}") from None
    return stack(sheets)
