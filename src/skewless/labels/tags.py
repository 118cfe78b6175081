"""Labels written as tags, however each cell lists them, or as one 0/1 vector per row."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.arrays.targets import (
    tag_matrix,
)
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.labels.answers import Answer, answer_in
from skewless.labels.codec import (
    Labels,
    label_frame,
    labelled_cells,
    merged_spelling_notes,
)
from skewless.labels.named import NamedLabels
from skewless.labels.tag_text import (
    Punctuation,
    Weights,
    are_bare_tuples,
    are_bit_strings,
    has_stray_mark,
    hidden_separator,
    punctuation_of,
    split_tags,
    tags_in,
    usual_separators,
    write_tags,
)
from skewless.labels.yes_no import YesNoColumns
from skewless.table.cells import NULLS, UNKNOWN
from skewless.table.literals import NUMBER, is_literal, parse_literal
from skewless.table.raw import RawTable
from skewless.table.table import Table

#: Fewer tagged rows than this may stand together by chance.
_FEWEST_IN_BLOCK = 10


@dataclass(frozen=True)
class TagColumn(NamedLabels):
    """A list of tags in each row: in one column, or spread over several such as tag_1 and tag_2.

    Attributes
    ----------
    separator : str or None
        What stands between tags. "" is a bar, a semicolon or a comma; None is yet to be guessed.
    punctuation : Punctuation or None
        How training wrote its cells. Reading does not depend on it.
    by_position : bool
        Whether each cell is a vector with a 0 or 1 for every label.
    """

    kind: ClassVar = "tags"
    plural: ClassVar = "tags"

    separator: str | None = None
    punctuation: Punctuation | None = None
    by_position: bool = False

    @property
    def blank_meaning(self) -> str:
        if self.blank_labels is None and not self.by_position:
            return 'no tags (`blank_labels="unknown"` if they are not labelled yet)'
        return super().blank_meaning

    def decode(self, raw: RawTable) -> Labels:
        column = self.columns[0]
        codes, cells, blank, unknown = self._label_cells(raw)

        def error(at: int, cause: str) -> InputError:
            cause = f"{cells[at][:80]!r} in {column!r} {cause}"
            return raw.error((codes == at).argmax(), cause, column)

        plain = [cell for cell in cells if cell and not is_literal(cell)]
        codec, notes = self._with_separator(plain, len(codes))
        values = _parsed(cells, plain, codec, error)
        codec = replace(codec, punctuation=punctuation_of(cells, codec.separator))
        if _are_vectors(values, codec):
            if plain and are_bit_strings(plain):
                codec = replace(codec, punctuation=Punctuation(between=""))
            return codec._decode_vectors(raw, codes, values)
        weights = [_weights(at, value, error) for at, value in enumerate(values)]
        _refuse_stray_marks(cells, weights, codec, error)
        if any(weight not in (0, 1) for tags in weights for weight in tags.values()):
            notes.append(f"The tags in {column!r} have weights; any weight above 0 is read as yes.")
        present = [{tag: weight > 0 for tag, weight in tags.items()} for tags in weights]
        matrix, names = tag_matrix(present, codes, self.key)
        notes += merged_spelling_notes((tag for tags in present for tag in tags), self.key)
        if not codec.separator and matrix.sum(axis=1).max() == 1:
            notes += self._notes_on_mixes(names, " " * any(" " in name for name in names))
        if self.blank_labels is None and raw.unlabelled is None and not self.names:
            _refuse_unfinished(column, ~blank[codes])
        if self.blank_labels == "unknown":
            unknown |= blank
        matrix[unknown[codes]] = np.nan
        return Labels(label_frame(matrix, names), int(blank[codes].sum()), codec, notes)

    def encode(self, flags: Array) -> pd.DataFrame:
        if len(self.columns) == 1:
            return pd.DataFrame({self.tag_column: self.tag_cells(flags)})
        last = len(self.columns) - 1
        rows = [list(compress(self.names, row)) for row in flags]
        cells = [[*(tags + [""] * last)[:last], "|".join(tags[last:])] for tags in rows]
        return pd.DataFrame(cells, columns=self.columns)

    def _distinct_cells(self, raw: RawTable) -> tuple[Array, list[str]]:
        """Gather tags that are spread over several columns into one list."""
        if len(self.columns) == 1:
            return super()._distinct_cells(raw)
        columns = []
        for name in self.columns:
            codes, cells = labelled_cells(raw, name)
            columns.append(np.array(cells, object)[codes])
        codes, rows = pd.MultiIndex.from_arrays(columns).factorize()
        return codes, [self._joined(row) for row in rows]

    def _joined(self, cells: Sequence[str]) -> str:
        filled = [cell for cell in cells if cell.lower() not in NULLS]
        if not filled and UNKNOWN in cells:
            return UNKNOWN
        if unknown := next(filter(self.is_unknown, filled), None):
            return unknown
        tags = [tag for cell in filled for tag in split_tags(cell, [self.separator or "|"])]
        return json.dumps(tags, ensure_ascii=False) if tags else ""

    def _with_separator(self, plain: list[str], n_rows: int) -> tuple[Self, list[str]]:
        if self.separator is not None:
            return self, []
        separator = "" if usual_separators(plain) else hidden_separator(plain, n_rows)
        note = (
            f"The cells of {self.columns[0]!r} are mixes of a few parts, so they are split into "
            f"tags at each {'space' if separator == ' ' else repr(separator)}; to keep them whole, "
            'say `label_style="class"`.'
        )
        return replace(self, separator=separator), [note] if separator else []

    def _decode_vectors(self, raw: RawTable, codes: Array, values: list[object]) -> Labels:
        """Read labels named "0", "1" and so on. `codes` gives each row's place in `values`."""
        column = self.columns[0]
        vectors = [value if isinstance(value, list) else [] for value in values]
        width = Counter(len(vector) for vector in vectors if vector).most_common(1)[0][0]
        limits.check_labels(len(codes), width)
        for at, vector in enumerate(vectors):
            if len(vector) not in (0, width):
                cause = f"the vector in {column!r} has {len(vector)} values, but most have {width}."
                raise raw.error((codes == at).argmax(), cause, column)
        names = [str(position) for position in range(width)]
        frame = pd.DataFrame([vector or [""] * width for vector in vectors], columns=names)
        table = Table.of(frame.astype("category").iloc[codes])
        positions = YesNoColumns(names, unknown=self.unknown, blank_labels=self.blank_labels)
        labels = positions.decode(replace(raw, table=table, blanks_are_unknown=True, joined=None))
        note = (
            f"Each cell of {column!r} is a 0/1 vector, so its labels are named by position, from 0."
        )
        return replace(labels, codec=replace(self, by_position=True), notes=[note, *labels.notes])

    def _tag_cell(self, labelset: Array) -> str:
        if self.by_position:
            vector = self.punctuation or Punctuation("[", "", ", ", "]")
            return vector.join(np.where(labelset, "1", "0").tolist())
        punctuation = self.punctuation or Punctuation(between=self.separator or "|")
        if labelset.any():
            return write_tags(list(compress(self.names, labelset)), punctuation, self.separator)
        if not punctuation.opening and self.blank_labels != "unknown":
            return ""
        return "{}" if punctuation.opening == "{" else "[]"

    def _check_labels(self, Y: pd.DataFrame, unseen: list[str]) -> None:
        if self.by_position:
            self._require_every_label(Y)
        super()._check_labels(Y, unseen)


def _refuse_unfinished(column: str, is_tagged: Array) -> None:
    """Refuse a file whose tags stand in one short block, as when someone has only begun on it."""
    rows = np.flatnonzero(is_tagged)
    if len(rows) < _FEWEST_IN_BLOCK:
        return
    span = rows[-1] - rows[0] + 1
    if span <= min(2 * len(rows), len(is_tagged) / 2):
        raise InputError(
            f"Only rows {rows[0] + 1:,} to {rows[-1] + 1:,} of {len(is_tagged):,} have anything in "
            f'{column!r}; say `blank_labels="unknown"` if the others are not labelled yet, or '
            '`blank_labels="no"` if they have no tags.',
            column=column,
        )


def _parsed(
    cells: list[str], plain: list[str], codec: TagColumn, error: Callable[[int, str], InputError]
) -> list[object]:
    """Return each cell as a list or an object, or as "" if it is blank."""
    has_literals = len(plain) < sum(map(bool, cells))
    if plain and not has_literals and are_bit_strings(plain):
        return [list(cell) if cell else "" for cell in cells]
    if are_bare_tuples(plain):
        cells = [cell if is_literal(cell) else cell[1:-1] for cell in cells]
        plain = [cell[1:-1] for cell in plain]
    separators = [codec.separator] if codec.separator else list(usual_separators(plain))
    # Label Studio writes one choice bare and several as JSON, so a bare one is never split.
    if not codec.separator and any(cell.startswith('{"choices"') for cell in cells):
        separators = []

    values: list[object] = []
    for at, cell in enumerate(cells):
        if not is_literal(cell):
            values.append(split_tags(cell, separators) if cell else "")
        elif (value := parse_literal(cell)) is not None:
            values.append(value)
        else:
            raise error(at, "is not a whole list of tags.")
    return values


def _weights(at: int, value: object, error: Callable[[int, str], InputError]) -> Weights:
    try:
        weights = tags_in(value)
    except ValueError:
        raise error(
            at, 'holds an object, but no field of it, such as "name", names a tag.'
        ) from None
    # A program that holds whole numbers as floats prints the tag 3 as 3.0.
    return {re.sub(r"^(\d+)\.0$", r"\1", tag): weight for tag, weight in weights.items()}


def _refuse_stray_marks(
    cells: list[str],
    weights: list[Weights],
    codec: TagColumn,
    error: Callable[[int, str], InputError],
) -> None:
    """A tag such as "['leak'" is a piece of a list that was cut short or wrongly split."""
    for at, tags in enumerate(weights):
        for tag in filter(has_stray_mark, tags):
            is_piece = re.search(r"""[\[{(]['"]|['"][\]})]""", tag)
            if is_piece or not (codec.separator or is_literal(cells[at])):
                raise error(
                    at,
                    f"gives the label {tag[:40]!r}, whose stray bracket or quote suggests a "
                    "misreading; correct the cell, or if the name is right say "
                    '`label_style="class"` or give the `tag_separator`.',
                )


def _are_vectors(values: list[object], codec: TagColumn) -> bool:
    """Whether the parsed cells give labels by position, and are not lists of numbered tags."""
    lists = [value for value in values if isinstance(value, list) and value]
    items = [item for value in lists for item in value]
    if not lists or not all(isinstance(item, str) for item in items):
        return False
    others = {item for item in set(items) if answer_in(item) == Answer.OTHER}
    others = {item for item in others if not codec.is_unknown(item)}
    if any(not re.fullmatch(NUMBER, item) for item in others):
        return False
    if codec.by_position:
        return True
    repeating = sum(len(set(value)) < len(value) for value in lists)
    is_even = len({len(value) for value in values if isinstance(value, list)}) == 1
    if others:
        are_shares = all(0 <= float(item) <= 1 for item in others)
        return is_even and len(lists[0]) > 1 and (are_shares or 2 * repeating > len(lists))
    return repeating > 0 or (is_even and len(lists[0]) > 1 and not codec.names)
