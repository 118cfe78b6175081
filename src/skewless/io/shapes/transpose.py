"""Tables with a column per sample and a row per feature, as gene expression is published."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from skewless.columns.base import AMBIGUOUS
from skewless.columns.number import Number
from skewless.columns.raw import RawColumn
from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.words import counted, listed
from skewless.table.cells import MISSING, TEXT, as_text, numbers_or_nan
from skewless.table.names import name_key
from skewless.table.options import ReadOptions
from skewless.table.raw import RawTable, SourceLines
from skewless.table.table import Table

#: The column that the header becomes.
SAMPLE = "sample"
TRANSPOSING = "if each row is a feature and each column a sample, say `transpose=True`."


def transposed(raw: RawTable, dropped: Collection[str], options: ReadOptions) -> RawTable:
    """Turn a table, so that its first column names the columns. `dropped` ones go before that."""
    kept = [name for name in raw.table.names if name not in dropped]
    if len(kept) < 2:
        raise InputError("`transpose=True` needs a column of names and a column for each sample.")
    limits.check_shape(len(kept), len(raw.table))
    frame = raw.table.select(kept).frame()
    names, repeated = _distinct_names(as_text(frame.iloc[:, 0]).tolist())
    turned = _turned(raw, frame.iloc[:, 1:], options)
    turned = turned.set_axis(names, axis=1)
    turned = pd.concat([pd.Series(kept[1:], name=SAMPLE), turned], axis=1)

    positions = np.flatnonzero(np.isin(raw.table.names, kept))[1:] + 1
    raw = replace(
        raw,
        table=Table.of(turned),
        source_lines=[SourceLines(raw.source_lines[0].file, "column", positions)],
        labels=[],
        sheet_columns={},
        left_out={SAMPLE},
    )
    if repeated:
        return raw.noting(
            f"{counted(len(repeated), 'name')} in the first column stood more than once "
            f"({listed(repeated, most=3)}); the later ones end in .1, .2 and so on."
        )
    return raw


def _turned(raw: RawTable, frame: pd.DataFrame, options: ReadOptions) -> pd.DataFrame:
    """Transpose, converting all rows of plain numbers at once, as there may be very many."""
    if all(dtype.kind in "iuf" for dtype in frame.dtypes):
        return pd.DataFrame(frame.to_numpy(float, na_value=np.nan).T)
    text = pd.concat([as_text(column) for _, column in frame.items()], ignore_index=True)
    cells = RawColumn(replace(raw, table=Table.of(text.to_frame("cells"))), "cells", options)
    decimal = options.decimal or Number().format_shown(cells)
    shape = frame.shape[::-1]
    if decimal == AMBIGUOUS:  # the parser of each column will settle it, or say so
        return pd.DataFrame(text.to_numpy().reshape(shape), dtype=TEXT)
    mark = "," if decimal == "comma" else "."
    is_plain = text.str.fullmatch(rf"-?(0|[1-9][0-9]*)([{mark}][0-9]+)?([eE][-+]?[0-9]+)?")
    is_numeric = (is_plain | text.str.lower().isin(MISSING)).to_numpy().reshape(shape).all(axis=0)
    plain = text[is_plain].str.replace(",", ".").astype("float64[pyarrow]").astype(float)
    numbers = plain.reindex(text.index).to_numpy().reshape(shape)
    blocks = [
        pd.DataFrame(numbers[:, is_numeric], columns=np.flatnonzero(is_numeric)),
        pd.DataFrame(
            text.to_numpy().reshape(shape)[:, ~is_numeric],
            columns=np.flatnonzero(~is_numeric),
            dtype=TEXT,
        ),
    ]
    return pd.concat(blocks, axis=1).sort_index(axis=1)


def _distinct_names(names: list[str]) -> tuple[list[str], list[str]]:
    seen = Counter([SAMPLE])
    distinct = []
    for at, given in enumerate(names):
        name = given or f"Unnamed: {at}"
        distinct.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return distinct, [name for name, count in seen.items() if count > 1]


def names_a_row(table: Table, name: str) -> bool:
    """Whether a name that is no column stands once in the first column."""
    if table.names[0] in table.numeric:
        return False
    first = as_text(table.column(table.names[0])[: limits.COLUMNS])
    return int((first.str.casefold() == name_key(name)).sum()) == 1


def has_row_of_classes(table: Table) -> bool:
    """Whether the first or last row repeats a few words, among named rows of numbers."""
    if table.is_sparse or min(len(table), len(table.names)) < 5 or table.names[0] in table.numeric:
        return False

    def cells_of(row: int) -> pd.Series:
        return as_text(table.values.iloc[row, 1:200].astype(object))

    def holds_classes(cells: pd.Series) -> bool:
        are_words = numbers_or_nan(cells).isna() & ~cells.str.lower().isin(MISSING)
        return bool(are_words.all()) and 1 < cells.nunique() <= len(cells) / 2

    middle = numbers_or_nan(cells_of(len(table) // 2))
    return middle.notna().mean() > 0.9 and any(holds_classes(cells_of(row)) for row in (0, -1))
