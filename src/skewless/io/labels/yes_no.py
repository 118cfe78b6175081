"""Labels that have a yes-or-no column each: 0 and 1, -1 and 1, words, or a mark and a blank."""

import re
from dataclasses import replace
from enum import IntEnum

import numpy as np

from skewless.core import limits
from skewless.core.arrays.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.io.cells import GAPS
from skewless.io.labels.matrix import distinct_cells, label_frame
from skewless.io.labels.rules import LabelRules, Labels, same_value
from skewless.table.raw import RawTable, as_text


class Answer(IntEnum):
    """What a cell holds. The meaning of some depends on the other cells."""

    NO = 0
    YES = 1
    BLANK = 2
    UNKNOWN = 3
    MINUS_ONE = 4
    TICK = 5
    CROSS = 6
    OTHER = 7


_WORDS = {
    **dict.fromkeys(GAPS, Answer.BLANK),
    **dict.fromkeys(("yes", "y", "true", "t", "checked"), Answer.YES),
    **dict.fromkeys(("no", "n", "false", "f", "unchecked", "☐"), Answer.NO),
    **dict.fromkeys("✓✔☑✅√*+•●", Answer.TICK),
    **dict.fromkeys("x×✗✘✕✖☒❌", Answer.CROSS),
}
_NUMBERS = {"0": Answer.NO, "1": Answer.YES, "+1": Answer.YES, "-1": Answer.MINUS_ONE}


def answer_in(cell: str) -> Answer:
    """Return what a cell holds."""
    text = cell.lower().replace("−", "-").rstrip("\ufe0f")
    if match := re.fullmatch(r"(0|[-+]?1)(?:[.,]0*)?", text):
        return _NUMBERS[match[1]]
    return _WORDS.get(text, Answer.OTHER)


def read_yes_no(sheet: RawTable, names: list[str], rules: LabelRules) -> Labels:
    """Read a label from each of some columns."""
    limits.check_labels(len(sheet.table), len(names))
    if (plain := _zeros_and_ones(sheet, names, rules)) is not None:
        return Labels(label_frame(plain, names), 0, rules)
    answers = np.column_stack([_answers(sheet, name, rules) for name in names])
    if sheet.unlabelled is not None:
        answers[sheet.unlabelled] = Answer.UNKNOWN
    if rules.positive and not rules.is_settled and not (answers == Answer.YES).any():
        raise InputError(f"No cell of {listed(names)} holds {rules.positive!r}, the `positive`.")
    _refuse_others(sheet, names, answers)

    notes = []
    if (answers == Answer.MINUS_ONE).any():
        answers[answers == Answer.MINUS_ONE] = Answer.NO
        rules = replace(rules, minus_one_is_no=True)
        notes.append("In the labels, -1 is read as no; if it means unknown, say `unknown=-1`.")
    answers[(answers == Answer.CROSS) & _crosses_mean_no(answers)] = Answer.NO
    if not (rules.is_settled or rules.blank_labels or sheet.blanks_are_unknown):
        marked = [name for name, mark in zip(names, _marked(answers), strict=True) if mark]
        rules = replace(rules, marked_columns=marked)
        if marked:
            notes.append(
                f"There is only a mark or a blank in {listed(marked)}, so a blank is read as no; "
                'if it means unknown, say `blank_labels="unknown"`.'
            )

    blank = answers == Answer.BLANK
    blank_is_no = np.isin(names, rules.marked_columns) | (rules.blank_labels == "no")
    unknown = (answers == Answer.UNKNOWN) | (blank & ~blank_is_no)
    matrix = np.isin(answers, (Answer.YES, Answer.TICK, Answer.CROSS)).astype(np.float32)
    matrix[unknown] = np.nan
    return Labels(label_frame(matrix, names), int((blank & unknown).sum()), rules, notes)


def _zeros_and_ones(sheet: RawTable, names: list[str], rules: LabelRules) -> Array | None:
    """Return the columns at once if they hold nothing but the numbers 0 and 1."""
    is_plain = not (rules.unknown or rules.positive) and sheet.unlabelled is None
    if not is_plain or not sheet.table.numeric.issuperset(names):
        return None
    values = sheet.table.numbers(names)
    stored = values.data if sheet.table.is_sparse else values
    return to_dense(values.astype(np.int32)) if ((stored == 0) | (stored == 1)).all() else None


def _answers(sheet: RawTable, name: str, rules: LabelRules) -> Array:
    def read(cell: str) -> Answer:
        answer = answer_in(cell)
        if rules.is_unknown(cell) or cell == "?":
            return Answer.UNKNOWN
        if rules.positive and answer != Answer.BLANK:
            is_same_word = answer != Answer.OTHER and answer == answer_in(rules.positive)
            return Answer.YES if is_same_word or same_value(cell, rules.positive) else Answer.NO
        # Forms export a ticked box as the name of its column.
        return Answer.TICK if answer == Answer.OTHER and same_value(cell, name) else answer

    codes, cells = distinct_cells(sheet.table.column(name))
    return np.array([read(cell) for cell in cells], np.int8)[codes]


def _refuse_others(sheet: RawTable, names: list[str], answers: Array) -> None:
    wrong = answers == Answer.OTHER
    cause = (
        "but must be 0/1, yes/no, true/false, a mark or blank; if that value means unknown, name "
        "it in `unknown`, since targets with several values each are not a multi-label task."
    )
    if not wrong.any() and (answers == Answer.NO).any():
        wrong = answers == Answer.MINUS_ONE
        cause = "while other cells are 0; if that means unknown, say `unknown=-1`"
        if (answers == Answer.BLANK).any():
            cause += ', with `blank_labels="no"` or `blank_labels="unknown"` for the blanks'
        cause += "."
    if wrong.any():
        row, label = np.unravel_index(wrong.argmax(), wrong.shape)
        name = names[label]
        cell = as_text(sheet.table.column(name)).iloc[row]
        raise sheet.fault(row, f"the label {name!r} is {cell[:60]!r}, {cause}", name)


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
