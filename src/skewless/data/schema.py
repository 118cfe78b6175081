"""How a training table was read, so that new rows are read in the same way."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.words import counted, listed
from skewless.data.dataset import Dataset
from skewless.io.cells import CellReader
from skewless.io.corrections import corrected
from skewless.io.kinds import guess_kinds
from skewless.io.labels.punctuation import Punctuation
from skewless.io.labels.rules import LabelRules
from skewless.io.labels.styles import read_labels
from skewless.io.loading import Source, paths_of
from skewless.io.nested import Nesting
from skewless.io.origin import Layout
from skewless.io.smiles import record_unparsed
from skewless.io.template import ReadOptions as ReadOptions
from skewless.io.template import Template
from skewless.table.raw import RawTable
from skewless.table.table import Table


@dataclass(frozen=True)
class TableSchema:
    """The columns and labels of a training table, and how its file was read.

    The defaults are how the first release read a table, since its files lack those fields.

    Attributes
    ----------
    feature_names, levels
        The columns of X and the values of its sparse nominal ones, to read a bare matrix by.
    kinds : dict
        The columns that are needed, and how each is read.
    ids : list of str
        Columns to carry into predictions.
    label_style : str
        "class" if each row has exactly one label, and otherwise "columns" or "tags".
    written_as : str
        The style of the label columns themselves, if it is known apart from `label_style`.
    tag_separator, unknown, blank_labels, positive, marked_columns, by_position, normalise
        The rest of `LabelRules`, with "" for None.
    minus_one_is_no : bool
        Whether its yes-or-no columns had -1 for no, to write suggested labels alike.
    punctuation : Punctuation or None
        How a column of tags was written, to write predicted tags alike.
    file_format, sheet, file_columns, no_header, transpose, dropped_first, join_sheet, on, item_key
        The `Layout`.
    records, vectors, lists
        The `Nesting`.
    decimal, dates, encoding : str
        What settled the training file. They settle a new one that is ambiguous too.
    """

    feature_names: list[str]
    levels: dict[str, list[str]]
    kinds: dict[str, str]
    ids: list[str]
    label_names: list[str]
    label_columns: list[str]
    label_style: str
    blank_tags: str

    written_as: str = ""
    tag_separator: str = ""
    unknown: list[str] = field(default_factory=list)
    blank_labels: str = ""
    positive: str = ""
    marked_columns: list[str] = field(default_factory=list)
    by_position: bool = False
    normalise: bool = False
    minus_one_is_no: bool = False
    punctuation: Punctuation | None = None

    file_format: str = ""
    sheet: str = ""
    file_columns: list[str] = field(default_factory=list)
    no_header: bool = False
    transpose: bool = False
    dropped_first: list[str] = field(default_factory=list)
    join_sheet: str = ""
    on: str = ""
    item_key: list[str] = field(default_factory=list)

    records: dict[str, list[str]] = field(default_factory=dict)
    vectors: dict[str, int] = field(default_factory=dict)
    lists: dict[str, list[str]] = field(default_factory=dict)

    decimal: str = ""
    dates: str = ""
    encoding: str = ""

    group_column: str | None = None
    time_column: str | None = None

    @classmethod
    def of(cls, data: Dataset, needed: Collection[str]) -> Self:
        """Describe `data`, of which only some columns are `needed`."""
        origin = data.origin
        layout = origin.layout
        rules = origin.label_rules or LabelRules(blank_tags=origin.blank_tags)
        described = {*data.feature_names, *origin.label_columns}
        dropped = [name for name in data.table.names if name not in described]
        kinds = guess_kinds(data.table.select(dropped)) | data.kinds
        kinds |= dict.fromkeys(set(origin.id_columns + layout.item_key) - set(needed), "id")
        carried = {data.group_column, data.time_column}
        return cls(
            data.feature_names,
            data.features.levels,
            {name: kinds[name] for name in needed},
            [name for name in data.table.names if kinds.get(name) == "id" or name in carried],
            data.label_names,
            origin.label_columns,
            origin.label_style,
            rules.blank_tags,
            written_as=rules.style or "",
            tag_separator=rules.separator or "",
            unknown=rules.unknown,
            blank_labels=rules.blank_labels or "",
            positive=rules.positive or "",
            marked_columns=rules.marked_columns,
            by_position=rules.by_position,
            normalise=True,
            minus_one_is_no=rules.minus_one_is_no,
            punctuation=rules.punctuation,
            file_format=layout.format,
            sheet=layout.sheet,
            file_columns=layout.columns,
            no_header=layout.no_header,
            transpose=layout.transpose,
            dropped_first=layout.dropped_first,
            join_sheet=layout.join_sheet,
            on=layout.on,
            item_key=layout.item_key,
            records=origin.nesting.records,
            vectors=origin.nesting.vectors,
            lists=origin.nesting.lists,
            decimal=origin.spelling.get("decimal") or "",
            dates=origin.spelling.get("dates") or "",
            encoding=origin.spelling.get("encoding") or "",
            group_column=data.group_column,
            time_column=data.time_column,
        )

    def load(self, source: Source | Dataset, spelling: ReadOptions) -> RawTable:
        """Open new rows, and give them the shape and the column names of the training table."""
        if isinstance(source, Dataset):
            return self.template().adopt(source)
        if isinstance(source, RawTable) or paths_of(source) or hasattr(source, "columns"):
            return self.template().load(source, spelling)
        table = Table.of(source, self.feature_names)
        return RawTable.numbered(replace(table, levels=self.levels), "The table")

    def template(self) -> Template:
        """Return what gives new rows the shape and the names of the training table."""
        layout = Layout(
            format=self.file_format,
            sheet=self.sheet,
            columns=self.file_columns,
            no_header=self.no_header,
            transpose=self.transpose,
            dropped_first=self.dropped_first,
            join_sheet=self.join_sheet,
            on=self.on,
            item_key=self.item_key,
        )
        return Template(
            layout,
            Nesting(self.records, self.vectors, self.lists),
            self.feature_names,
            self.kinds,
            self.ids,
            self.label_columns,
            self.encoding,
            unmatched_are_no=self.blank_labels == "no",
        )

    def features(self, sheet: RawTable, spelling: ReadOptions) -> Table:
        """Return the needed columns, converted."""
        self._require(sheet, self.kinds, "column")
        needed = replace(sheet, table=sheet.table.select(list(self.kinds)))
        reader = CellReader.following(needed, self.kinds, spelling.decimal, spelling.dates)
        table = reader.in_doubt(self.decimal, self.dates).read(self.kinds)
        for name, kind in self.kinds.items():
            if kind == "smiles":
                record_unparsed(sheet, table, name)
        return table

    def labels(
        self, source: Source | Dataset, sheet: RawTable, corrections: Source = None
    ) -> tuple[pd.DataFrame, list[str]]:
        """Return the true labels in training's order, and any that training never saw."""
        rules = self._label_rules()
        Y = source.Y if isinstance(source, Dataset) else self._read_labels(sheet, rules)
        if corrections is not None:
            class_column = self.label_columns[0] if self.label_style == "class" else None
            Y, _ = corrected(Y, sheet.table, self.ids, class_column, corrections)
        spellings = {rules.key(name): name for name in self.label_names}
        spellings |= {name: name for name in self.label_names}
        Y = Y.rename(columns=lambda n: spellings.get(n) or spellings.get(rules.key(n), n))
        has_own_places = self.label_style == "columns" or self.by_position
        if has_own_places and (lacking := set(self.label_names) - set(Y.columns)):
            raise InputError(f"The new rows lack the labels {listed(sorted(lacking))}.")
        aligned = Y.reindex(columns=self.label_names, fill_value=0).astype(np.float32)
        aligned.loc[Y.isna().all(axis=1).to_numpy() & (Y.shape[1] > 0)] = np.nan
        if aligned.isna().all(axis=None):
            raise InputError(
                "Every label of the new rows is unknown, so there is nothing to score."
            )
        unseen = [name for name in Y.columns if name not in spellings]
        return aligned, [] if self.positive else unseen

    def _label_rules(self) -> LabelRules:
        return LabelRules(
            style=self.written_as or self.label_style,
            separator=self.tag_separator,
            unknown=self.unknown,
            blank_tags=self.blank_tags,
            blank_labels=self.blank_labels or None,
            positive=self.positive or None,
            marked_columns=self.marked_columns,
            by_position=self.by_position,
            normalise=self.normalise,
            is_settled=True,
        )

    def _read_labels(self, sheet: RawTable, rules: LabelRules) -> pd.DataFrame:
        present = set(sheet.table.names)
        if present.issuperset(self.label_names) and present.isdisjoint(self.label_columns):
            as_written = LabelRules("columns", is_settled=True)  # a 0/1 column each, as in ARFF
            return read_labels(sheet, self.label_names, as_written).frame
        self._require(sheet, self.label_columns, "label column")
        return read_labels(sheet, self.label_columns, rules).frame

    def _require(self, sheet: RawTable, names: Collection[str], what: str) -> None:
        present = set(sheet.table.names)
        if missing := [name for name in names if name not in present]:
            was_joined = self.file_columns and missing[0] not in self.file_columns and self.on
            advice = "; name the table that has them in `join`" if was_joined else ""
            raise InputError(
                f"The new rows lack {counted(len(missing), what)} that training had: "
                f"{listed(missing, most=20)}{advice}."
            )
