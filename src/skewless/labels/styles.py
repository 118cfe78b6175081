"""The table of label styles, and telling which of them a table uses."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from skewless.core.arrays.checks import check_choice
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import counted, listed
from skewless.labels.answers import Answer, answer_in, same_value
from skewless.labels.classes import ClassColumn
from skewless.labels.codec import LabelCodec, Labels, distinct_cells, labelled_cells
from skewless.labels.tag_text import USUAL, holds_tags, usual_separators
from skewless.labels.tags import TagColumn
from skewless.labels.yes_no import YesNoColumns
from skewless.table.cells import LISTS, MISSING, NULLS, as_text, cell_text
from skewless.table.raw import RawTable
from skewless.table.table import Table

#: Each codec, under the `label_style` that names it.
CODECS: dict[str, type[LabelCodec]] = {
    one.kind: one for one in (YesNoColumns, TagColumn, ClassColumn)
}
_SEPARATOR_NAMES = {"space": " ", "tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}


def fit_labels(
    raw: RawTable,
    columns: list[str],
    *,
    label_style: str | None = None,
    tag_separator: str | None = None,
    positive: str | float | None = None,
    unknown: str | float | Sequence[str | float] | None = None,
    blank_labels: str | None = None,
) -> Labels:
    """Read a training table's labels, and fit their codec. The keywords are those of `read`."""
    check_choice("`label_style`", label_style, (None, *CODECS))
    if columns == raw.labels and not label_style:
        label_style = raw.label_style
        positive = raw.positive if positive is None else positive
    positive = None if positive is None else cell_text(positive)
    stated = YesNoColumns(columns, unknown=unknown_values(unknown), positive=positive)
    if label_style:
        style = CODECS[label_style]
    else:
        style = (
            TagColumn if tag_separator else _guess_style(raw.long[0] if raw.long else raw, stated)
        )
    if style is ClassColumn and len(columns) > 1:
        raise InputError(f"Labels read as class take one column, not {listed(columns)}.")
    codec = style(columns, unknown=stated.unknown, blank_labels=blank_labels, positive=positive)
    if tag_separator is not None:
        if not isinstance(codec, TagColumn):
            raise InputError(f"`tag_separator` has no effect on {codec.plural}; leave it out.")
        codec = replace(codec, separator=_separator(tag_separator))
    labels = codec.decode_items(raw)
    codec = replace(labels.codec, names=list(labels.frame))
    notes = labels.notes
    if codec.exclusive and len(codec.names) == 2:
        notes = [*notes, _two_class_note(labels.frame, codec)]
    return replace(labels, codec=codec, notes=notes)


def read_labels(raw: RawTable, codec: LabelCodec, blank_labels: str | None) -> pd.DataFrame:
    """Read every label of new rows, written as training's were or as a 0/1 column each."""
    if has_column_for_each_label(raw, codec):
        codec = YesNoColumns(codec.names, codec.names)
    return replace(codec, blank_labels=blank_labels or codec.blank_labels).decode_items(raw).frame


def has_column_for_each_label(raw: RawTable, codec: LabelCodec) -> bool:
    """Whether tags or classes have become 0/1 columns, as they do in an ARFF file."""
    present = set(raw.table.names)
    return present.issuperset(codec.names) and present.isdisjoint(codec.columns)


def unknown_values(unknown: str | float | Sequence[str | float] | None) -> list[str]:
    """Return `read`'s argument `unknown` as a list of text."""
    if unknown is None:
        return []
    if isinstance(unknown, str):
        return [value.strip() for value in unknown.split(",") if value.strip()]
    return list(map(cell_text, unknown)) if isinstance(unknown, LISTS) else [cell_text(unknown)]


def _separator(typed: str) -> str:
    """Return the characters that `read`'s argument `tag_separator` stands for."""
    separator = _SEPARATOR_NAMES.get(str(typed).lower(), str(typed))
    if not separator or (len(separator) > 1 and separator.isalnum()):
        raise InputError(f"`tag_separator` must be a character or the word space, not {typed!r}.")
    return separator


def _guess_style(raw: RawTable, stated: LabelCodec) -> type[LabelCodec]:
    if len(stated.columns) > 1:
        return TagColumn if not stated.positive and _are_spread_tags(raw, stated) else YesNoColumns
    name = stated.columns[0]
    codes, cells = labelled_cells(raw, name)
    cells = ["" if stated.is_unknown(cell) else cell for cell in cells]
    if _is_yes_no(cells, np.bincount(codes)):
        return YesNoColumns
    filled = [cell for cell in cells if cell.lower() not in NULLS]
    positive = stated.positive or ""
    if usual_separators([positive]) and any(same_value(cell, positive) for cell in filled):
        return ClassColumn  # "Smith, J" is named as one class
    is_named_so = name.lower() in ("tags", "tag")
    return TagColumn if is_named_so or holds_tags(filled, len(codes)) else ClassColumn


def _are_spread_tags(raw: RawTable, stated: LabelCodec) -> bool:
    """Whether columns such as tag_1 and tag_2 draw on one set of words, and never repeat one."""
    if raw.table.is_sparse or raw.table.numeric.issuperset(stated.columns):
        return False
    frame = pd.DataFrame({name: as_text(raw.table.column(name)[:5000]) for name in stated.columns})
    words = {
        cell
        for cell in pd.unique(frame.to_numpy(object).ravel())
        if cell.lower() not in MISSING and not stated.is_unknown(cell)
    }
    answers = [cell for cell in words if answer_in(cell) != Answer.OTHER or cell.isdecimal()]
    if len(words) < 2 or 2 * len(answers) >= len(words) or words & set(stated.columns):
        return False
    frame = frame.where(frame.isin(words))
    repeats = frame.nunique(axis=1) < frame.count(axis=1)
    are_shared = frame.nunique().sum() > len(words)
    are_numbered = len({re.sub(r"\d+$", "", name) for name in stated.columns}) == 1
    return repeats.mean() < 0.05 and (are_shared or are_numbered)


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


def _two_class_note(Y: pd.DataFrame, codec: LabelCodec) -> str:
    counts = Y.sum().to_numpy()
    rare = codec.values[counts.argmin()]
    return (
        f"{codec.columns[0]!r} has two classes, so the measures are those of the rarer, {rare!r} "
        f'({counted(int(counts.min()), "row")}); to predict only that, say `positive="{rare}"`.'
    )


def label_advice(table: Table) -> str:
    """End a sentence that asks for the labels."""
    if table.is_sparse or len(table.names) > 5000:
        return "for example `labels=last:5`."
    by_style: dict[str, list[str]] = {}
    for name in table.names:
        _, cells = distinct_cells(table.column(name)[:2000])
        if style := _likely_style([cell for cell in cells if cell.lower() not in NULLS], table):
            by_style.setdefault(style, []).append(name)
    if not by_style:
        return f"the columns are {listed(table.names, most=20)}."
    choices = [f"{listed(names, most=20)} ({style})" for style, names in by_style.items()]
    return f"these look like labels: {'; '.join(choices)}."


def _likely_style(cells: list[str], table: Table) -> str | None:
    if cells and all(answer_in(cell) != Answer.OTHER for cell in cells):
        return "yes or no"
    parts = [part.strip(" []") for cell in cells for part in re.split(f"[{USUAL}]", cell)]
    if len(parts) > len(cells) and len(set(parts)) < len(parts) / 2:
        are_numbers = "".join(parts[:9]).lstrip("-").isdigit() and not cells[0].startswith("[")
        return None if are_numbers else "tags"
    return "classes" if 2 <= len(cells) <= min(10, len(table) / 3) else None
