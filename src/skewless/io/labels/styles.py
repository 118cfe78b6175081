"""Telling how the labels are written, and reading them that way."""

from dataclasses import replace

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import counted, listed, suggestion
from skewless.io.cells import BLANKS
from skewless.io.labels.classes import read_classes
from skewless.io.labels.matrix import has_stray_mark, label_frame, labelled_cells
from skewless.io.labels.rules import LabelRules, Labels, same_value
from skewless.io.labels.separators import (
    are_bare_tuples,
    hidden_separator,
    may_be_mixes,
    usual_separators,
)
from skewless.io.labels.tags import read_tags
from skewless.io.labels.vectors import are_bit_strings
from skewless.io.labels.yes_no import Answer, answer_in, read_yes_no
from skewless.table.literals import is_literal
from skewless.table.raw import RawTable


def read_labels(sheet: RawTable, names: list[str], rules: LabelRules) -> Labels:
    """Read the label columns `names`, guessing whatever `rules` leave open."""
    if sheet.long:
        return _read_by_item(*sheet.long, names, rules)
    is_guessed = rules.style is None
    rules = replace(rules, style=rules.style or guess_style(sheet, names, rules))
    if rules.style == "columns":
        return read_yes_no(sheet, names, rules)
    if len(names) > 1:
        raise InputError(f"Labels read as {rules.style} take one column, not {listed(names)}.")

    read = read_tags if rules.style == "tags" else read_classes
    labels = read(sheet, names[0], rules)
    may_hide_tags = is_guessed if rules.style == "class" else labels.frame.sum(axis=1).max() == 1
    if may_hide_tags and not rules.is_settled:
        labels = _with_hint_of_mixes(labels, names[0])
    if rules.positive:
        labels = _only_positive(labels, names[0], rules.positive)
    if sheet.unlabelled is not None:
        matrix = labels.frame.to_numpy(np.float32, copy=True)
        matrix[sheet.unlabelled] = np.nan
        blanks = max(0, labels.blanks - int(sheet.unlabelled.sum()))
        labels = replace(labels, frame=label_frame(matrix, list(labels.frame)), blanks=blanks)
    return labels


def guess_style(sheet: RawTable, names: list[str], rules: LabelRules) -> str:
    """Return which of `STYLES` the label columns are in."""
    if len(names) > 1:
        return "columns"
    if rules.separator:
        return "tags"
    codes, cells = labelled_cells(sheet, names[0])
    cells = ["" if rules.is_unknown(cell) else cell for cell in cells]
    if _is_yes_no(cells, np.bincount(codes)):
        return "columns"
    filled = [cell for cell in cells if cell.lower() not in BLANKS]
    positive = rules.positive or ""
    if usual_separators([positive]) and any(same_value(cell, positive) for cell in filled):
        return "class"  # "Smith, J" is named as one class
    is_listed = any(is_literal(cell) or has_stray_mark(cell) for cell in filled)
    is_split = usual_separators(filled) or hidden_separator(filled, len(codes))
    is_packed = are_bit_strings(filled) or are_bare_tuples(filled)
    is_named_so = names[0].lower() in ("tags", "tag")
    return "tags" if is_listed or is_split or is_packed or is_named_so else "class"


def _is_yes_no(cells: list[str], counts: Array) -> bool:
    answers = [answer_in(cell) for cell in cells]
    held = set(answers) - {Answer.BLANK}
    has_words = {cell.lower() for cell in cells} & {"yes", "no", "true", "false"}
    if Answer.OTHER in held:
        slips = counts[np.array(answers) == Answer.OTHER].sum()
        return bool(has_words) and slips < 0.05 * counts.sum()
    # -1, 0 and 1 are three classes, and so may be "x" and "y".
    if Answer.MINUS_ONE in held:
        return Answer.NO not in held
    return not (Answer.CROSS in held and Answer.YES in held)


def _with_hint_of_mixes(labels: Labels, column: str) -> Labels:
    names = list(labels.frame)
    separator = next((mark for mark in " /+" if may_be_mixes(names, mark)), "")
    if labels.rules.style == "tags" and any(" " in name for name in names):
        separator = separator or " "
    if labels.rules.separator or not separator:
        return labels
    example = max(names, key=lambda name: name.count(separator))
    typed = "space" if separator == " " else separator
    note = (
        f"A cell of {column!r} such as {example[:60]!r} is read as one label; if its parts are "
        f'separate tags, say `tag_separator="{typed}"`.'
    )
    return replace(labels, notes=[*labels.notes, note])


def _only_positive(labels: Labels, column: str, positive: str) -> Labels:
    """Keep one class or tag, as a label of its own."""
    frame = labels.frame
    values = {name: name.removeprefix(f"{column}=") for name in frame}
    matches = [n for n in frame if same_value(values[n], positive) or same_value(n, positive)]
    if matches:
        return replace(labels, frame=frame[matches[:1]])
    if not labels.rules.is_settled:
        choices = suggestion(positive, values.values())
        raise InputError(f"{column!r} has no class {positive!r} to be the `positive`; {choices}")
    return labels


def _read_by_item(long: RawTable, items: Array, names: list[str], rules: LabelRules) -> Labels:
    """Give each item every label that any of its rows has."""
    style = rules.style or guess_style(long, names, rules)
    # An item without labels has one row, with a blank in place of a class.
    is_blank_none = style == "class" and rules.blank_tags == "none"
    blank_labels = "no" if is_blank_none else rules.blank_labels
    labels = read_labels(long, names, replace(rules, blank_labels=blank_labels))
    matrix = labels.frame.groupby(items).max().to_numpy(np.float32)
    return replace(
        labels,
        frame=label_frame(matrix, list(labels.frame)),
        rules=replace(labels.rules, blank_labels=rules.blank_labels),
    )


def two_class_note(Y: pd.DataFrame, column: str) -> str:
    """Say that a measure of two classes is their average, and how to score the rare one."""
    counts = Y.sum()
    rare = str(counts.idxmin()).removeprefix(f"{column}=")
    return (
        f"{column!r} has two classes, so each measure is the average of both; to score only the "
        f'rarer, {rare!r} ({counted(int(counts.min()), "row")}), say `positive="{rare}"`.'
    )
