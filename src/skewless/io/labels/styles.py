"""Telling how the labels are written, and reading them that way."""

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.io.cells import BLANKS
from skewless.io.columns import Columns
from skewless.io.labels.classes import class_names
from skewless.io.labels.matrix import (
    check_size,
    count_unknown,
    distinct_cells,
    label_frame,
    tag_matrix,
)
from skewless.io.labels.tags import TAG_SEPARATORS, split_tags
from skewless.io.labels.yes_no import truth_value, yes_no_matrix
from skewless.io.sheet import Sheet

#: A yes-or-no column per label, one column of tags, or one column of classes.
STYLES = ("columns", "tags", "class")


def guess_style(table: Columns, names: list[str]) -> str:
    """Return which of `STYLES` the label columns are in."""
    if len(names) > 1:
        return "columns"
    codes, cells = distinct_cells(table.column(names[0]))
    fits = np.array([truth_value(cell) != -1 for cell in cells])
    words = {cell.lower() for cell in cells} & {"yes", "no", "true", "false"}
    if fits.all() or (words and fits[codes].mean() > 0.95):
        return "columns"
    listy = any(cell.startswith("[") or set(cell) & set(TAG_SEPARATORS) for cell in cells)
    return "tags" if listy or names[0].lower() in ("tags", "tag") else "class"


def read_labels(
    sheet: Sheet, names: list[str], style: str, blank_tags: str
) -> tuple[pd.DataFrame, int]:
    """Return a frame with a column per label, and how many label cells were blank."""
    if style == "columns":
        check_size(len(sheet.table), len(names))
        matrix = yes_no_matrix(sheet, names)
        label_names = names
        blanks = count_unknown(matrix)
    elif len(names) > 1:
        raise InputError(f"Labels read as {style} take one column, not {listed(names)}.")
    else:
        codes, cells = distinct_cells(sheet.table.column(names[0]))
        blank = np.array([cell.lower() in BLANKS for cell in cells])
        cells = ["" if empty else cell for cell, empty in zip(cells, blank, strict=True)]
        tags = split_tags(sheet, codes, cells) if style == "tags" else class_names(names[0], cells)
        matrix, label_names = tag_matrix(tags, codes)
        if style == "class" or blank_tags == "unknown":
            matrix[blank[codes]] = np.nan
        blanks = int(blank[codes].sum())
    return label_frame(matrix, label_names), blanks
