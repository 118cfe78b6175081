"""Labels written as one column of classes."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from skewless.core.arrays.targets import tag_matrix, text_key
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.labels.codec import Labels, label_frame, merged_spelling_notes
from skewless.labels.named import NamedLabels
from skewless.table.cells import as_text
from skewless.table.raw import RawTable


@dataclass(frozen=True)
class ClassColumn(NamedLabels):
    """One class in each row. A class that is a number is named like "grade=2"."""

    kind: ClassVar = "class"
    plural: ClassVar = "classes"

    @property
    def values(self) -> list[str]:
        prefix = f"{self.columns[0]}=" if self.columns else ""
        if not all(name.startswith(prefix) for name in self.names):
            return self.names
        return [name.removeprefix(prefix) for name in self.names]

    def decode(self, raw: RawTable) -> Labels:
        column = self.columns[0]
        codes, cells, blank, unknown = self._label_cells(raw)
        numbers = _whole_numbers(column, cells)
        if numbers is not None:
            cells = [
                f"{column}={n}" if cell else "" for cell, n in zip(cells, numbers, strict=True)
            ]
        matrix, names = tag_matrix(
            [{cell: True} if cell else {} for cell in cells], codes, self.key
        )
        if numbers is not None:
            order = np.argsort([float(name.rpartition("=")[2]) for name in names])
            matrix, names = matrix[:, order], [names[at] for at in order]
        if self.blank_labels != "no":
            unknown |= blank
        matrix[unknown[codes]] = np.nan
        notes = merged_spelling_notes(filter(None, cells), self.key) + self._notes_on_mixes(names)
        codec = replace(self, exclusive=self.blank_labels != "no")
        return Labels(label_frame(matrix, names), int(blank[codes].sum()), codec, notes)

    def encode(self, flags: Array) -> pd.DataFrame:
        cells = self.tag_cells(flags)
        if self.positive and self.blank_labels != "no":
            # A blank class is unknown, and any class but the positive one is "no".
            negative = "rest" if text_key(self.positive) == "other" else "other"
            cells = [cell or negative for cell in cells]
        return pd.DataFrame({self.tag_column: cells})

    def _tag_cell(self, labelset: Array) -> str:
        if labelset.sum() == 1:
            return self.values[labelset.argmax()]
        return super()._tag_cell(labelset)

    def _for_long_table(self) -> Self:
        """An item without labels has one row, with a blank in place of a class."""
        return replace(self, blank_labels=self.blank_labels or "no")


def _whole_numbers(column: str, cells: list[str]) -> list[str] | None:
    """Return the classes as whole numbers, so that "2.0" is "2"; None if any is a word."""
    numbers = pd.to_numeric(pd.Series([cell or "0" for cell in cells]), errors="coerce")
    if numbers.isna().any():
        return None
    if (numbers != numbers.round()).any():
        cause = f"{column!r} holds continuous numbers, but labels must be classes."
        raise InputError(cause, column=column)
    return as_text(numbers).tolist()
