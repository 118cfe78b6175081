"""Long tables, which have a row for each item and label, and keys that repeat."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from skewless.columns.identifier import is_named_like_id
from skewless.core.types import Array
from skewless.core.words import counted, listed
from skewless.io.shapes.join import row_keys
from skewless.table.cells import as_text, cell_text
from skewless.table.raw import RawTable
from skewless.table.table import Table

_PERSON = re.compile(
    r"(?i)(patient|subject|participant|person|customer|user|donor|speaker|animal|mrn)"
    r"[\W_]?(id|no|nr|nbr|num|number|code|index|#)?"
)
_CODE = re.compile(r"[A-Za-z]{1,10}[-_ ]?\d{2,}")


def one_row_per(raw: RawTable, key: list[str], features: Collection[str]) -> RawTable:
    """Keep the first row of each item. Its `features` must be the same in all its rows."""
    keys = row_keys(raw.table, key)
    if (keys == "").any():
        raise raw.error((keys == "").argmax(), f"the key in {listed(key)} is blank.")
    items = pd.factorize(keys)[0]
    first_rows = np.unique(items, return_index=True)[1]
    if differing := _differing(raw.table, features, first_rows[items]):
        row = min(differing.values())
        raise raw.error(
            row,
            f"the rows of {keys.iloc[row]!r} differ in {listed(differing)}, so they cannot become "
            "one row; name such columns in `drop`, or keep the rows apart with `groups`.",
        )
    note = f"{counted(len(items), 'row')} became {len(first_rows):,}, one for each {listed(key)}."
    kinds = dict.fromkeys(key, "id") | raw.kinds
    return replace(raw.take(first_rows), long=(raw, items), kinds=kinds).noting(note)


def _differing(table: Table, names: Collection[str], first_rows: Array) -> dict[str, int]:
    """Return the columns that vary within an item, each with the first row where it does."""
    names = list(names)
    if table.is_sparse:
        values = table.select(names).values
        changes = (values - values[first_rows]).tocoo()
        changed = np.nan_to_num(changes.data) != 0
        rows = pd.Series(changes.row[changed]).groupby(changes.col[changed]).min()
        return {names[column]: int(row) for column, row in rows.items()}
    differing = {}
    for name in names:
        column = table.column(name)
        codes = pd.factorize(column if name in table.numeric else as_text(column))[0]
        if (changed := codes != codes[first_rows]).any():
            differing[name] = int(changed.argmax())
    return differing


def long_table_notes(table: Table, candidates: Collection[str], features: list[str]) -> list[str]:
    """Point out a key whose rows differ only in their labels, as those of a long table do."""
    name = next((name for name in candidates if _is_repeated_key(table, name)), None)
    if name is None:
        return []
    items = pd.factorize(as_text(table.column(name)))[0]
    first_rows = np.unique(items, return_index=True)[1]
    if _differing(table, features[:50], first_rows[items]):
        return []
    return [
        f"{name!r} repeats ({len(first_rows):,} values in {counted(len(table), 'row')}), and its "
        f'rows differ only in their labels; to merge them, say `one_row_per="{name}"`.'
    ]


def _is_repeated_key(table: Table, name: str) -> bool:
    is_person = bool(_PERSON.fullmatch(name))
    is_named_so = is_person or is_named_like_id(name)
    if not is_named_so and (name in table.numeric or table.is_sparse):
        return False
    column = table.column(name)
    if not is_named_so and not all(_CODE.fullmatch(cell_text(cell)) for cell in column.array[:100]):
        return False
    text = as_text(column)
    text = text[text != ""]
    count = text.nunique()
    # A few values in many rows are a category, such as a type or a region.
    fewest = 5 if is_person else max(10, np.sqrt(len(text)))
    return fewest <= count <= 0.98 * len(text) and not text.str.contains(r"\.\d*[1-9]").any()
