"""How a training table was read, so that new rows are read in the same way."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.words import counted, listed
from skewless.io.columns import Columns
from skewless.io.dataset import Dataset
from skewless.io.kinds import guess_kinds
from skewless.io.labels.styles import read_labels
from skewless.io.names import name_key
from skewless.io.reading import Source, cell_reader, load_sheet, paths_of
from skewless.io.sheet import Sheet


@dataclass(frozen=True)
class Spelling:
    """What the user says of a file that is ambiguous; see `read`."""

    sheet: str | None = None
    decimal: str | None = None
    dates: str | None = None
    encoding: str | None = None


@dataclass(frozen=True)
class Schema:
    """The columns and labels of a training table.

    Attributes
    ----------
    feature_names, levels
        The columns of X and the values of its sparse nominal ones, to read a bare matrix by.
    kinds : dict
        The columns that are needed, and how each is read.
    ids : list of str
        Columns to carry into predictions.
    """

    feature_names: list[str]
    levels: dict[str, list[str]]
    kinds: dict[str, str]
    ids: list[str]
    label_names: list[str]
    label_columns: list[str]
    label_style: str
    blank_tags: str

    @classmethod
    def of(cls, data: Dataset, needed: Collection[str]) -> Self:
        """Describe `data`, of which only some columns are `needed`."""
        origin = data.origin
        described = {*data.feature_names, *origin.label_columns}
        dropped = [name for name in data.table.names if name not in described]
        kinds = guess_kinds(data.table.select(dropped)) | data.kinds
        return cls(
            data.feature_names,
            data.features.levels,
            {name: kinds[name] for name in needed},
            [name for name in data.table.names if kinds.get(name) == "id"],
            data.label_names,
            origin.label_columns,
            origin.label_style,
            origin.blank_tags,
        )

    def load(self, source: Source | Dataset, spelling: Spelling) -> Sheet:
        """Open new rows, and spell their column names as the training table did."""
        known = [*self.feature_names, *self.ids, *self.label_columns]
        if isinstance(source, Dataset):
            sheet = Sheet.numbered(source.table, source.name)
        elif isinstance(source, Sheet) or paths_of(source) or hasattr(source, "columns"):
            sheet = load_sheet(source, known, sheet=spelling.sheet, encoding=spelling.encoding)
        else:
            table = Columns.of(source, self.feature_names)
            return Sheet.numbered(replace(table, levels=self.levels), "The table")
        table = sheet.table
        present = set(sheet.table.names)
        absent = {name_key(name): name for name in known if name not in present}
        renamed = {name: absent.get(name_key(name), name) for name in present.difference(known)}
        names = [renamed.get(name, name) for name in table.names]
        levels = {renamed.get(name, name): choices for name, choices in table.levels.items()}
        return replace(sheet, table=replace(Columns.of(table.values, names), levels=levels))

    def features(self, sheet: Sheet, spelling: Spelling) -> Columns:
        """Return the needed columns, converted."""
        _require(sheet, self.kinds, "column")
        needed = replace(sheet, table=sheet.table.select(list(self.kinds)))
        return cell_reader(needed, self.kinds, spelling.decimal, spelling.dates).read(self.kinds)

    def labels(self, source: Source | Dataset, sheet: Sheet) -> tuple[pd.DataFrame, list[str]]:
        """Return the true labels in training's order, and any that training never saw."""
        if isinstance(source, Dataset):
            Y = source.Y
        elif set(self.label_names) <= (present := set(sheet.table.names)) and not present & set(
            self.label_columns
        ):
            Y = read_labels(sheet, self.label_names, "columns", self.blank_tags)[0]  # as in ARFF
        else:
            _require(sheet, self.label_columns, "label column")
            Y = read_labels(sheet, self.label_columns, self.label_style, self.blank_tags)[0]
        spellings = {name_key(name): name for name in self.label_names}
        spellings |= {name: name for name in self.label_names}
        Y = Y.rename(
            columns=lambda name: spellings.get(name) or spellings.get(name_key(name), name)
        )
        if self.label_style == "columns" and (lacking := set(self.label_names) - set(Y.columns)):
            raise InputError(f"The new rows lack the labels {listed(sorted(lacking))}.")
        aligned = Y.reindex(columns=self.label_names, fill_value=0).astype(np.float32)
        aligned.loc[Y.isna().all(axis=1).to_numpy() & (Y.shape[1] > 0)] = np.nan
        if aligned.isna().all(axis=None):
            raise InputError(
                "Every label of the new rows is unknown, so there is nothing to score."
            )
        return aligned, [name for name in Y.columns if name not in spellings]


def _require(sheet: Sheet, names: Collection[str], what: str) -> None:
    present = set(sheet.table.names)
    if missing := [name for name in names if name not in present]:
        lack = counted(len(missing), what)
        raise InputError(f"The new rows lack {lack} that training had: {listed(missing, most=20)}.")
