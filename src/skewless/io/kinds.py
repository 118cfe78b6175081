"""Guessing what each column is, from its values and its name alone."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import check_choice
from skewless.table.names import resolve
from skewless.table.raw import as_text
from skewless.table.table import Table

#: How a column can be read. An "id" is carried through to outputs, but is no feature.
KINDS = ("number", "category", "date", "text", "ngrams", "smiles", "id")
#: The kinds of column that can be embedded.
TEXT_KINDS = ("text", "ngrams")

_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|udi|idx|index|key|row)($|[\W_])|^unnamed: \d+$)|[a-z](Id|ID)$"
)
_FEWEST_FOR_ID = 20


def resolve_kinds(kinds: Mapping[str, str] | None, names: list[str]) -> dict[str, str]:
    """Check the kinds that a user gave for names or globs, and return them by column."""
    known = set(names)
    by_column: dict[str, str] = {}
    for pattern, kind in (kinds or {}).items():
        check_choice("A column's kind", kind, KINDS)
        columns = [pattern] if pattern in known else resolve(str(pattern), names)
        by_column |= dict.fromkeys(columns, kind)
    return by_column


def guess_kinds(table: Table) -> dict[str, str]:
    """Return the kind of each column."""
    if table.is_sparse:
        return {name: "category" if name in table.levels else "number" for name in table.names}
    kinds = dict.fromkeys(table.names, "number")
    numeric = [name for name in table.names if name in table.numeric]
    top = table.take(np.arange(min(len(table), _FEWEST_FOR_ID))).numbers(numeric)
    counting = set(np.array(numeric)[(np.diff(top, axis=0) == 1).all(axis=0)])
    for name in table.names:
        if name not in table.numeric:
            kinds[name] = _guess_other(name, table.column(name))
        elif (name in counting or _ID_NAME.search(name)) and _is_id(name, table.column(name)):
            kinds[name] = "id"
    return kinds


def _is_id(name: str, numbers: pd.Series) -> bool:
    if numbers.isna().any() or (numbers != numbers.round()).any():
        return False
    if _ID_NAME.search(name):
        return numbers.is_unique or (
            is_named_like_id(name) and numbers.nunique() > len(numbers) / 2
        )
    return len(numbers) >= _FEWEST_FOR_ID and bool((numbers.diff()[1:] == 1).all())


def is_named_like_id(name: str) -> bool:
    """Whether a name is like "id", "part_id" or "userId"."""
    return name.lower().endswith("id") and bool(_ID_NAME.search(name))


def _guess_other(name: str, column: pd.Series) -> str:
    if column.dtype.kind == "M":
        return "date"
    if isinstance(column.dtype, pd.CategoricalDtype):
        unique = len(column) >= _FEWEST_FOR_ID and column.nunique() == len(column)
        return "id" if unique else "category"
    text = as_text(column)
    text = text[text != ""]
    distinct = text.drop_duplicates()
    variety = len(distinct) / max(1, len(text))
    words = distinct.str.count(r"\s+").mean() + 1
    lengths = distinct.str.len()
    if variety > 0.5 and is_named_like_id(name):
        return "id"
    if words >= 5 or (words >= 1.5 and (variety > 0.5 or len(distinct) > 200)):
        return "text"
    if variety < 0.8 or len(distinct) < 10:
        return "category"
    # Codes and links have a steady length; formulas, sequences and unspaced writing do not.
    varied = lengths.mean() >= 12 and lengths.std() > 0.25 * lengths.mean()
    unspaced = distinct.str.contains("[\u0e00-\u0e7f\u3040-\u9fff]").mean() > 0.5
    return "ngrams" if (varied or unspaced) and distinct.str.contains("://").mean() < 0.5 else "id"
