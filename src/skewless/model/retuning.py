"""Checking the labelled rows that a model is retuned on, and finding which depend on each other."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.model.provenance import Provenance, count_training_rows
from skewless.table.table import Table

if TYPE_CHECKING:  # it needs scikit-learn, which prediction does not load
    from skewless.splitting.splitter import Splitter


def splitter_of_new_rows(
    split: Mapping[str, str | None], parsed: Table, raw: Table, groups: Array | None
) -> "Splitter":
    """Divide new rows by entity or by time, as a model's `split` divided its training rows.

    `parsed` has the columns that the model reads, and `raw` has all. `groups` are any that came
    with the rows.
    """
    from skewless.splitting.splitter import Splitter

    def column(name: str) -> pd.Series:
        if name not in raw.names:
            raise InputError(
                f"The model was validated by {name!r}, so these rows need that column too."
            )
        return (parsed if name in parsed.names else raw).column(name)

    kind = split.get("kind") or ""
    entity_column = split.get("entity_column")
    time_column = split.get("time_column")
    if groups is None and entity_column and "entity" in kind:
        codes = pd.factorize(column(entity_column))[0]
        groups = np.where(codes < 0, -1 - np.arange(len(codes)), codes)  # a blank is its own entity
    if time_column and "time" in kind:
        return Splitter(groups, _as_times(column(time_column)))
    return Splitter(groups)


def _as_times(column: pd.Series) -> Array:
    if column.dtype.kind != "M":
        numbers = pd.to_numeric(column, errors="coerce")
        if numbers.notna().all():
            return numbers.to_numpy(float)
    dates = pd.to_datetime(column, errors="coerce", utc=True)
    if dates.isna().any():
        raise InputError(f"{column.name!r} has no time in row {dates.isna().argmax() + 1}.")
    return dates.dt.tz_localize(None).to_numpy("datetime64[us]")


def refuse_training_rows(provenance: Provenance | None, table: Table, groups: Array | None) -> None:
    """Raise if the model was trained on some of these rows, whose scores would then flatter it."""
    if count := count_training_rows(provenance, table, groups):
        raise InputError(
            f"About {count:,} of these {len(table):,} rows were used to train the model, so "
            "thresholds chosen on them would not hold on new rows. Give only new rows, or give "
            "none to use the held-out scores from training."
        )
