"""Feature cells that hold several values: vectors, objects and lists become a column per part."""

import re
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import filterfalse, islice
from numbers import Real
from types import NoneType

import numpy as np
import pandas as pd

from skewless.columns.raw import MOSTLY
from skewless.core import limits
from skewless.core.arrays.targets import text_key
from skewless.core.types import Array
from skewless.core.words import counted
from skewless.table.cells import CONTAINERS, LISTS, NULLS, cell_text
from skewless.table.literals import NUMBER, is_literal, parse_literal
from skewless.table.raw import RawTable
from skewless.table.table import Table

_SAMPLE = 100
_WRAPPING = re.compile(
    r"(?:(?:np\.)?array\(|tensor\(|c(?=\())?[\[({]\[?([^\[\]]*?)\]?[\])}](?:, dtype=[\w.]+)?\)?"
)
_SEVERAL = re.compile(r"[\[({]|\d[\s,;|]++[-+.\d]")
_SCALAR_CALL = re.compile(r"np\.\w+\(([^()]*)\)")
_NULL = re.compile(r"(?i)\b(?:null|none|na)\b|(?<=\")(?=\")")
_BETWEEN = re.compile(r'[\s,;|"]+')
_DECIMALS = re.compile(rf"{NUMBER}(?:[\s,;|]++{NUMBER})++")
_GROUPED = re.compile(r"[-+]?\d{1,3}(?:[, ]\d{3})+\.\d*|[-+]?\d{1,3}(?:\.\d{3})+,\d*")


def vector_length(column: pd.Series) -> int:
    """Return the length of the vectors in a column, or 0 if it does not hold vectors."""
    if column.dtype != object and not isinstance(column.dtype, pd.StringDtype):
        return 0
    filled = filterfalse(_is_blank, column.array)
    cells = list(islice(filled, 3))
    if all(isinstance(cell, str) and not _SEVERAL.search(cell) for cell in cells):
        return 0
    cells += islice(filled, _SAMPLE)
    texts = [cell.strip() for cell in cells if isinstance(cell, str)]
    bare = [text for text in texts if text[0] not in "[({atcn"]
    # Without brackets, only decimal points tell a vector from a number with separators, or a code.
    looks_bare = [t for t in bare if _DECIMALS.fullmatch(t) and not _GROUPED.fullmatch(t)]
    if bare and (len(looks_bare) < MOSTLY * len(bare) or not any("." in t for t in looks_bare)):
        return 0
    if any("..." in text and _as_vector(text.replace("...", "")) is not None for text in texts):
        return 1  # NumPy left out its middle, so it will be refused
    vectors = [vector for vector in map(_as_vector, cells) if vector is not None]
    if not vectors or len(vectors) < MOSTLY * len(cells):
        return 0
    length, count = Counter(map(len, vectors)).most_common(1)[0]
    has_fractions = any((vector % 1 > 0).any() for vector in map(np.nan_to_num, vectors))
    if length == 1 and any(not text.startswith("[") for text in texts):
        return 0  # (4.5) is an accountant's negative number
    is_even = count >= 0.95 * len(vectors)
    return length if has_fractions or is_even else 0


def vector_matrix(raw: RawTable, name: str, length: int) -> Array:
    """Return a column of vectors as a matrix. A blank cell is a row of NaN."""
    column = raw.table.column(name)
    matrix = np.full((len(column), length), np.nan)
    advice = 'correct it, or name the column in `drop` or `kinds={...: "text"}`'
    for row, cell in enumerate(column):
        if _is_blank(cell):
            continue
        vector = _as_vector(cell)
        if vector is None:
            cause = f"{name!r} holds vectors, but {cell_text(cell)[:60]!r} is not a whole one"
            raise raw.error(row, f"{cause}; {advice}.", name)
        if len(vector) != length:
            cause = f"the vector in {name!r} has {len(vector)} numbers, but others have {length}"
            raise raw.error(row, f"{cause}; {advice}.", name)
        matrix[row] = vector
    return matrix


def _is_blank(cell: object) -> bool:
    if isinstance(cell, str):
        return cell.strip().lower() in (*NULLS, "[]")
    if isinstance(cell, list | tuple | np.ndarray):
        return getattr(cell, "ndim", 1) > 0 and len(cell) == 0
    return cell_text(cell) == ""


def _as_vector(cell: object) -> Array | None:
    if isinstance(cell, np.ndarray) and cell.dtype.kind in "biuf":
        return cell.astype(float).ravel()
    if isinstance(cell, str):
        with suppress(ValueError):  # the usual spelling, quickly
            if cell[0] == "[" and cell[-1] == "]":
                return np.array(cell[1:-1].split(","), dtype=float)
        text = _SCALAR_CALL.sub(r"\1", cell.strip())
        wrapped = _WRAPPING.fullmatch(text)
        items = _BETWEEN.split(_NULL.sub("nan", wrapped[1] if wrapped else text))
        numbers: list[object] = [item for item in items if item]
    elif isinstance(cell, list | tuple | np.ndarray):
        numbers = list(cell)
        if not all(issubclass(kind, Real | NoneType) for kind in set(map(type, numbers))):
            return None
    else:
        return None
    with suppress(ValueError, OverflowError):
        return np.array(numbers, dtype=float) if numbers else None
    return None


#: A list of words becomes a 0/1 column per word up to this many, and is read as text beyond.
MOST_ITEMS = 200


@dataclass(frozen=True)
class Nesting:
    """The columns that were opened, so that new rows can be opened alike.

    Attributes
    ----------
    records : dict
        The fields of each column of objects. They become "column.field".
    vectors : dict
        The length of each column of vectors. Its values become "column[0]" and so on.
    lists : dict
        The items of each column of lists. Each becomes the 0/1 column "column=item".
    """

    records: dict[str, list[str]] = field(default_factory=dict)
    vectors: dict[str, int] = field(default_factory=dict)
    lists: dict[str, list[str]] = field(default_factory=dict)

    @property
    def columns(self) -> list[str]:
        """The columns that were opened, each after any that held it."""
        return [*self.records, *self.vectors, *self.lists]

    def parts(self, name: str) -> list[str]:
        """Return the columns that one became, which is just itself if it was not opened."""
        if name in self.records:
            return [part for key in self.records[name] for part in self.parts(f"{name}.{key}")]
        if name in self.vectors:
            return [f"{name}[{position}]" for position in range(self.vectors[name])]
        if name in self.lists:
            return [f"{name}={item}" for item in self.lists[name]]
        return [name]

    def of_parts(self, kinds: Mapping[str, str]) -> dict[str, str]:
        """Pass the kind of each opened column on to its parts."""
        return {part: kind for name, kind in kinds.items() for part in self.parts(name)}

    def apply(self, raw: RawTable) -> RawTable:
        """Open those of the columns that a sheet has."""
        for name in self.columns:
            if name in raw.table.names:
                raw = self.opened(raw, name)
        return raw

    def opened(self, raw: RawTable, name: str) -> RawTable:
        """Put the parts of one column in its place."""
        column = raw.table.column(name)
        n_parts = self.vectors.get(name) or len(self.records.get(name) or self.lists.get(name, ()))
        limits.check_shape(len(column), len(raw.table.names) + n_parts)
        if name in self.records:
            records = [_as_record(cell) for cell in column]
            fields = {f"{name}.{key}": [r.get(key) for r in records] for key in self.records[name]}
            parts = pd.DataFrame(fields, column.index, dtype=object).infer_objects()
        elif name in self.vectors:
            matrix = vector_matrix(raw, name, self.vectors[name])
            parts = pd.DataFrame(matrix, column.index, self.parts(name))
        else:
            matrix = _item_matrix(column, self.lists[name])
            parts = pd.DataFrame(matrix, column.index, self.parts(name))
        frame = raw.table.frame()
        at = raw.table.names.index(name)
        frame = pd.concat([frame.iloc[:, :at], parts, frame.iloc[:, at + 1 :]], axis=1)
        return replace(raw, table=Table.of(frame))


def open_records(
    raw: RawTable, names: Collection[str], nesting: Nesting, typed: Collection[str] | None = None
) -> tuple[RawTable, Nesting]:
    """Open the columns of objects among `names`, or only those whose fields a user has `typed`."""
    waiting = [] if raw.table.is_sparse else [n for n in names if n not in raw.table.numeric]
    while waiting:
        name = waiting.pop(0)
        column = raw.table.column(name)
        is_wanted = typed is None or any(pattern.startswith(f"{name}.") for pattern in typed)
        if not is_wanted or column.dtype != object:
            continue
        if not any(isinstance(cell, dict) or _is_map(cell) for cell in column):
            continue
        keys = list(dict.fromkeys(key for cell in column for key in _as_record(cell)))
        nesting = replace(nesting, records=nesting.records | {name: keys})
        raw = nesting.opened(raw, name)
        waiting += [f"{name}.{key}" for key in keys]
    return raw, nesting


def open_nested(
    raw: RawTable, features: list[str], kinds: Mapping[str, str], nesting: Nesting | None = None
) -> tuple[RawTable, list[str], Nesting]:
    """Open the features that have no given kind. Also return the features' new names."""
    closed = {name for name, kind in (raw.kinds | dict(kinds)).items() if kind != "number"}
    free = [name for name in features if name not in closed]
    raw, nesting = open_records(raw, free, nesting or Nesting())
    features = [part for name in features for part in nesting.parts(name)]
    if raw.table.is_sparse:
        return raw, features, nesting

    closed |= raw.table.numeric
    for name in [name for name in features if name not in closed]:
        column = raw.table.column(name)
        if length := vector_length(column):
            nesting = replace(nesting, vectors=nesting.vectors | {name: length})
            note = f"Each cell of {name!r} is a vector, read as {counted(length, 'number')}."
            raw = nesting.opened(raw, name).noting(note)
        elif column.dtype == object and any(isinstance(cell, LISTS) for cell in column):
            raw, nesting = _open_lists(raw, name, nesting)
    return raw, [part for name in features for part in nesting.parts(name)], nesting


def _open_lists(raw: RawTable, name: str, nesting: Nesting) -> tuple[RawTable, Nesting]:
    lists = [_as_list(cell) for cell in raw.table.column(name)]
    if any(isinstance(item, CONTAINERS) for items in lists for item in items):
        note = f"{name!r} holds lists of lists or of objects, which are not learnt from."
        return replace(raw, kinds=raw.kinds | {name: "id"}).noting(note), nesting
    uses = Counter(text_key(cell_text(item)) for items in lists for item in items)
    items = sorted(item for item in uses if item)
    if len(items) > MOST_ITEMS:
        note = f"{name!r} holds lists of {len(items):,} different items, which are read as words."
        return replace(raw, kinds=raw.kinds | {name: "text"}).noting(note), nesting
    nesting = replace(nesting, lists=nesting.lists | {name: items})
    note = f"{name!r} holds lists, read as a 0/1 column for each of {counted(len(items), 'item')}."
    raw = nesting.opened(raw, name)
    return (raw.noting(note) if items else raw), nesting


def _is_map(cell: object) -> bool:
    """Arrow gives a map as a list of pairs."""
    if not isinstance(cell, list) or not cell:
        return False
    return all(isinstance(pair, tuple) and len(pair) == 2 for pair in cell)


def _as_record(cell: object) -> dict[str, object]:
    if isinstance(cell, str) and cell.startswith("{"):
        cell = parse_literal(cell)
    if isinstance(cell, list) and _is_map(cell):
        cell = dict(cell)
    return {str(key): value for key, value in cell.items()} if isinstance(cell, dict) else {}


def _as_list(cell: object) -> list[object]:
    if isinstance(cell, str) and is_literal(cell):
        cell = parse_literal(cell)
    if isinstance(cell, LISTS):
        return list(cell)
    return [] if cell_text(cell).lower() in NULLS else [cell]


def _item_matrix(column: pd.Series, items: list[str]) -> Array:
    positions = {item: at for at, item in enumerate(items)}
    matrix = np.zeros((len(column), len(items)), np.int8)
    for row, cell in enumerate(column):
        keys = (text_key(cell_text(item)) for item in _as_list(cell))
        matrix[row, [positions[key] for key in keys if key in positions]] = 1
    return matrix
