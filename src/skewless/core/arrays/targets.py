"""Checking Y: a matrix of 0, 1 and unknown, one column of classes, or a list of tags per row."""

import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.types import Array, TableLike

# Lists of tags to a label matrix, and when two spellings are the same tag.


#: The soft hyphen, the zero-width space, the direction marks and the byte-order mark.
_INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x200E, 0x200F, 0xFEFF])


def case_key(text: str) -> str:
    """Return text without its letter case and spare spaces."""
    return " ".join(text.split()).casefold()


def text_key(text: str) -> str:
    """Return what all spellings of a name share, whatever their case, spacing or Unicode form.

    >>> text_key("ZU\\u0308RICH ") == text_key("Z\\u00fcrich")
    True
    """
    if text.isascii():
        return case_key(text)
    plain = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    # The Turkish capital İ folds to an i with a second dot.
    folded = case_key(plain).replace("i\u0307", "i")
    return unicodedata.normalize("NFKC", folded)


def tag_matrix(
    cells: Sequence[Mapping[str, bool]], codes: Array, key: Callable[[str], str] = text_key
) -> tuple[Array, list[str]]:
    """Return a 0/1 matrix with a column per tag, and the tags' names.

    Each of `cells` says which tags it has, and `codes` gives the cell of each row. Tags with the
    same `key` are one label, named by its commonest spelling. Labels are in alphabetical order,
    or in numerical order if all are numbers.
    """
    uses: Counter[str] = Counter()
    for cell, count in zip(cells, np.bincount(codes, minlength=len(cells)).tolist(), strict=True):
        uses.update(dict.fromkeys(cell, count))
    keys = {tag: key(tag) for tag in uses}
    spellings = {keys[tag]: tag for tag, _ in reversed(uses.most_common())}
    limits.check_labels(len(codes), len(spellings))

    ordered = sorted(spellings)
    if all(tag.isdecimal() for tag in ordered):
        ordered.sort(key=len)
    positions = {tag: position for position, tag in enumerate(ordered)}
    matrix = np.zeros((len(cells), len(ordered)), np.float32)
    for row, cell in enumerate(cells):
        matrix[row, [positions[keys[tag]] for tag, present in cell.items() if present]] = 1
    names = [spellings[tag] for tag in ordered]
    composed = [unicodedata.normalize("NFC", name) for name in names]
    return matrix[codes], composed if list(map(key, composed)) == ordered else names


_LISTS = (list, tuple, set, frozenset, np.ndarray)


@dataclass(frozen=True)
class Target:
    """A checked target.

    Attributes
    ----------
    matrix : float32 array, rows × labels
        0, 1 or NaN (unknown). A 1-D target has a column per class, but two classes share one
        column, which marks the second.
    names : list of str
        The name of each column of `matrix`.
    classes : array or None
        The sorted classes of a 1-D target; None for a label matrix.
    codes : int array or None
        Each row's position in `classes`, or -1 where it is unknown.
    """

    matrix: Array
    names: list[str]
    classes: Array | None = None
    codes: Array | None = None

    def __len__(self) -> int:
        return len(self.matrix)

    def __array__(self, dtype: TableLike = None, copy: bool | None = None) -> Array:
        """Let NumPy, and so any scikit-learn estimator, read it as `unchecked`."""
        return np.array(self.unchecked(), dtype=dtype, copy=copy)

    @classmethod
    def of_columns(cls, Y: Array, names: list[str], exclusive: bool) -> "Target":
        """Make a target from a column per label or, if they are `exclusive`, per class."""
        matrix = np.ascontiguousarray(Y, np.float32)
        if not exclusive:
            return cls(matrix, names)
        codes = np.where(np.isnan(matrix[:, 0]), -1, matrix.argmax(axis=1))
        first = int(len(names) == 2)
        return cls(matrix[:, first:], names[first:], np.arange(len(names)), codes)

    def take(self, rows: Array | slice) -> "Target":
        """Return the target of some rows, with the same columns and classes."""
        codes = None if self.codes is None else self.codes[rows]
        return Target(self.matrix[rows], self.names, self.classes, codes)

    def with_codes(self, codes: Array) -> "Target":
        """Return other rows of these classes, from numbers such as `unchecked` gives."""
        assert self.classes is not None
        return _of_codes(np.nan_to_num(codes, nan=-1).astype(int), self.classes)

    def per_class(self) -> Array:
        """Return `matrix`, but with a column for each of two classes."""
        if self.classes is not None and len(self.classes) == 2:
            return np.hstack([1 - self.matrix, self.matrix])
        return self.matrix

    def unchecked(self) -> Array:
        """Return an array that another estimator reads as this same kind of target."""
        if self.codes is None:
            return self.matrix
        return np.where(self.codes < 0, np.nan, self.codes)


def check_target(y: TableLike, n_rows: int | None = None) -> Target:
    """Read y as a label matrix, a 1-D target or lists of tags, or say why it is none of them."""
    if y is None:
        raise InputError("This requires y to be passed, but the target y is None.")
    if isinstance(y, Target):
        target = y
    elif holds_tag_lists(y):
        target = _tag_target(y)
    else:
        target = _array_target(y)
    if n_rows is not None and len(target) != n_rows:
        raise InputError(
            f"X and y have inconsistent numbers of samples: {n_rows} and {len(target)} rows."
        )
    return target


def holds_tag_lists(y: TableLike) -> bool:
    """Whether y has a list in each row, and is not simply a matrix written as nested lists."""
    if not isinstance(y, list | tuple):
        if len(getattr(y, "shape", ())) != 1 or sparse.issparse(y):
            return False
        cells = np.asarray(y)
        return cells.dtype == object and any(isinstance(cell, _LISTS) for cell in cells)
    rows = [row for row in y if isinstance(row, _LISTS) and getattr(row, "ndim", 1) > 0]
    if not rows:
        return False
    if len(rows) < len(y) or len({len(row) for row in rows}) > 1:
        return True
    if isinstance(rows[0], set | frozenset):
        return True
    return len(rows[0]) > 1 and isinstance(rows[0][0], str)


def _tag_target(y: TableLike) -> Target:
    rows = [_row_tags(cell) for cell in (y if isinstance(y, list | tuple) else np.asarray(y))]
    lengths = {len(tags) for tags in rows if tags}
    only_flags = all(tag in ("0", "1", "") for tags in rows for tag in tags)
    repeats = any(len(set(tags)) < len(tags) for tags in rows)
    if only_flags and (repeats or (lengths == {2} and all(rows))):
        if len(lengths) > 1:
            raise InputError("The rows of y are lists of 0 and 1, but they differ in length.")
        blank = [""] * lengths.pop()
        return _array_target([[float(tag or "nan") for tag in tags or blank] for tags in rows])
    cells = [dict.fromkeys(filter(None, tags), True) for tags in rows]
    matrix, names = tag_matrix(cells, np.arange(len(rows)))
    if not names:
        raise InputError("y has no tags: every list in it is empty.")
    return Target(matrix, names)


def _row_tags(cell: object) -> list[str]:
    if not isinstance(cell, _LISTS):
        return [name] if (name := _tag_name(cell)) else []
    return [_tag_name(item) for item in cell]


def _tag_name(item: object) -> str:
    if isinstance(item, (*_LISTS, dict)):
        raise InputError("A list in y must hold names or numbers, not further lists or objects.")
    if isinstance(item, str):
        return item.strip()
    if pd.isna(item):
        return ""
    if isinstance(item, float | np.floating | bool | np.bool_):
        if not float(item).is_integer():
            raise InputError(f"A list in y holds {item}, which is neither a tag nor 0 or 1.")
        return str(int(item))
    return str(item)


def _array_target(y: TableLike) -> Target:
    values = y.toarray() if sparse.issparse(y) else np.asarray(y)
    if values.ndim not in (1, 2) or 0 in values.shape:
        raise InputError(f"y must be 1-D or rows × labels, but it has shape {values.shape}.")
    if values.ndim == 1:
        return _class_target(values)

    names = [str(name) for name in getattr(y, "columns", range(values.shape[1]))]
    if values.dtype == object:
        values = np.where(pd.isna(values), np.nan, values)
    wrong = (values != 0) & (values != 1) & ~pd.isna(values)
    if not wrong.any():
        return Target(np.ascontiguousarray(values, dtype=np.float32), names)
    if values.shape[1] == 1:
        from sklearn.exceptions import DataConversionWarning

        message = "A column-vector y was passed when a 1d array was expected."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
        return _class_target(values[:, 0])
    row, label = np.argwhere(wrong)[0]
    raise InputError(
        f"A label matrix holds only 0, 1 and NaN (unknown), but label {names[label]!r} is "
        f"{values.item(row, label)!r} in row {row}."
    )


def _class_target(values: Array) -> Target:
    known = ~pd.isna(values)
    if not known.any():
        raise InputError("y has no known class: every value is NaN.")
    if values.dtype.kind == "c":
        raise InputError("Complex data not supported: y must hold classes.")
    if values.dtype.kind == "f":
        if np.isinf(values).any():
            raise InputError("y contains infinity, which is not a class.")
        if (values[known] % 1).any() and len(np.unique(values[known])) > 2:
            raise InputError("Unknown label type: y is continuous, but classes are needed.")
    codes = np.full(len(values), -1)
    try:
        classes, codes[known] = np.unique(values[known], return_inverse=True)
    except TypeError:
        raise InputError("Unknown label type: y mixes text and numbers.") from None
    return _of_codes(codes, classes)


def _of_codes(codes: Array, classes: Array) -> Target:
    limits.check_limit(len(codes) * len(classes), limits.CELLS, "label cells (rows × classes)")
    columns = np.array([1]) if len(classes) == 2 else np.arange(len(classes))
    matrix = (codes[:, None] == columns).astype(np.float32)
    matrix[codes < 0] = np.nan
    return Target(matrix, [str(name) for name in classes[columns]], classes, codes)


def has_both_classes(Y: Array) -> Array:
    """Mark the labels that have a positive and a negative row."""
    return (Y == 1).any(axis=0) & (Y == 0).any(axis=0)
