"""Ranking a user's own columns, whatever features each of them becomes."""

from dataclasses import dataclass
from itertools import compress
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone

from skewless.columns.category import category_codes
from skewless.columns.date import elapsed_days
from skewless.columns.encoder import TableEncoder
from skewless.core.arrays.checks import to_dense
from skewless.core.arrays.nominal import check_mixed, column_mask, fill_missing
from skewless.core.errors import InputError
from skewless.core.types import Array, Matrix
from skewless.data.dataset import Dataset
from skewless.selection.ensemble import EnsembleSelector
from skewless.selection.redundancy import find_near_copies
from skewless.selection.sizes import count_to_keep
from skewless.splitting.splitter import Splitter
from skewless.table.names import resolve

#: A count, a share, "10%" or "auto".
Size: TypeAlias = int | float | str

_SINGLE_FEATURE = ("number", "category", "date")


def parse_size(size: Size) -> int | float | str:
    """Read "10%", "0.1", "25" or "auto"; numbers pass through."""
    if not isinstance(size, str):
        return size
    text = size.strip().lower()
    try:
        if text.endswith("%"):
            return float(text[:-1]) / 100
        if text == "auto":
            return text
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        raise InputError(
            f"Keep a share such as 10%, a count such as 25, or auto, not {size!r}."
        ) from None


def size_name(size: int | float | str) -> str:
    """Write a parsed size as the user would."""
    return f"{100 * size:g}%" if isinstance(size, float) else str(size)


@dataclass(frozen=True)
class ColumnRanking:
    """The columns from best to worst, and the feature of `selector` that stands for each.

    The first `n_forced` are the selector's `always_keep`.
    """

    columns: list[str]
    features: Array
    kept: int
    selector: EnsembleSelector
    n_forced: int = 0

    def best(self, count: int, data: Dataset) -> list[str]:
        """Return the best columns in the table's own order."""
        chosen = set(self.columns[: max(count, self.n_forced)])
        return [name for name in data.learnt_columns if name in chosen]


def rank_columns(
    data: Dataset, selector: EnsembleSelector, size: Size, splitter: Splitter | None = None
) -> ColumnRanking:
    """Rank the columns that are not IDs. A text column ranks where its best term does."""
    X, sources, nominal = _features(data, data.learnt_columns)
    forced = forced_columns(data, selector)
    # The terms of a text are too many to pick one by one, so a forced text is moved up afterwards.
    is_forced = pd.Index(sources).isin(forced)
    is_whole_column = ~pd.Index(sources).duplicated(keep=False)
    size = size if size == "auto" else count_to_keep(size, len(data.learnt_columns))
    fitted = clone(selector).set_params(
        n_features_to_select=min(size, X.shape[1]) if isinstance(size, int) else size,
        categorical_features=nominal,
        always_keep=is_forced & is_whole_column if forced else None,
    )
    fitted.fit(X, data.target().unchecked(), splitter or data.groups)
    order = np.lexsort((fitted.ranks_, ~is_forced))
    features = order[~pd.Index(sources[order]).duplicated()]
    if isinstance(size, int):
        kept = max(size, len(forced))
    else:
        kept = len({*sources[fitted.get_support()], *forced})
    return ColumnRanking(sources[features].tolist(), features, kept, fitted, len(forced))


def forced_columns(data: Dataset, selector: EnsembleSelector) -> list[str]:
    """Return the columns that `always_keep` means. IDs are never dropped, so they are left out."""
    if selector.always_keep is None:
        return []
    given = np.atleast_1d(selector.always_keep)
    if given.dtype.kind in "biu":
        mask = column_mask(given, [*data.feature_names], "`always_keep`")
        names = set(compress(data.feature_names, mask))
    else:
        names = set(resolve(given.tolist(), data.feature_names))
    return [name for name in data.learnt_columns if name in names]


def near_copies(data: Dataset, names: list[str], n_jobs: int | None) -> dict[str, list[str]]:
    """List the near copies of some columns, among the columns of numbers, categories and dates."""
    columns = [name for name in data.learnt_columns if data.kinds[name] in _SINGLE_FEATURE]
    columns = [name for name in columns if name != data.time_column]
    positions = np.flatnonzero(pd.Index(columns).isin(names))
    if len(positions) == 0:
        return {}
    X, sources, nominal = _features(data, columns)
    values, _ = check_mixed(X)
    copies = find_near_copies(fill_missing(values), nominal, positions, n_jobs)
    return {columns[at]: sources[own].tolist() for at, own in zip(positions, copies, strict=True)}


def _features(data: Dataset, columns: list[str]) -> tuple[Matrix, Array, Array]:
    """Return numbers, category codes and TF-IDF terms, the column of each, and which are codes."""
    numbers = [name for name in columns if data.kinds[name] == "number"]
    blocks = [data.features.numbers(numbers)]
    sources = list(numbers)
    has_text = False
    for name in columns:
        kind = data.kinds[name]
        if kind == "category":
            block = category_codes(data.features.column(name))[:, None]
        elif kind == "date" and name != data.time_column:
            block = elapsed_days(data.features.column(name))[:, None]
        elif kind != "number":
            encoders = TableEncoder.fit(data, [name]).encoders
            parts = [sparse.csr_matrix(one.transform(data.features)) for one in encoders]
            block = sparse.hstack(parts, format="csr")
            has_text |= kind != "date"
            block = block if block.shape[1] else np.zeros((len(data), 1))
        else:
            continue
        blocks.append(block)
        sources += [name] * block.shape[1]
    if data.features.is_sparse or has_text:
        X = sparse.hstack([*map(sparse.csr_matrix, blocks)], format="csr")
    else:
        X = np.hstack([*map(to_dense, blocks)])
    # Ties go to the earlier feature, so features must stand in the order of their columns.
    order = np.argsort(pd.Index(columns).get_indexer(sources), kind="stable")
    names = np.array(sources, dtype=object)[order]
    return X[:, order], names, np.array([data.kinds[name] == "category" for name in names])
