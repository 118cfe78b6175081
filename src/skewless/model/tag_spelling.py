"""Predicted labels as one column of tags, spelt as the training file spelt them."""

import json

import numpy as np

from skewless.core.types import Array
from skewless.data.schema import TableSchema
from skewless.io.cells import BLANKS
from skewless.io.labels.punctuation import Punctuation
from skewless.io.labels.separators import USUAL, split_tags
from skewless.table.literals import is_literal, parse_literal


def spell_tags(schema: TableSchema, predicted: Array) -> list[str]:
    """Return a cell for each row of a 0/1 array of rows by labels.

    The cells have the separator, brackets and quotes of the training file, or bars if that had
    a column per label. A cell that would not be read back as its tags is a JSON list instead.
    """
    labelsets, codes = np.unique(np.asarray(predicted) == 1, axis=0, return_inverse=True)
    names = np.array(tag_names(schema), object)
    if schema.by_position:
        vector = schema.punctuation or Punctuation("[", "", ", ", "]")
        cells = [vector.join(digits) for digits in np.where(labelsets, "1", "0").tolist()]
    else:
        punctuation = schema.punctuation or Punctuation(between=schema.tag_separator or "|")
        cells = [_cell(list(names[labelset]), punctuation, schema) for labelset in labelsets]
    return [cells[code] for code in codes.ravel()]


def tag_names(schema: TableSchema) -> list[str]:
    """Return the labels as a cell names them, so that the class "grade=2" is "2"."""
    if "class" not in (schema.written_as, schema.label_style) or not schema.label_columns:
        return schema.label_names
    prefix = f"{schema.label_columns[0]}="
    if not all(name.startswith(prefix) for name in schema.label_names):
        return schema.label_names
    return [name.removeprefix(prefix) for name in schema.label_names]


def tag_column(schema: TableSchema) -> str:
    """Return the name of the training file's column of tags or classes, or else "tags"."""
    had_one_column = (schema.written_as or schema.label_style) != "columns"
    return schema.label_columns[0] if had_one_column and schema.label_columns else "tags"


def _cell(tags: list[str], punctuation: Punctuation, schema: TableSchema) -> str:
    if "class" in (schema.written_as, schema.label_style) and len(tags) < 2:
        return "".join(tags)
    if not tags:
        is_blank = not punctuation.opening and schema.blank_tags != "unknown"
        return "" if is_blank else "{}" if punctuation.opening == "{" else "[]"
    cell = punctuation.join(tags)
    needs_escapes = bool(punctuation.opening) and "\\" in cell
    if not needs_escapes and _tags_read(cell, punctuation, schema.tag_separator) == tags:
        return cell
    return json.dumps(tags, ensure_ascii=False)


def _tags_read(cell: str, punctuation: Punctuation, separator: str) -> object:
    """Return what a reader would make of a cell."""
    if is_literal(cell):
        return parse_literal(cell)
    if cell.lower() in BLANKS:
        return []
    if punctuation.opening == "(":
        return split_tags(cell[1:-1], ",")
    return split_tags(cell, [separator] if separator else USUAL)
