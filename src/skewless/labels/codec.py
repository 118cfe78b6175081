"""`LabelCodec`: how a table writes its labels, both to read them and to write them alike."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from itertools import compress
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from skewless.core.arrays.targets import case_key, text_key
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.labels.answers import same_value
from skewless.labels.tag_text import Punctuation, write_tags
from skewless.table.cells import UNKNOWN, as_text
from skewless.table.raw import RawTable


@dataclass(frozen=True)
class LabelCodec(ABC):
    """One style of writing labels. Fitting settles what the user left open, for a model to keep.

    Attributes
    ----------
    columns : list of str
        The columns that hold the labels.
    names : list of str
        The labels, in the order of Y. It is empty until the codec is fitted.
    exclusive : bool
        Whether they are classes, of which each row has exactly one.
    others : list of str
        Training's classes or tags that are not labels, as when `positive` picks one.
    unknown : list of str
        The values that mean "unknown".
    blank_labels, positive : str or None
        As in `read`.
    normalise : bool
        Whether all Unicode forms of a name are one label. They were not in formats 1 and 2.
    descriptions : dict
        When each label applies, for those that `tags` lists; "" where it gives only the name.
    """

    #: The `label_style` that names it, in `read` and in a model file.
    kind: ClassVar[str]
    #: What its columns are said to hold.
    plural: ClassVar[str]

    columns: list[str]
    names: list[str] = field(default_factory=list)
    exclusive: bool = False
    others: list[str] = field(default_factory=list)
    unknown: list[str] = field(default_factory=list)
    blank_labels: str | None = None
    positive: str | None = None
    normalise: bool = True
    descriptions: dict[str, str] = field(default_factory=dict)

    @abstractmethod
    def decode(self, raw: RawTable) -> "Labels":
        """Return every label that a table with one row per item has."""

    @abstractmethod
    def encode(self, flags: Array) -> pd.DataFrame:
        """Return label columns that are read back as `flags`, a 0/1 array of rows × labels."""

    @property
    def values(self) -> list[str]:
        """The labels as a cell names them, so that the class "grade=2" is "2"."""
        return self.names

    @property
    def tag_column(self) -> str:
        """The name for a column of predicted tags."""
        return self.columns[0] if len(self.columns) == 1 else "tags"

    @property
    def has_column_each(self) -> bool:
        """Whether each label is a column of its own."""
        return False

    @property
    def blank_meaning(self) -> str:
        """What a blank label cell is read as, in words."""
        return "no" if self.blank_labels == "no" else "unknown, so neither trained on nor scored"

    def tag_cells(self, flags: Array) -> list[str]:
        """Write each row's labels as one cell."""
        labelsets, codes = np.unique(np.asarray(flags) == 1, axis=0, return_inverse=True)
        cells = [self._tag_cell(labelset) for labelset in labelsets]
        return [cells[code] for code in codes.ravel()]

    def _tag_cell(self, labelset: Array) -> str:
        tags = list(compress(self.values, labelset))
        return write_tags(tags, Punctuation(), None) if tags else ""

    def select(self, names: Sequence[str]) -> Self:
        """Return the codec of some of the labels. Some of the classes are no longer exclusive."""
        if list(names) == self.names:
            return self
        others = [*self.others, *(name for name in self.names if name not in names)]
        return replace(self, names=list(names), exclusive=False, others=others)

    def key(self, name: str) -> str:
        """Return what the spellings of one label share."""
        return text_key(name) if self.normalise else case_key(name)

    def is_unknown(self, cell: str) -> bool:
        """Whether a cell holds one of the values that mean "unknown"."""
        return cell == UNKNOWN or any(same_value(cell, value) for value in self.unknown)

    def decode_items(self, raw: RawTable) -> "Labels":
        """Return every label of each item. An item of several rows has all that any of them has."""
        if raw.long:
            long, items = raw.long
            labels = self._for_long_table().decode_items(long)
            matrix = labels.frame.groupby(items).max().to_numpy(np.float32)
            codec = replace(labels.codec, blank_labels=self.blank_labels, exclusive=False)
            return replace(labels, frame=label_frame(matrix, list(labels.frame)), codec=codec)
        labels = self.decode(raw)
        if raw.unlabelled is None:
            return labels
        matrix = labels.frame.to_numpy(np.float32, copy=True)
        matrix[raw.unlabelled] = np.nan
        return replace(labels, frame=label_frame(matrix, list(labels.frame)))

    def _for_long_table(self) -> Self:
        """Return the codec for a table that has a row for each item and label."""
        return self

    def align(self, Y: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """Return new rows' labels in training's order, and those that training never saw."""
        known = [*self.others, *self.names]
        spellings = {self.key(name): name for name in known} | {name: name for name in known}
        Y = Y.rename(
            columns=lambda name: spellings.get(name) or spellings.get(self.key(name), name)
        )
        unseen = [name for name in Y.columns if name not in spellings]
        self._check_labels(Y, unseen)
        aligned = Y.reindex(columns=self.names, fill_value=0).astype(np.float32)
        aligned.loc[Y.isna().all(axis=1).to_numpy() & (Y.shape[1] > 0)] = np.nan
        if aligned.isna().all(axis=None):
            raise InputError(
                "Every label of the new rows is unknown, so there is nothing to score."
            )
        return aligned, [] if self.positive and not self.others else unseen

    def _check_labels(self, Y: pd.DataFrame, unseen: list[str]) -> None:
        """Refuse labels that are new only because they are spelt otherwise than training's.

        They would be counted as "no". A new label is plausible if training's are there beside it.
        """
        if not unseen or (self.positive and not self.others):
            return
        absent = [name for name in self.names if name not in Y.columns]
        near = absent + self.names * bool(self.positive)
        is_replaced = len(absent) == len(self.names) or (self.exclusive and len(self.names) == 2)
        if (absent and is_replaced) or any(_resembles(name, near) for name in unseen):
            raise self.respelt(unseen)

    def respelt(self, unseen: Iterable[str]) -> InputError:
        """Return the error for label values that training never saw."""
        prefix = f"{self.columns[0]}="
        new, old = (
            listed(name.removeprefix(prefix) for name in names)
            for names in (unseen, [*self.names, *self.others])
        )
        return InputError(
            f"{self.columns[0]!r} holds {new}, which training never saw; write the labels as "
            f"training did, where they were {old}.",
            column=self.columns[0],
        )

    def _require_every_label(self, Y: pd.DataFrame) -> None:
        if lacking := set(self.names) - set(Y.columns):
            raise InputError(f"The new rows lack the labels {listed(sorted(lacking))}.")


def _resembles(name: str, labels: list[str]) -> bool:
    """Whether a word could be another form of one of the labels, as "frauds" is of "fraud"."""
    words = [label.casefold() for label in labels if not re.search(r"\d", label)]
    name = name.casefold()
    shares_start = any(len(word) > 3 and name.startswith(word) for word in words)
    return shares_start or bool(get_close_matches(name, words, cutoff=0.8))


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of 0, 1 and NaN per label, the number of blank cells, and the codec as settled."""

    frame: pd.DataFrame
    blanks: int
    codec: LabelCodec
    notes: list[str] = field(default_factory=list)


def distinct_cells(column: pd.Series) -> tuple[Array, list[str]]:
    """Return each row's position among the column's distinct cells, and those cells as text."""
    hashable = as_text(column) if column.dtype == object else column
    codes, cells = pd.factorize(hashable, use_na_sentinel=False)
    return codes, as_text(pd.Series(cells)).tolist()


def labelled_cells(raw: RawTable, name: str) -> tuple[Array, list[str]]:
    """Return `distinct_cells`, with a blank for each row that the table says has no labels yet."""
    column = raw.table.column(name)
    if raw.unlabelled is not None:
        column = as_text(column).mask(raw.unlabelled, "")
    return distinct_cells(column)


def label_frame(matrix: Array, names: list[str]) -> pd.DataFrame:
    """Return labels as a frame of integers, or of floats if some are unknown."""
    has_unknown = matrix.dtype.kind == "f" and np.isnan(matrix).any()
    values = matrix if has_unknown else matrix.astype(np.int32, copy=False)
    return pd.DataFrame(values, columns=names, copy=False)


def merged_spelling_notes(names: Iterable[str], key: Callable[[str], str]) -> list[str]:
    """Name the spellings that are read as one label."""
    by_key: dict[str, list[str]] = {}
    for name in dict.fromkeys(names):
        by_key.setdefault(key(name), []).append(name)
    merged = [listed(spellings) for spellings in by_key.values() if len(spellings) > 1]
    if not merged:
        return []
    more = f"; and {len(merged) - 3:,} more" if len(merged) > 3 else ""
    return [
        "Labels that differ only in letter case, spacing or Unicode form are read as one: "
        f"{'; '.join(merged[:3])}{more}."
    ]
