"""Labels that have a yes-or-no column each: 0 and 1, -1 and 1, words, or a mark and a blank."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.arrays.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.labels.answers import Answer, answer_in, same_value
from skewless.labels.codec import LabelCodec, Labels, distinct_cells, label_frame
from skewless.table.cells import as_text
from skewless.table.raw import RawTable


@dataclass(frozen=True)
class YesNoColumns(LabelCodec):
    """A column for each label.

    Attributes
    ----------
    marked_columns : list of str
        The columns that hold only a mark or a blank, so that a blank is no.
    minus_one_is_no : bool
        Whether the columns write -1 where others write 0.
    """

    kind: ClassVar = "columns"
    plural: ClassVar = "labels"

    marked_columns: list[str] = field(default_factory=list)
    minus_one_is_no: bool = False

    @property
    def tag_column(self) -> str:
        return "tags"

    @property
    def has_column_each(self) -> bool:
        return True

    def select(self, names: Sequence[str]) -> Self:
        return replace(self, columns=list(names), names=list(names))

    def decode(self, raw: RawTable) -> Labels:
        names = self.columns
        limits.check_labels(len(raw.table), len(names))
        if (plain := _zeros_and_ones(raw, names, self)) is not None:
            return Labels(label_frame(plain, names), 0, self)
        answers = np.column_stack([_answers(raw, name, self) for name in names])
        if raw.unlabelled is not None:
            answers[raw.unlabelled] = Answer.UNKNOWN
        codec = self._with_others(raw, answers) if self.positive else self
        _refuse_others(raw, names, answers)
        notes = []
        if (answers == Answer.MINUS_ONE).any():
            answers[answers == Answer.MINUS_ONE] = Answer.NO
            codec = replace(codec, minus_one_is_no=True)
            notes.append("In the labels, -1 is read as no; if it means unknown, say `unknown=-1`.")
        answers[(answers == Answer.CROSS) & _crosses_mean_no(answers)] = Answer.NO
        if marked := self._newly_marked(raw, answers):
            codec = replace(codec, marked_columns=marked)
            notes.append(
                f"There is only a mark or a blank in {listed(marked)}, so a blank is read as no; "
                'if it means unknown, say `blank_labels="unknown"`.'
            )
        blank = answers == Answer.BLANK
        blank_is_no = np.isin(names, codec.marked_columns) | (self.blank_labels == "no")
        unknown = (answers == Answer.UNKNOWN) | (blank & ~blank_is_no)
        matrix = np.isin(answers, (Answer.YES, Answer.TICK, Answer.CROSS)).astype(np.float32)
        matrix[unknown] = np.nan
        return Labels(label_frame(matrix, names), int((blank & unknown).sum()), codec, notes)

    def encode(self, flags: Array) -> pd.DataFrame:
        pairs = zip(self.names, flags.T, strict=True)
        return pd.DataFrame({name: self._cells(name, values) for name, values in pairs})

    def _cells(self, name: str, values: Array) -> Array:
        if self.positive:
            negative = "1" if answer_in(self.positive) == Answer.NO else "0"
            return np.where(values, self.positive, negative)
        if name in self.marked_columns:  # one 0 would turn the training file's blanks into unknown
            return np.where(values, 1, np.nan)
        return np.where(values, 1, -1 if self.minus_one_is_no else 0)

    def _newly_marked(self, raw: RawTable, answers: Array) -> list[str]:
        """Return the training columns in which a blank is no. In new rows, ask about any such."""
        if self.blank_labels or raw.blanks_are_unknown:
            return []
        marked = list(compress(self.columns, _marked(answers)))
        unexplained = [name for name in marked if name not in self.marked_columns]
        if self.names and unexplained:
            raise InputError(
                f"There is only a mark or a blank in {listed(unexplained)}, which was not so in "
                'training; say what a blank means with `blank_labels="no"` or '
                '`blank_labels="unknown"`.',
                column=unexplained[0],
            )
        return [] if self.names else marked

    def _with_others(self, raw: RawTable, answers: Array) -> Self:
        """Note the values beside `positive` in training, and refuse a new file's respelling."""
        negatives = {
            cell
            for at, name in enumerate(self.columns)
            for cell in distinct_cells(raw.table.column(name)[answers[:, at] == Answer.NO])[1]
        }
        words = sorted(cell for cell in negatives if answer_in(cell) == Answer.OTHER)
        has_positives = (answers == Answer.YES).any()
        if not self.names:
            if not has_positives:
                columns = listed(self.columns)
                raise InputError(f"No cell of {columns} holds {self.positive!r}, the `positive`.")
            return replace(self, others=sorted(negatives))
        known = set(map(self.key, self.others))
        is_word = answer_in(self.positive or "") == Answer.OTHER
        unseen = [cell for cell in (negatives if is_word else words) if self.key(cell) not in known]
        if unseen and self.others and not has_positives:
            raise replace(self, names=[self.positive or ""]).respelt(sorted(unseen))
        return self

    def _check_labels(self, Y: pd.DataFrame, unseen: list[str]) -> None:
        self._require_every_label(Y)


def _zeros_and_ones(raw: RawTable, names: list[str], codec: LabelCodec) -> Array | None:
    """Return the columns at once if they hold nothing but the numbers 0 and 1."""
    is_plain = not (codec.unknown or codec.positive) and raw.unlabelled is None
    if not is_plain or not raw.table.numeric.issuperset(names):
        return None
    values = raw.table.numbers(names)
    stored = values.data if raw.table.is_sparse else values
    return to_dense(values.astype(np.int32)) if ((stored == 0) | (stored == 1)).all() else None


def _answers(raw: RawTable, name: str, codec: LabelCodec) -> Array:
    def read(cell: str) -> Answer:
        answer = answer_in(cell)
        if codec.is_unknown(cell) or cell == "?":
            return Answer.UNKNOWN
        if codec.positive and answer != Answer.BLANK:
            is_same_word = answer != Answer.OTHER and answer == answer_in(codec.positive)
            return Answer.YES if is_same_word or same_value(cell, codec.positive) else Answer.NO
        # Forms export a ticked box as the name of its column.
        return Answer.TICK if answer == Answer.OTHER and same_value(cell, name) else answer

    codes, cells = distinct_cells(raw.table.column(name))
    return np.array([read(cell) for cell in cells], np.int8)[codes]


def _refuse_others(raw: RawTable, names: list[str], answers: Array) -> None:
    wrong = answers == Answer.OTHER
    cause = "but must be 0/1, yes/no, true/false, a mark or blank; if that value means unknown, "
    cause += "name it in `unknown`; if it means no, name the value for yes in `positive`."
    if len(names) > 1:
        cause += " Columns with several classes each are not a multi-label task."
    if not wrong.any() and (answers == Answer.NO).any():
        wrong = answers == Answer.MINUS_ONE
        cause = "while other cells are 0; if that means unknown, say `unknown=-1`"
        if (answers == Answer.BLANK).any():
            cause += ', with `blank_labels="no"` or `blank_labels="unknown"` for the blanks'
        cause += "."
    if wrong.any():
        row, label = np.unravel_index(wrong.argmax(), wrong.shape)
        name = names[label]
        cell = as_text(raw.table.column(name)).iloc[row]
        raise raw.error(row, f"the label {name!r} is {cell[:60]!r}, {cause}", name)


def _crosses_mean_no(answers: Array) -> Array:
    """Tell in which columns a cross is the opposite of a tick, and not itself a mark."""
    has_tick, has_cross, has_blank = (
        (answers == answer).any(axis=0) for answer in (Answer.TICK, Answer.CROSS, Answer.BLANK)
    )
    return (has_tick & has_cross).any() | (has_tick.any() & ~has_blank)


def _marked(answers: Array) -> Array:
    """Tell which columns hold only a mark or a blank."""
    has_blank = (answers == Answer.BLANK).any(axis=0)
    has_no = (answers == Answer.NO).any(axis=0)
    has_yes = (answers == Answer.YES).any(axis=0)
    has_symbol = np.isin(answers, (Answer.TICK, Answer.CROSS)).any(axis=0)
    # Where some column has both a no and a blank, this table writes a blank for unknown.
    marks = has_symbol | (has_yes & ~(has_no & has_blank).any())
    if marks.any() and not has_no.any():
        return has_blank
    return marks & has_blank & ~has_no
