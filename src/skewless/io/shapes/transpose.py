"""Tables with a column per sample and a row per feature, as gene expression is published."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.words import counted, listed
from skewless.io.cell_text import cell_text
from skewless.io.columns import Columns
from skewless.io.names import name_key
from skewless.io.sheet import Sheet, as_text

#: The column that the header becomes.
SAMPLE = "sample"
TRANSPOSING = "if each row is a feature and each column a sample, say `transpose=True`."


def transposed(sheet: Sheet, dropped: Collection[str] = ()) -> Sheet:
    """Turn a table, so that its first column names the columns. `dropped` ones go before that."""
    kept = [name for name in sheet.table.names if name not in dropped]
    if len(kept) < 2:
        raise InputError("`transpose=True` needs a column of names and a column for each sample.")
    limits.check_shape(len(kept), len(sheet.table))
    frame = sheet.table.select(kept).frame()
    names, repeated = _distinct_names(as_text(frame.iloc[:, 0]).tolist())
    values = frame.iloc[:, 1:].to_numpy().T
    turned = pd.DataFrame(values, columns=names).infer_objects()
    turned.insert(0, SAMPLE, kept[1:])

    source = sheet.places[0][0].rpartition(", ")[0]
    positions = np.flatnonzero(np.isin(sheet.table.names, kept))[1:] + 1
    sheet = replace(
        sheet,
        table=Columns.of(turned),
        places=[(f"{source}, column", positions)],
        labels=[],
        beside={},
        left_out={SAMPLE},
    )
    if repeated:
        return sheet.noting(
            f"{counted(len(repeated), 'name')} in the first column stood more than once "
            f"({listed(repeated, most=3)}); the later ones end in .1, .2 and so on."
        )
    return sheet


def _distinct_names(names: list[str]) -> tuple[list[str], list[str]]:
    seen = Counter([SAMPLE])
    distinct = []
    for at, given in enumerate(names):
        name = given or f"Unnamed: {at}"
        distinct.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return distinct, [name for name, count in seen.items() if count > 1]


def names_a_row(table: Columns, name: str) -> bool:
    """Whether a name that is no column stands once in the first column."""
    if table.names[0] in table.numeric:
        return False
    first = as_text(table.column(table.names[0])[: limits.COLUMNS])
    return int((first.str.casefold() == name_key(name)).sum()) == 1


def has_row_of_classes(table: Columns) -> bool:
    """Whether the first or last row holds a few words, in a table that is otherwise numbers."""
    if table.is_sparse or len(table) < 5 or len(table.names) < 5:
        return False

    def share_of_numbers(row: int) -> float:
        cells = pd.Series([cell_text(cell) for cell in table.values.iloc[row, 1:200]])
        return float(pd.to_numeric(cells, errors="coerce").notna().mean())

    has_words = share_of_numbers(0) == 0 or share_of_numbers(-1) == 0
    return has_words and share_of_numbers(len(table) // 2) > 0.9
