"""`Review`: rows for a person to decide on a page, and the file that the decisions make.

`audit`, `suggest` and `alerts` each make one. The page knows nothing of label styles or file
formats. It copies each decided row's `cells`, and fills in the `label_columns` by their recipes.
"""

import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from skewless.core.words import listed
from skewless.data.schema import TableSchema
from skewless.io.output.tables import guard_formula, tidy, write_delimited_rows
from skewless.io.shapes.nested import Nesting
from skewless.labels.classes import ClassColumn
from skewless.labels.codec import LabelCodec
from skewless.labels.tag_text import JSON_LIST, Punctuation, write_tags
from skewless.labels.tags import TagColumn
from skewless.table.cells import cell_text
from skewless.table.names import name_key
from skewless.table.table import Table

#: A review has at most this many rows, and fewer of a very wide table, to keep its page small.
MOST_ITEMS = 1000
_MOST_CELLS = 2_000_000
_MOST_VALUES = 24
_MOST_LETTERS = 5000


@dataclass(frozen=True)
class RowView:
    """What a person needs in order to judge a row. Each dict goes from a column to its cell."""

    ids: dict[str, str]
    texts: dict[str, str]
    values: dict[str, str]


@dataclass(frozen=True)
class Item:
    """One row to decide. Labels are given as positions among the review's `options`.

    Attributes
    ----------
    row : its number in the user's table, from 1
    proposed : the labels that are ticked at first
    otherwise : the labels that it gets if the reviewer rejects those; None if that is no answer
    likely : more labels to offer first
    cells : its line of the saved file, with any formula guarded
    """

    row: int
    question: str
    view: RowView
    reasons: list[str]
    proposed: list[int]
    otherwise: list[int] | None
    likely: list[int]
    cells: list[str]


@dataclass(frozen=True)
class LabelColumn:
    """How to write the chosen labels in the saved file's column at `position`.

    Each of `parts` is a label, its text if it was chosen, and its text if not. The texts that are
    not blank are joined, and if there are none the cell is `empty`.
    """

    position: int
    parts: list[tuple[int, str, str]]
    empty: str = ""
    opening: str = ""
    between: str = "|"
    closing: str = ""


@dataclass(frozen=True)
class Review:
    """Rows to decide, and how to save them.

    Attributes
    ----------
    options : the labels that the reviewer can tick; none if each row is a yes-or-no question
    header : the first line of the saved file, if it has one
    command : what trains with the file `file_name`; blank if nothing can
    at_most_one, needs_one : whether a row can have only one label, and whether it must have one
    """

    items: list[Item]
    label_columns: list[LabelColumn]
    header: list[str] | None
    file_name: str
    command: str
    options: list[str] = field(default_factory=list)
    at_most_one: bool = False
    needs_one: bool = False

    @classmethod
    def of_batch(
        cls, schema: TableSchema, columns: list[str], items: list[Item], name: str, command: str
    ) -> "Review":
        """Return a review of new rows, whose file has the `columns` of `as_training_rows`."""
        codec = schema.codec
        is_class = isinstance(codec, ClassColumn) and not schema.options.one_row_per
        return cls(
            items,
            _label_columns(codec, columns),
            None if schema.options.no_header else [guard_formula(name) for name in columns],
            name,
            "" if is_reshaped(schema) else command,
            options=codec.values,
            at_most_one=is_class,
            needs_one=codec.exclusive,
        )


def most_items(n_columns: int) -> int:
    """Return how many rows of this width a review can hold."""
    return min(MOST_ITEMS, max(1, _MOST_CELLS // n_columns))


def file_name(source: str, contents: str) -> str:
    """Return a name for a saved file that needs no quotes in any shell.

    >>> file_name("May's readings", "corrections")
    'May-s-readings-corrections.csv'
    """
    return "-".join([*re.findall("[A-Za-z0-9_]+", source[:40]), contents]) + ".csv"


def csv_cells(frame: pd.DataFrame) -> list[list[str]]:
    """Return each row's cells just as `write` puts them in a CSV file."""
    if frame.empty:
        return []
    stream = io.StringIO(newline="")
    write_delimited_rows(tidy(frame), stream, ",", with_header=False)
    stream.seek(0)
    return pd.read_csv(stream, header=None, dtype=str, na_filter=False).to_numpy().tolist()


def row_views(schema: TableSchema, table: Table) -> list[RowView]:
    """Return each row's IDs, its texts, and its first values. Of many, zeros are left out."""
    ids = [name for name in table.names if name in schema.ids]
    used = {*schema.needed, *schema.layout.nesting.columns}.difference(ids)
    texts = [name for name in table.names if name in used and schema.kinds.get(name) == "text"]
    others = [name for name in table.names if name in used and name not in texts]
    is_wide = len(others) > _MOST_VALUES

    def view(row: int) -> RowView:
        one = table.take(np.array([row]))
        names = others
        if one.is_sparse and is_wide:
            names = [one.names[at] for at in one.values.indices if one.names[at] in used]
        cells = one.select(list(dict.fromkeys([*ids, *texts, *names]))).frame().astype(object)
        record = cells.iloc[0].to_dict() if cells.shape[1] else {}
        values = {name: _short_text(record[name]) for name in names}
        shown = [name for name in names if not is_wide or values[name] not in ("", "0")]
        return RowView(
            {name: cell_text(record[name]) for name in ids},
            {name: _short_text(record[name]) for name in texts},
            {name: values[name] or "missing" for name in shown[:_MOST_VALUES]},
        )

    return [view(row) for row in range(len(table))]


def _short_text(cell: object) -> str:
    if isinstance(cell, float) and abs(cell) < 1e5:
        return f"{cell:.7g}"
    text = cell_text(cell)
    return text if len(text) <= _MOST_LETTERS else f"{text[:_MOST_LETTERS]}…"


def _label_columns(codec: LabelCodec, columns: Sequence[str]) -> list[LabelColumn]:
    """Return the recipes that write labels as `codec.encode` does."""
    n_labels = len(codec.names)
    positions = {name: position for position, name in enumerate(columns)}
    none = _encoded(codec, [0] * n_labels)
    if codec.has_column_each:
        every = _encoded(codec, [1] * n_labels)
        return [
            LabelColumn(positions[name], [(label, every[name], none[name])])
            for label, name in enumerate(codec.names)
        ]
    first, *spare = none
    punctuation = _punctuation(codec)
    texts = [(f"{punctuation.quote}{name}{punctuation.quote}", "") for name in codec.values]
    if isinstance(codec, TagColumn) and codec.by_position:
        texts = [("1", "0")] * n_labels
    elif isinstance(codec, TagColumn) and not _reads_back(codec, punctuation):
        punctuation = JSON_LIST
        texts = [(json.dumps(name, ensure_ascii=False), "") for name in codec.values]
    parts = [(label, yes, no) for label, (yes, no) in enumerate(texts)]
    marks = punctuation.opening, punctuation.between, punctuation.closing
    # Of several tag columns, the first can hold all the tags.
    blanks = [LabelColumn(positions[name], []) for name in spare]
    return [LabelColumn(positions[first], parts, none[first], *marks), *blanks]


def _encoded(codec: LabelCodec, flags: list[int]) -> dict[str, str]:
    return {name: cell_text(cells[0]) for name, cells in codec.encode(np.array([flags])).items()}


def _punctuation(codec: LabelCodec) -> Punctuation:
    if not isinstance(codec, TagColumn):
        return Punctuation()
    if codec.by_position:
        return codec.punctuation or Punctuation("[", "", ", ", "]")
    plain = Punctuation(between=codec.separator or "|")
    return codec.punctuation if codec.punctuation and len(codec.columns) == 1 else plain


def _reads_back(codec: TagColumn, punctuation: Punctuation) -> bool:
    """Whether the tags survive this punctuation. One that has a separator in its name does not."""
    mixes = [codec.names, *([name] for name in codec.names)]
    return all(write_tags(t, punctuation, codec.separator) == punctuation.join(t) for t in mixes)


def as_training_rows(schema: TableSchema, rows: Table) -> tuple[Table, list[str]]:
    """Return new rows in the training file's columns, with unknown labels, and any notes."""
    file_columns = schema.layout.file_columns
    is_numeric = rows.is_sparse and schema.codec.has_column_each
    labels = pd.DataFrame(np.nan if is_numeric else "?", range(len(rows)), schema.codec.columns)
    spellings = {name_key(name): name for name in [*file_columns, *labels]}
    names = [spellings.get(name_key(name), name) for name in rows.names]
    if not rows.is_sparse and len(set(names)) == len(names):
        rows = Table.of(rows.values, names)
    rows = rows.select([name for name in rows.names if name not in labels]).hstack(labels)
    if is_reshaped(schema):
        return rows, [
            "The training table was joined or reshaped, so these rows, which have their labels "
            "beside them, cannot be stacked with its file; add their labels to your own tables."
        ]
    if not set(labels).issubset(file_columns):
        return rows, []

    notes = []
    present = set(rows.names)
    wanted = set(file_columns)
    if lacking := [name for name in file_columns if name not in present]:
        rows = rows.hstack(pd.DataFrame(np.nan, range(len(rows)), lacking))
        notes.append(
            f"The training file's columns that the pool lacks are blank: {listed(lacking)}."
        )
    if spare := [name for name in rows.names if name not in wanted]:
        notes.append(f"Columns that the training file lacks are left out: {listed(spare)}.")
    return rows.select(file_columns), notes


def is_reshaped(schema: TableSchema) -> bool:
    """Whether training's table was joined or reshaped, so that no batch can be stacked with it."""
    options = schema.options
    return bool(options.transpose or options.on or options.join or options.one_row_per)


def without_nesting(schema: TableSchema) -> TableSchema:
    """Return a schema that leaves lists, vectors and records in their cells."""
    return replace(schema, layout=replace(schema.layout, nesting=Nesting()))
