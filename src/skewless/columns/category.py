"""Columns of categories: how they are encoded, explained, checked and matched."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.columns.base import (
    ColumnEncoder,
    ColumnType,
    FeatureGroup,
    ValueGroup,
)
from skewless.columns.rare import FEWEST_SPELT, count_names, count_owners, hashed, is_hashed
from skewless.columns.raw import RawColumn
from skewless.columns.summary import Finding, Summary, more_missing
from skewless.core.arrays.targets import case_key, text_key
from skewless.core.types import Array, Matrix
from skewless.core.words import listed
from skewless.stats.shares import FEWEST_TESTED, MEDIUM, Share, change, rise
from skewless.table.cells import BOOLEANS, NULLS, TEXT, Cells, as_text, cell_text
from skewless.table.table import Table

MOST_CATEGORIES = 1000
#: Features of up to this many cells are returned dense, which is quicker for a few rows.
_DENSE_CELLS = 10_000
_CURVE_POINTS = 8
WHOLE_NUMBER = re.compile(r"(-?[0-9]+)\.0+")


@dataclass(frozen=True)
class CategoryEncoder(ColumnEncoder):
    """One feature per category, blank included. An unseen or very rare category is all zeros.

    Attributes
    ----------
    categories : list of str
        In a model, the rare ones are hashes.
    normalise : bool
        Whether all Unicode forms of a value are one category. Models of formats 1 and 2 ignore
        only letter case and spacing.
    """

    kind: ClassVar = "category"
    is_one_value: ClassVar = True
    categories: list[str]
    normalise: bool = False

    @classmethod
    def fit(cls, table: Table, columns: list[str]) -> Self:
        uses = _count_keys(table.cells(columns[0]), normalise=True)
        commonest = sorted(uses, key=lambda key: (uses[key], key))[-MOST_CATEGORIES:]
        return cls(columns, sorted(commonest), normalise=True)

    @classmethod
    def of_all(cls, table: Table, columns: list[str]) -> Self:
        """Return the encoder of every category, however many there are."""
        _, keys = _distinct_keys(table.cells(columns[0]), normalise=True)
        return cls(columns, sorted(set(keys)), normalise=True)

    @cached_property
    def positions(self) -> dict[str, int]:
        """The feature of each category."""
        return {category: position for position, category in enumerate(self.categories)}

    def position(self, key: str) -> int:
        """Return the feature of a category, whether it is spelt out or hashed; -1 if unknown."""
        position = self.positions.get(key)
        return self.positions.get(_hashed_key(key), -1) if position is None else position

    def concealed(self, table: Table, entities: Array | None) -> Self:
        """Hash the rare categories. Drop those of a single row, whose weight would be its label."""
        X = self.transform(table)
        counts = zip(self.categories, count_owners(X, None), count_owners(X, entities), strict=True)
        names = {
            key if n_owners >= FEWEST_SPELT or not key else _hashed_key(key)
            for key, n_rows, n_owners in counts
            if n_rows > 1
        }
        return replace(self, categories=sorted(names) or [""])

    def codes(self, table: Table) -> Array:
        """Return the `position` of each row's category."""
        codes, keys = _distinct_keys(table.cells(self.columns[0]), self.normalise)
        return np.array([self.position(key) for key in keys], np.int64)[codes]

    def transform(self, table: Table) -> Matrix:
        codes = self.codes(table)
        shape = (len(codes), len(self.categories))
        if shape[0] * shape[1] <= _DENSE_CELLS:
            return (codes[:, None] == np.arange(shape[1])).astype(float)
        rows = np.flatnonzero(codes >= 0)
        return sparse.csr_matrix((np.ones(len(rows)), (rows, codes[rows])), shape=shape)

    def feature_names(self) -> list[str]:
        return [f"{self.columns[0]}={category}" for category in self.categories]

    def groups(self, spellings: Mapping[str, str]) -> list[FeatureGroup]:
        names = [spellings.get(key, key) or "blank" for key in self.categories]
        return [CategoryGroup(self.columns[0], list(range(len(names))), names=names)]

    def spellings(self, table: Table) -> dict[str, str]:
        cells = table.column(self.columns[0]).drop_duplicates().iloc[::-1]
        first = dict(zip(category_keys(cells), as_text(cells), strict=True))
        return {key: first[key] for key in self.categories if first.get(key, key) != key}

    def names_held(self) -> dict[str, int]:
        return count_names("categories", self.categories)


def _hashed_key(key: str) -> str:
    """Hash 02134 and 2134 alike, since `Category` cannot restore a value that it does not keep."""
    return hashed(rewritten(key, is_boolean=False) or key)


def category_key(text: str, normalise: bool = True) -> str:
    """Return what the spellings of a category share, so that "Red" is "red " and "1" is "1.0"."""
    text = text.strip()
    if whole := WHOLE_NUMBER.fullmatch(text):
        text = whole[1]
    return text_key(text) if normalise else case_key(text)


def _distinct_cells(cells: Cells) -> tuple[Array, list[str]]:
    """Return each row's position among the distinct cells, and those as text."""
    if len(cells) == 1:
        return np.zeros(1, int), [cell_text(next(iter(cells)))]
    codes, distinct = pd.factorize(cells, use_na_sentinel=False)
    return codes, [cell_text(cell) for cell in distinct]


def _distinct_keys(cells: Cells, normalise: bool) -> tuple[Array, list[str]]:
    codes, distinct = _distinct_cells(cells)
    return codes, [category_key(cell, normalise) for cell in distinct]


def _count_keys(cells: Cells, normalise: bool) -> Counter[str]:
    codes, keys = _distinct_keys(cells, normalise)
    uses: Counter[str] = Counter()
    for key, count in zip(keys, np.bincount(codes).tolist(), strict=True):
        uses[key] += count
    return uses


def category_keys(cells: Cells) -> Array:
    """Return the `category_key` of every cell."""
    codes, keys = _distinct_keys(cells, normalise=True)
    return np.array(keys, dtype=object)[codes]


def category_codes(cells: Cells) -> Array:
    """Number a column's categories from 0."""
    return pd.factorize(category_keys(cells))[0]


@dataclass(frozen=True, eq=False)
class CategoryGroup(ValueGroup):
    """The one-hot features of a column, and the name of each."""

    names: list[str] = field(default_factory=list)

    def direction(
        self, encoded: Array, contributions: Array, usual: Array, terciles: Array
    ) -> str | None:
        sums = contributions @ encoded
        if sums.max() >= -sums.min():
            return self.names[sums.argmax()] if sums.any() else None
        return f"not {self.names[sums.argmin()]}"

    def curve_points(self, explained: Array, others: Array) -> tuple[list[Any], Array] | None:
        shares = explained.mean(axis=0) + np.vstack([explained, others]).mean(axis=0)
        commonest = np.sort(np.argsort(-shares, kind="stable")[:_CURVE_POINTS])
        return [self.names[at] for at in commonest], np.eye(len(shares))[commonest]


#: Unseen categories whose names are kept, so that memory stays bounded.
_MOST_EXAMPLES = 50
#: A category has vanished if so many rows were expected, and it has at most this share of them.
_FEWEST_EXPECTED = 5
_VANISHED = 0.1


@dataclass(frozen=True, eq=False)
class CategoryCounts:
    """The rows in each of an encoder's categories, and the commonest other values as spelt."""

    rows: int
    missing: int
    known: Array
    unseen: int
    examples: Counter[str]

    @classmethod
    def of(cls, table: Table, encoder: CategoryEncoder) -> Self:
        """Count a column."""
        uses = _count_keys(table.cells(encoder.columns[0]), encoder.normalise)
        missing = uses[""]
        known = np.zeros(len(encoder.categories), np.int64)
        for key in list(uses):
            if (position := encoder.position(key)) >= 0:
                known[position] += uses.pop(key)
        del uses[""]
        _, distinct = _distinct_cells(table.cells(encoder.columns[0])) if uses else (None, [])
        spelt = {category_key(cell, encoder.normalise): cell.strip() for cell in reversed(distinct)}
        examples = Counter({spelt[key]: count for key, count in uses.most_common(_MOST_EXAMPLES)})
        return cls(len(table), missing, known, uses.total(), examples)

    def __add__(self, other: "CategoryCounts") -> "CategoryCounts":
        examples = (self.examples + other.examples).most_common(_MOST_EXAMPLES)
        return CategoryCounts(
            self.rows + other.rows,
            self.missing + other.missing,
            self.known + other.known,
            self.unseen + other.unseen,
            Counter(dict(examples)),
        )


@dataclass(frozen=True, eq=False)
class CategorySummary(Summary):
    """The training rows in each of the encoder's categories.

    Attributes
    ----------
    unseen : int
        The rows whose category would be unknown had they been left out of training. That is Good
        and Turing's estimate of how often new rows bring a new category.
    spellings : dict
        How the training table writes each category that the encoder has normalised.
    """

    kind: ClassVar = "category"
    rows: int
    missing: int
    known: Array
    unseen: int
    spellings: dict[str, str] = field(default_factory=dict)

    @classmethod
    def fit(cls, table: Table, encoder: CategoryEncoder) -> Self:
        counts = CategoryCounts.of(table, encoder)
        most_left_out = max(counts.examples.values(), default=0)
        named = counts.known[np.array(encoder.categories) != ""]
        barely_known = int(named[named <= most_left_out + 1].sum())
        unseen = counts.unseen + barely_known
        return cls(counts.rows, counts.missing, counts.known, unseen, encoder.spellings(table))

    def count(self, table: Table, encoder: CategoryEncoder) -> CategoryCounts:
        return CategoryCounts.of(table, encoder)

    def is_consistent(self, encoder: CategoryEncoder) -> bool:
        counts = np.append(self.known, [self.missing, self.unseen])
        in_range = bool(((counts >= 0) & (counts <= self.rows)).all())
        return in_range and self.known.shape == (len(encoder.categories),)

    def findings(
        self, counts: CategoryCounts, encoder: CategoryEncoder, alpha: float
    ) -> Iterator[Finding]:
        if counts.rows < FEWEST_TESTED and not (counts.missing or counts.unseen):
            return
        name = encoder.columns[0]
        seen = Share(counts.missing, counts.rows)
        findings = list(more_missing(name, seen, Share(self.missing, self.rows), alpha))
        expected = Share(self.unseen, self.rows)
        if size := float(rise(Share(counts.unseen, counts.rows), expected, alpha)):
            findings.append(Finding(name, "unseen", self._unseen_message(counts, encoder), size))
        # Either of those changes the mix too.
        yield from findings or self._mix(counts, encoder, alpha)

    def _names(self, encoder: CategoryEncoder) -> list[str]:
        return [self.spellings.get(key, key) for key in encoder.categories]

    def _unseen_message(self, counts: CategoryCounts, encoder: CategoryEncoder) -> str:
        """Say which categories are new, and which have vanished or else which the model knows."""
        new = [name[:60] for name, _ in counts.examples.most_common(3)]
        message = (
            f"{encoder.columns[0]!r} has a category that the model does not know in "
            f"{Share(counts.unseen, counts.rows)} of these rows, where "
            f"{Share(self.unseen, self.rows)} was expected, such as {listed(new)}."
        )
        names = self._names(encoder)
        expected = self.known * counts.rows / self.rows
        has_vanished = (expected >= _FEWEST_EXPECTED) & (counts.known <= _VANISHED * expected)
        gone = [at for at in np.argsort(-self.known) if has_vanished[at] and names[at]][:3]
        if not gone:
            spelt = [name for name in names if name and not is_hashed(name)]
            return f"{message} It knows {listed(spelt)}." if spelt else message
        return (
            f"{message} Meanwhile {listed(names[at] for at in gone)} fell from "
            f"{Share(self.known[gone].sum(), self.rows)} of the rows to "
            f"{Share(counts.known[gone].sum(), counts.rows)}, so this may be a new spelling."
        )

    def _mix(
        self, counts: CategoryCounts, encoder: CategoryEncoder, alpha: float
    ) -> Iterator[Finding]:
        seen = Share(counts.known, counts.rows)
        expected = Share(self.known, self.rows)
        sizes = np.abs(change(seen, expected, MEDIUM, alpha / len(self.known)))
        if not sizes.any():
            return
        is_stuck = counts.known.max() == counts.rows
        at = counts.known.argmax() if is_stuck else sizes.argmax()
        name = encoder.columns[0]
        message = (
            f"{name!r} is {self._names(encoder)[at]!r} in "
            f"{Share(counts.known[at], counts.rows)} of these rows, against "
            f"{Share(self.known[at], self.rows)} in training."
        )
        yield Finding(name, "stuck" if is_stuck else "shift", message, sizes.max())


_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]\d{1,3})?")
#: Yes, no, a third answer and blank. Among more categories, "t" and "f" are just letters.
_MOST_BOOLEAN_VALUES = 4


@dataclass(frozen=True)
class Category(ColumnType):
    """Values that repeat.

    Tools rewrite some values on the way: 02134 to 2134, 250.10 to 250.1, True to 1, and NA to a
    blank. A new value that training never had is read as the one training value that it can be a
    rewriting of.

    Attributes
    ----------
    rewritable : list of str
        Training's categories that are numbers, booleans or missing values.
    is_boolean : bool
        Whether training's categories were a yes and a no, with at most one other answer.
    """

    kind: ClassVar = "category"
    plural: ClassVar = "categories"
    encoders: ClassVar = {CategoryEncoder: CategorySummary}

    rewritable: list[str] = field(default_factory=list)
    is_boolean: bool = False

    @classmethod
    def recognises(cls, column: RawColumn) -> bool:
        if isinstance(column.cells.dtype, pd.CategoricalDtype):
            return True
        n_distinct, n_filled = column.counts
        return n_distinct < max(10, 0.8 * n_filled)

    @classmethod
    def of_keys(cls, keys: list[str]) -> Self:
        """Return the type of a column that has these categories."""
        answers = [rewritten(key, is_boolean=True) for key in keys]
        has_both = {"0", "1"} <= set(answers) and len(keys) <= _MOST_BOOLEAN_VALUES
        is_boolean = has_both and not any(a and a.isdecimal() and int(a) > 1 for a in answers)
        rewritable = [key for key in keys if rewritten(key, is_boolean) is not None]
        return cls(rewritable=sorted(rewritable), is_boolean=is_boolean)

    def limited_to(self, categories: list[str]) -> Self:
        """Forget the other categories, but for those that a tool could confuse with these."""
        forms = {rewritten(key, self.is_boolean) for key in categories} | {""}
        kept = [key for key in self.rewritable if rewritten(key, self.is_boolean) in forms]
        return self if self.is_boolean else replace(self, rewritable=kept)

    def fit_parse(self, column: RawColumn) -> tuple[Self, Cells]:
        cells = _as_categories(column)
        return self.of_keys(list(_count_keys(cells, normalise=True))), cells

    def parse(self, column: RawColumn) -> Cells:
        cells = _as_categories(column)
        if not self.rewritable:
            return cells
        codes, distinct = _distinct_cells(cells)
        restored = [self._restored(column, cell) for cell in distinct]
        return cells if restored == distinct else pd.array(restored, TEXT)[codes]

    @cached_property
    def _originals(self) -> dict[str | None, list[str]]:
        """Training's categories, by what a tool would rewrite them to."""
        originals: dict[str | None, list[str]] = {}
        for key in self.rewritable:
            originals.setdefault(rewritten(key, self.is_boolean), []).append(key)
        return originals

    def readings(self, key: str, is_spelt: bool = True) -> list[str]:
        """Return the keys that a new key may stand for: training's, or else just itself."""
        form = rewritten(key, self.is_boolean)
        originals = self._originals.get(form, []) if form is not None else []
        if not originals or (is_spelt and key in originals):
            return [key]
        return [""] if "" in originals else originals

    def _restored(self, column: RawColumn, cell: str) -> str:
        """Return the training value that a cell stands for, or else the cell itself."""
        key = category_key(cell)
        # A source that holds numbers has lost their spelling, so there even a match may be false.
        is_spelt = not (column.is_numeric and rewritten(key, self.is_boolean))
        originals = self.readings(key, is_spelt)
        if len(originals) == 1:
            return cell if originals == [key] else originals[0]
        cause = (
            f"{repr(cell) if cell else 'a blank'} in {column.name!r} may be any of training's "
            f"categories {listed(originals)}; keep the column as text, written as in training."
        )
        codes, distinct = _distinct_cells(_as_categories(column))
        raise column.raw.error((codes == distinct.index(cell)).argmax(), cause, column.name)


def _as_categories(column: RawColumn) -> Cells:
    is_typed = column.is_numeric or isinstance(column.cells.dtype, pd.CategoricalDtype)
    return column.cells if is_typed else column.strings()


def rewritten(key: str, is_boolean: bool) -> str | None:
    """Return what all rewritings of a category share, or None if tools leave it as it is.

    >>> [rewritten(key, True) for key in ("02134", "250.10", "0.10000000149011612", "t", "null")]
    ['2134', '250.1', '0.1', '1', '']
    """
    if key in NULLS or key == "none":
        return ""
    if is_boolean and key in BOOLEANS:
        return str(BOOLEANS[key])
    if not _NUMBER.fullmatch(key) or len(key) > 100:
        return None
    if key.isdecimal():
        return str(int(key))
    number = float(key.replace(",", "."))
    with np.errstate(over="ignore"):
        single = np.float32(number)
    is_widened = number % 1 and abs(float(single) - number) <= 1e-14 * abs(number)
    return cell_text(float(str(single)) if is_widened else number)
