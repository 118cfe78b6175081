"""Labels written as one column of classes."""

import pandas as pd

from skewless.core.errors import InputError
from skewless.io.sheet import as_text


def class_names(column: str, cells: list[str]) -> list[list[str]]:
    numbers = pd.to_numeric(pd.Series([cell or "0" for cell in cells]), errors="coerce")
    if numbers.isna().any():
        return [[cell] if cell else [] for cell in cells]
    if (numbers != numbers.round()).any():
        raise InputError(f"{column!r} holds continuous numbers, but labels must be classes.")
    spelt = as_text(numbers)
    return [[f"{column}={n}"] if cell else [] for cell, n in zip(cells, spelt, strict=True)]
