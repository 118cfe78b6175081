"""What the readers of all label styles share."""

import re
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from skewless.core.types import Array
from skewless.core.words import listed
from skewless.table.raw import RawTable, as_text

#: A range such as "[0-10)" or "(0.5, 2]", whose brackets differ on purpose.
INTERVAL = r"\[-?[\d.]+ ?[-,] ?(?:[\d.]+|inf)\)|\(-?(?:[\d.]+|inf) ?[-,] ?[\d.]+\]"
#: A terminal's control codes have a "[" too.
_NO_BRACKETS = re.compile(rf"{INTERVAL}|\x1b[\[\]]")


def distinct_cells(column: pd.Series) -> tuple[Array, list[str]]:
    """Return each row's position among the column's distinct cells, and those cells as text."""
    hashable = as_text(column) if column.dtype == object else column
    codes, cells = pd.factorize(hashable, use_na_sentinel=False)
    return codes, as_text(pd.Series(cells)).tolist()


def labelled_cells(sheet: RawTable, name: str) -> tuple[Array, list[str]]:
    """Return `distinct_cells`, with a blank for each row that the sheet says has no labels yet."""
    column = sheet.table.column(name)
    if sheet.unlabelled is not None:
        column = as_text(column).mask(sheet.unlabelled, "")
    return distinct_cells(column)


def label_frame(matrix: Array, names: list[str]) -> pd.DataFrame:
    """Return labels as a frame of integers, or of floats if some are unknown."""
    has_unknown = matrix.dtype.kind == "f" and np.isnan(matrix).any()
    values = matrix if has_unknown else matrix.astype(np.int32, copy=False)
    return pd.DataFrame(values, columns=names, copy=False)


def merged_spelling_notes(names: Iterable[str], key: Callable[[str], str]) -> list[str]:
    """Name the spellings that are read as one label."""
    by_key: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        by_key.setdefault(key(name), []).append(name)
    merged = [listed(spellings) for spellings in by_key.values() if len(spellings) > 1]
    if not merged:
        return []
    more = f"; and {len(merged) - 3:,} more" if len(merged) > 3 else ""
    return [
        "Labels that differ only in letter case, spacing or Unicode form are read as one: "
        f"{'; '.join(merged[:3])}{more}."
    ]


def has_stray_mark(name: str) -> bool:
    """Whether a name has a bracket or a quote without its partner, as a piece of a list has."""
    name = _NO_BRACKETS.sub("", name)
    if any(name.count(opening) != name.count(closing) for opening, closing in ("()", "[]", "{}")):
        return True
    if re.search(r"""[\[{]\\?['"]""", name):
        return True  # a list or an object that was not parsed
    # A quote is part of a name in 5" pipe, '90s, kids' and rock 'n' roll.
    if name.count('"') == 1 and re.search(r'^"\w|[^\W\d]"$', name):
        return True
    return name.count("'") == 1 and bool(re.search(r"^'[^\W\d]|[^\W\dsn]'$", name))
