"""Labels written as one column of classes."""

import numpy as np
import pandas as pd

from skewless.core.arrays.targets import tag_matrix
from skewless.core.errors import InputError
from skewless.io.cells import BLANKS
from skewless.io.labels.matrix import label_frame, labelled_cells, merged_spelling_notes
from skewless.io.labels.rules import LabelRules, Labels
from skewless.table.raw import RawTable, as_text


def read_classes(sheet: RawTable, name: str, rules: LabelRules) -> Labels:
    """Make a label of each class. Numbers are named as "grade=2"."""
    codes, cells = labelled_cells(sheet, name)
    blank = np.array([cell.lower() in BLANKS for cell in cells])
    unknown = np.array([rules.is_unknown(cell) for cell in cells])
    cells = ["" if gap else cell for cell, gap in zip(cells, blank | unknown, strict=True)]
    classes = [{label: True} if label else {} for label in _class_names(name, cells)]
    matrix, names = tag_matrix(classes, codes, rules.key)
    if rules.blank_labels != "no":
        unknown |= blank
    matrix[unknown[codes]] = np.nan
    notes = merged_spelling_notes((label for cell in classes for label in cell), rules.key)
    return Labels(label_frame(matrix, names), int(blank[codes].sum()), rules, notes)


def _class_names(column: str, cells: list[str]) -> list[str]:
    numbers = pd.to_numeric(pd.Series([cell or "0" for cell in cells]), errors="coerce")
    if numbers.isna().any():
        return cells
    if (numbers != numbers.round()).any():
        raise InputError(f"{column!r} holds continuous numbers, but labels must be classes.")
    texts = as_text(numbers)
    return [f"{column}={n}" if cell else "" for cell, n in zip(cells, texts, strict=True)]
