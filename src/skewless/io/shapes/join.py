"""Joining the columns of a second table to the first, by a key that both have."""

from dataclasses import replace

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import counted, listed, suggestion
from skewless.io.shapes.transpose import SAMPLE
from skewless.table.cells import as_text, numbers_or_nan
from skewless.table.names import MissingColumnError, name_key, resolve
from skewless.table.raw import RawTable
from skewless.table.table import Table


def row_keys(table: Table, names: list[str], padless: bool = False) -> pd.Series:
    """Return each row's key as text, or "" if it is blank. With `padless`, 007 is 7."""
    pattern = r"^0*(\d+)(?:\.0+)?$" if padless else r"^(\d+)\.0+$"
    parts = [
        as_text(table.column(name)).str.replace(pattern, r"\1", regex=True).reset_index(drop=True)
        for name in names
    ]
    keys = parts[0].str.normalize("NFC")
    for part in parts[1:]:
        keys = (keys + " / " + part).mask((keys == "") | (part == ""), "")
    return keys


def join(main: RawTable, other: RawTable, on: str | None, title: str, *, is_long: bool) -> RawTable:
    """Add the columns of `other`, which is called `title`, to the rows of `main`.

    Every row of `main` stays. If `is_long`, it is repeated for each row that has its key.
    """
    own_names, other_names = _key_columns(main, other, on, title)
    own_keys, other_keys = _comparable_keys(main.table, own_names, other.table, other_names)
    frame = other.table.frame().drop(columns=other_names).reset_index(drop=True)
    candidates = _distinct_rows(other, frame, other_keys, is_long)
    pairs = pd.DataFrame({"key": own_keys, "own": np.arange(len(own_keys))})
    matches = pd.DataFrame({"key": other_keys.iloc[candidates], "other": candidates})
    n_rows = own_keys.map(matches["key"].value_counts()).fillna(1).sum()
    limits.check_shape(int(n_rows), len(main.table.names), dense=not main.table.is_sparse)
    pairs = pairs.merge(matches, on="key", how="left")
    rows = pairs["other"].fillna(-1).to_numpy(int)
    if (rows < 0).all():
        raise InputError(
            f"No key in {listed(own_names)}, such as {own_keys.iloc[0]!r}, is in {title}, whose "
            f"keys are like {other_keys.iloc[0]!r}; name a column that both have in `on`."
        )

    joined = main.take(pairs["own"].to_numpy())
    added = frame.reindex(rows).reset_index(drop=True)
    # A column that the main sheet only borrowed by position gives way to the joined one.
    borrowed = {name for names in main.sheet_columns.values() for name in names} & set(added)
    table = joined.table.select([name for name in joined.table.names if name not in borrowed])
    added = added[_new_columns(table, added, rows >= 0, title)]
    return replace(
        joined,
        table=table.hstack(added),
        labels=main.labels or [name for name in other.labels if name in added],
        kinds=dict.fromkeys(own_names, "id") | main.kinds,
        left_out=main.left_out | (other.left_out & set(added)),
        sheet_columns={
            k: [n for n in names if n not in borrowed] for k, names in main.sheet_columns.items()
        },
        joined=(replace(other, table=other.table.select(list(added))), rows),
    ).noting(_summary(own_keys, other_keys, own_names, title))


def _key_columns(
    main: RawTable, other: RawTable, on: str | None, title: str
) -> tuple[list[str], list[str]]:
    if not on:
        others = set(map(name_key, other.table.names))
        shared = [name for name in main.table.names if name_key(name) in others]
        if len(shared) != 1:
            choices = f"both have {listed(shared)}" if shared else "they share no column's name"
            raise InputError(f"Name the key that matches rows to {title} with `on`; {choices}.")
        on = shared[0]
    own, _, theirs = on.partition("=") if on not in main.table.names else (on, "", "")
    try:
        other_names = resolve(theirs or own, other.table.names)
    except MissingColumnError as error:
        choices = suggestion(error.name, other.table.names)
        raise InputError(f"{title} has no column {error.name!r} to join `on`; {choices}") from None
    try:
        own_names = resolve(own, main.table.names)
    except MissingColumnError as error:
        if SAMPLE not in main.left_out:
            raise InputError(
                f"The table has no column {error.name!r}; if the key has another name there, say "
                f'`on="NAME={error.name}"`.'
            ) from None
        own_names = [SAMPLE]
    if len(own_names) != len(other_names):
        raise InputError("`on` must name as many columns of one table as of the other.")
    return own_names, other_names


def _comparable_keys(
    own: Table, own_names: list[str], other: Table, other_names: list[str]
) -> tuple[pd.Series, pd.Series]:
    """Return both tables' keys. If only one lost the zeros of 007, drop them in both."""
    sides = ((own, own_names), (other, other_names))
    own_keys, other_keys = (row_keys(table, names) for table, names in sides)
    if own_keys.str.match(r"0\d").any() != other_keys.str.match(r"0\d").any():
        own_short, other_short = (row_keys(table, names, padless=True) for table, names in sides)
        if (
            own_short.nunique() == own_keys.nunique()
            and other_short.nunique() == other_keys.nunique()
        ):
            return own_short, other_short
    return own_keys, other_keys


def _distinct_rows(other: RawTable, frame: pd.DataFrame, keys: pd.Series, is_long: bool) -> Array:
    """Return the rows that have a key, without exact copies. Refuse a key whose rows differ."""
    usable = (keys != "").to_numpy()
    if keys[usable].is_unique:
        return np.flatnonzero(usable)
    text = pd.concat([keys, *(as_text(column) for _, column in frame.items())], axis=1)
    rows = np.flatnonzero(usable & ~text.set_axis(range(text.shape[1]), axis=1).duplicated())
    repeated = keys.iloc[rows].duplicated()
    if repeated.any() and not is_long:
        row = rows[repeated.argmax()]
        count = counted(keys.iloc[rows][repeated].nunique(), "key")
        raise other.error(
            row,
            f"the key {keys.iloc[row]!r} is repeated with other values ({count} in all); remove "
            "the repeats, or if each row holds one label of an item, name the key in "
            "`one_row_per` too.",
        )
    return rows


def _new_columns(table: Table, added: pd.DataFrame, matched: Array, title: str) -> list[str]:
    """Leave out the columns that both tables have, provided that they agree."""
    present = set(table.names)
    for name in present.intersection(added):
        own, other = (row_keys(t, [name])[matched] for t in (table, Table.of(added[[name]])))
        numbers = [numbers_or_nan(side) for side in (own, other)]
        differs = (own != other) & (numbers[0] != numbers[1])
        if differs.any() and not name.startswith("Unnamed: "):
            raise InputError(
                f"The table and {title} both have a column {name!r}, with different values for "
                "the same key; rename or remove one of them."
            )
    return [name for name in added if name not in present]


def _summary(own: pd.Series, other: pd.Series, names: list[str], title: str) -> str:
    unmatched = own[~own.isin(other) | (own == "")]
    unused = other[~other.isin(own) | (other == "")]
    examples = f" ({listed(unmatched, most=3)})" if len(unmatched) else ""
    own_repeats, other_repeats = (keys[keys.duplicated()].nunique() for keys in (own, other))
    return (
        f"Joined {title} on {listed(names)}: {len(own) - len(unmatched):,} of "
        f"{counted(len(own), 'row')} matched; unmatched: {len(unmatched):,} in the table{examples}"
        f" and {len(unused):,} in {title}; repeated keys: {own_repeats:,} and {other_repeats:,}."
    )
