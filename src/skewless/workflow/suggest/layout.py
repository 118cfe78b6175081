"""Chosen rows in the training file's own columns, so that the two files can be stacked."""

from dataclasses import replace

import numpy as np
import pandas as pd

from skewless.core.types import Array
from skewless.core.words import listed
from skewless.io.columns import Columns
from skewless.io.labels.yes_no import Answer, answer_in
from skewless.io.names import name_key
from skewless.model.schema import Schema
from skewless.model.tag_spelling import spell_tags, tag_column


def as_training_rows(schema: Schema, rows: Columns, predicted: Array) -> tuple[Columns, list[str]]:
    """Return pool rows with their predicted labels, and notes on the columns that differ."""
    labels = label_cells(schema, predicted)
    spellings = {name_key(name): name for name in [*schema.file_columns, *labels]}
    names = [spellings.get(name_key(name), name) for name in rows.names]
    if not rows.is_sparse and len(set(names)) == len(names):
        rows = Columns.of(rows.values, names)
    rows = rows.select([name for name in rows.names if name not in labels]).beside(labels)
    is_reshaped = schema.transpose or schema.on or schema.join_sheet or schema.item_key
    if is_reshaped:
        return rows, [
            "The training table was joined or reshaped, so these rows, which have their labels "
            "beside them, cannot be stacked with its file; add their labels to your own tables."
        ]
    if not set(labels).issubset(schema.file_columns):
        return rows, []

    notes = []
    present = set(rows.names)
    wanted = set(schema.file_columns)
    if lacking := [name for name in schema.file_columns if name not in present]:
        rows = rows.beside(pd.DataFrame(np.nan, range(len(rows)), lacking))
        notes.append(
            f"The training file's columns that the pool lacks are blank: {listed(lacking)}."
        )
    if spare := [name for name in rows.names if name not in wanted]:
        notes.append(f"Columns that the training file lacks are left out: {listed(spare)}.")
    return rows.select(schema.file_columns), notes


def label_cells(schema: Schema, predicted: Array) -> pd.DataFrame:
    """Spell labels so that they mean the same when read with the training file's arguments."""
    style = schema.written_as or schema.label_style
    if style == "columns":
        pairs = zip(schema.label_names, predicted.T, strict=True)
        return pd.DataFrame({name: _yes_or_no(schema, name, values) for name, values in pairs})
    cells = spell_tags(schema, predicted)
    if style == "class" and schema.positive and schema.blank_labels != "no":
        # A blank class is unknown, and any class but the positive one is "no".
        negative = "rest" if name_key(schema.positive) == "other" else "other"
        cells = [cell or negative for cell in cells]
    return pd.DataFrame({tag_column(schema): cells})


def _yes_or_no(schema: Schema, name: str, values: Array) -> Array:
    if schema.positive:
        negative = "1" if answer_in(schema.positive) == Answer.NO else "0"
        return np.where(values, schema.positive, negative)
    if name in schema.marked_columns:  # one 0 would turn the training file's blanks into unknown
        return np.where(values, 1, np.nan)
    return np.where(values, 1, -1 if schema.minus_one_is_no else 0)


def without_nesting(schema: Schema) -> Schema:
    """Return a schema that leaves lists, vectors and records in their cells."""
    return replace(schema, records={}, vectors={}, lists={})
