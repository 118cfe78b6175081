"""Describing each column, and naming those that are empty, constant, mostly blank or copies."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from skewless.core.tags import text_key
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.io.columns import Columns
from skewless.io.dataset import Dataset
from skewless.io.sheet import as_text

#: A column is mostly blank above this share of blank cells.
MOSTLY_BLANK = 0.5
_NAMED = 8

#: Accents, and punctuation that is no sign or decimal mark. "A+", "A-" and "1.5" keep theirs.
_DECORATION = re.compile(
    r"[\u0300-\u036f]|[\s_'’`\"!?()&]|(?<!\d)[.,/:;]|[.,/:;](?!\d)|(?<=\D)[-–—](?=.)"
)


class _Summary(NamedTuple):
    """`digest` is equal for two columns if their values are."""

    blank: int
    distinct: int
    digest: bytes


def describe_columns(data: Dataset) -> pd.DataFrame:
    """Return a row per feature: its kind, blank share, distinct values and any problem."""
    table = data.features
    summaries = _sparse_summaries(table) if table.is_sparse else _dense_summaries(table)
    originals: dict[bytes, str] = {}
    rows = []
    for name, summary in zip(table.names, summaries, strict=True):
        original = originals.setdefault(summary.digest, name)
        share = summary.blank / len(table)
        problem = None
        if summary.distinct == 0:
            problem = "empty"
        elif summary.distinct == 1 and summary.blank == 0:
            problem = "constant"
        elif original != name:
            problem = "copy"
        elif share > MOSTLY_BLANK:
            problem = "mostly blank"
        copy_of = original if problem == "copy" else None
        rows.append((name, data.kinds[name], share, summary.distinct, problem, copy_of))
    headings = ["name", "kind", "blank_share", "distinct", "problem", "copy_of"]
    return pd.DataFrame(rows, columns=headings)


def _digest(*arrays: Array) -> bytes:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()


def _dense_summaries(table: Columns) -> Iterable[_Summary]:
    for name, column in table.values.items():
        if name in table.numeric:
            values = column.to_numpy(np.float64, na_value=np.nan)
            blank = np.isnan(values)
        else:
            codes, cells = pd.factorize(column, use_na_sentinel=False)
            text = as_text(pd.Series(cells))
            values = pd.util.hash_array(text.to_numpy(object))[codes]
            blank = (text == "").to_numpy()[codes]
        known = values[~blank]
        yield _Summary(int(blank.sum()), len(pd.unique(known)), _digest(blank, known))


def _sparse_summaries(table: Columns) -> Iterable[_Summary]:
    by_column = table.values.tocsc()
    for start, stop in zip(by_column.indptr[:-1], by_column.indptr[1:], strict=True):
        values = by_column.data[start:stop]
        blank = np.isnan(values)
        distinct = len(np.unique(values[~blank])) + int(stop - start < len(table))
        yield _Summary(int(blank.sum()), distinct, _digest(by_column.indices[start:stop], values))


def blank_rows(data: Dataset) -> Array:
    """Mark the rows in which every column that is learnt from is blank."""
    table = data.features.select(data.learnt_columns)
    if table.is_sparse:
        return np.zeros(len(table), bool)
    return table.values.isna().all(axis=1).to_numpy()


def column_warnings(columns: pd.DataFrame) -> list[str]:
    """Word the problems that `describe_columns` names."""
    openings = {
        "empty": "Empty columns",
        "constant": "Columns with the same value in every row",
        "mostly blank": "Columns that are blank in most rows",
    }
    warnings = [
        f"{opening}: {listed(names, _NAMED)}."
        for problem, opening in openings.items()
        if len(names := columns["name"][columns["problem"] == problem])
    ]
    copies = columns[columns["problem"] == "copy"]
    pairs = [f"{row.name!r} of {row.copy_of!r}" for row in copies[:_NAMED].itertuples()]
    if pairs:
        more = f" and {len(copies) - _NAMED:,} more" if len(copies) > _NAMED else ""
        warnings.append(f"Columns that are copies of another: {', '.join(pairs)}{more}.")
    return warnings


def spelling_warnings(data: Dataset) -> list[str]:
    """Name the categories and labels that differ only by letter case, accents or punctuation."""
    places = {
        f"Values of {name!r}": as_text(data.features.column(name).drop_duplicates()).unique()
        for name in data.learnt_columns
        if data.kinds[name] == "category"
    }
    if data.origin.label_style != "columns":
        places["Labels"] = data.label_names
    warnings = []
    for place, values in places.items():
        if merged := _alike(values, [text_key(value) for value in values]):
            warnings.append(
                f"{place} differ only in letter case, spacing or Unicode form, and are read as "
                f"one: {merged}."
            )
        distinct = list({text_key(value): value for value in values}.values())
        if apart := _alike(distinct, [_undecorated(value) for value in distinct]):
            warnings.append(
                f"{place} differ only in punctuation or accents, and are kept apart: {apart}; "
                "correct them if they mean the same."
            )
    return warnings[: 2 * _NAMED]


def _undecorated(value: str) -> str:
    return _DECORATION.sub("", unicodedata.normalize("NFD", text_key(value)))


def _alike(values: Iterable[str], keys: list[str]) -> str:
    """List the first few sets of values that share a key."""
    by_key: dict[str, list[str]] = {}
    for value, key in zip(values, keys, strict=True):
        by_key.setdefault(key, []).append(value)
    sets = [listed(alike) for key, alike in by_key.items() if key and len(alike) > 1]
    return "; ".join(sets[:3]) + (f"; and {len(sets) - 3:,} more" if len(sets) > 3 else "")
