"""Checking the labelled rows that a model is retuned on, and finding which depend on each other."""

from collections.abc import Mapping

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.data.schema import NewRows
from skewless.model.provenance import Provenance, count_training_rows
from skewless.splitting.splitter import Splitter
from skewless.table.table import Table


def splitter_of_new_rows(split: Mapping[str, str | None], rows: NewRows) -> Splitter:
    """Divide new rows by entity or by time, as a model's `split` divided its training rows."""
    kind = split.get("kind") or ""
    by_entity = "entity" in kind and split.get("entity_column")
    groups = rows.groups if by_entity or rows.dataset is not None else None
    time = rows.time if "time" in kind else None
    for column, values in ((by_entity, groups), ("time" in kind and split["time_column"], time)):
        if column and values is None:
            raise InputError(
                f"The model was validated by {column!r}, so these rows need that column too, with "
                "a value in every row.",
                column=column,
            )
    return Splitter(groups, time)


def refuse_training_rows(provenance: Provenance | None, table: Table, groups: Array | None) -> None:
    """Raise if the model was trained on some of these rows, whose scores would then flatter it."""
    if count := count_training_rows(provenance, table, groups):
        raise InputError(
            f"About {count:,} of these {len(table):,} rows were used to train the model, so "
            "thresholds chosen on them would not hold on new rows. Give only new rows, or give "
            "none to use the held-out scores from training."
        )
