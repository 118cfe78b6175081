"""Columns of numbers: how they are encoded, checked, explained and parsed."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from numbers import Number as AnyNumber
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from scipy import sparse

from skewless.columns.amounts import CLOCK, CURRENCIES, KNOWN_UNITS, Amount, read_amount
from skewless.columns.base import AMBIGUOUS, ColumnEncoder, ColumnType, FeatureGroup, Reason
from skewless.columns.rare import FEWEST_SPELT, count_owners
from skewless.columns.raw import MOSTLY, THESE_COLUMNS, RawColumn, cast_to_numbers
from skewless.columns.summary import Finding, Summary, more_missing
from skewless.core import limits
from skewless.core.arrays.checks import column_ranges
from skewless.core.arrays.rounding import rounded_outward
from skewless.core.types import Array, Matrix
from skewless.stats.shares import FEWEST_TESTED, MEDIUM, SMALL, Share, change, cohens_h, rise
from skewless.table.cells import BOOLEANS, Cells, cell_text
from skewless.table.table import Table

#: A new value is held within this many training ranges, so that its square still fits a float32.
FARTHEST = 1e15


@dataclass(frozen=True)
class NumberEncoder(ColumnEncoder):
    """Fills missing values with the mean, and scales to [0, 1]. Sparse columns are not shifted."""

    kind: ClassVar = "number"
    fill: Array
    low: Array
    span: Array

    @classmethod
    def fit(cls, table: Table, columns: list[str]) -> Self:
        from sklearn.impute import SimpleImputer

        imputer = SimpleImputer(keep_empty_features=True)
        low, high = column_ranges(imputer.fit_transform(cls.values(table, columns)))
        span = np.where(high > low, high - low, 1)
        unshifted = table.is_sparse and cls.kind == "number"
        return cls(columns, imputer.statistics_, np.zeros_like(low) if unshifted else low, span)

    def concealed(self, table: Table, entities: Array | None) -> Self:
        """Round each end of a range outward, unless many rows have that very value."""
        X = self.values(table, self.columns)
        if sparse.issparse(X):
            return replace(self, span=rounded_outward(0 * self.span, self.span)[1])
        exact = np.fmin(self.low, np.fmin.reduce(X)), np.fmax(self.low, np.fmax.reduce(X))
        low, high = _concealed_ends(X, *exact, entities)
        return replace(self, low=low, span=np.where(high > low, high - low, 1))

    @staticmethod
    def values(table: Table, columns: list[str]) -> Matrix:
        """Return the features before they are filled and scaled."""
        return table.numbers(columns)

    def feature_names(self) -> list[str]:
        return self.columns

    def sources(self) -> list[str]:
        return self.columns

    def groups(self, spellings: Mapping[str, str]) -> list[FeatureGroup]:
        return [
            NumberGroup(name, [at], low=self.low[at], span=self.span[at])
            for at, name in enumerate(self.columns)
        ]

    def is_consistent(self) -> bool:
        return super().is_consistent() and bool((self.span > 0).all())

    def transform(self, table: Table) -> Matrix:
        X = self.values(table, self.columns)
        if sparse.issparse(X) and not self.low.any():
            values = np.where(np.isnan(X.data), self.fill[X.indices], X.data) / self.span[X.indices]
            values = np.clip(values, -FARTHEST, FARTHEST)
            return sparse.csr_matrix((values, X.indices, X.indptr), shape=X.shape)
        return self.scaled(X.toarray() if sparse.issparse(X) else X)

    def scaled(self, X: Array) -> Array:
        """Fill and scale dense `values`."""
        with np.errstate(over="ignore"):
            scaled = (np.where(np.isnan(X), self.fill, X) - self.low) / self.span
        return scaled.clip(-FARTHEST, FARTHEST, out=scaled)


def _concealed_ends(X: Matrix, low: Array, high: Array, entities: Array | None) -> list[Array]:
    """Return the lowest and highest value of each column of X, with the rare ones rounded."""
    ends = []
    for end, rounded in zip((low, high), rounded_outward(low, high), strict=True):
        is_shared = not sparse.issparse(X) and count_owners(end == X, entities) >= FEWEST_SPELT
        ends.append(np.where(is_shared, end, rounded))
    return ends


#: The share of a column's values beyond each cut point, from either end up to the median.
TAILS = np.array([0, 0.01, 0.1, 0.25, 0.5])
_OUTER_HUNDREDTH = 1
_OUTER_TENTH = 2
#: Of a wider table, the columns with the most values other than zero are summarised.
MOST_COLUMNS = 20_000
#: A value is wild this many ranges outside the range, or further if the tail is long.
_WILD_RANGES = 3
#: Values that it takes to tell how long a tail is.
_VALUES_FOR_TAIL = 50
#: Wild values are a finding when they are this share of a batch.
_WILD_SHARE = 0.01


@dataclass(frozen=True, eq=False)
class NumberCounts:
    """Counts for each column. `beyond` is sides × `TAILS` × columns, with the low side first."""

    rows: int
    missing: Array
    nonzero: Array
    beyond: Array
    wild: Array
    lowest: Array
    highest: Array

    def __add__(self, other: "NumberCounts") -> "NumberCounts":
        return NumberCounts(
            self.rows + other.rows,
            self.missing + other.missing,
            self.nonzero + other.nonzero,
            self.beyond + other.beyond,
            self.wild + other.wild,
            np.minimum(self.lowest, other.lowest),
            np.maximum(self.highest, other.highest),
        )

    @property
    def known(self) -> Array:
        """The rows that are not blank."""
        return self.rows - self.missing

    def span(self, column: int | np.integer) -> str:
        """Write a column's range."""
        ends = dict.fromkeys(f"{end[column]:,.6g}" for end in (self.lowest, self.highest))
        return " to ".join(ends)


@dataclass(frozen=True, eq=False)
class NumberSummary(Summary):
    """Cut points for each column, and how the training rows fell about them.

    It finds a change of unit or scale, a stuck sensor, wild values and more missing values. Zeros
    are counted apart: no change of scale moves them, so in a sparse column they would hide one.

    Attributes
    ----------
    cuts : array, sides × `TAILS` × columns
        Quantiles of the values other than zero, from the lowest up and from the highest down. The
        ends are rounded outward and the others are means of a few values, so none is a row's own.
    bounds : array, sides × columns
        A value outside these is wild.
    """

    kind: ClassVar = "number"
    columns: list[str]
    cuts: Array
    bounds: Array
    training: NumberCounts

    @classmethod
    def fit(cls, table: Table, encoder: NumberEncoder) -> Self:
        X = table.numbers(encoder.columns)
        filled = _counter(X)(np.not_equal, np.zeros((1, X.shape[1])))[0]
        kept = np.sort(np.argsort(-filled, kind="stable")[:MOST_COLUMNS])
        X = X if len(kept) == X.shape[1] else X[:, kept]
        cuts = np.stack([_cuts(values) for values in _each_column(X)], axis=-1)
        bounds = _wild_bounds(cuts, filled[kept])
        counts = _count(X, cuts, bounds)
        lowest, highest = _concealed_ends(X, counts.lowest, counts.highest, None)
        counts = replace(counts, lowest=lowest, highest=highest)
        return cls([encoder.columns[at] for at in kept], cuts, bounds, counts)

    def count(self, table: Table, encoder: NumberEncoder) -> NumberCounts:
        return _count(table.numbers(self.columns), self.cuts, self.bounds)

    def is_consistent(self, encoder: NumberEncoder) -> bool:
        old = self.training
        width = len(self.columns)
        lines = (old.missing, old.nonzero, old.wild, old.lowest, old.highest)
        return (
            set(self.columns) <= set(encoder.columns)
            and self.cuts.shape == old.beyond.shape == (2, len(TAILS), width)
            and self.bounds.shape == (2, width)
            and all(line.shape == (width,) for line in lines)
            and bool(((old.beyond >= 0) & (old.beyond <= old.nonzero)).all())
            and bool(((old.missing >= 0) & (old.nonzero <= old.known)).all())
        )

    def findings(
        self, counts: NumberCounts, encoder: NumberEncoder, alpha: float
    ) -> Iterator[Finding]:
        if counts.rows < FEWEST_TESTED and not (counts.missing.any() or counts.wild.any()):
            return
        old = self.training
        missing = rise(Share(counts.missing, counts.rows), Share(old.missing, old.rows), alpha)
        for at in np.flatnonzero(missing):
            seen = Share(counts.missing[at], counts.rows)
            yield from more_missing(self.columns[at], seen, Share(old.missing[at], old.rows), alpha)
        # A column gets only the first of these that applies, since each implies the next.
        by_column: dict[str | None, Finding] = {}
        searches = [self._stuck, self._moved, self._wild, self._zeros]
        for search in searches if counts.rows >= FEWEST_TESTED else [self._wild]:
            for finding in search(counts, alpha):
                by_column.setdefault(finding.column, finding)
        yield from by_column.values()

    def _stuck(self, new: NumberCounts, alpha: float) -> Iterator[Finding]:
        old = self.training
        value = new.lowest
        lower = np.where(self.cuts[0] <= value, old.beyond[0], 0).max(axis=0)
        higher = np.where(self.cuts[1] >= value, old.beyond[1], 0).max(axis=0)
        # At most this many training rows had the value.
        equal = np.where(value == 0, old.known - old.nonzero, old.nonzero - lower - higher)
        is_constant = (new.lowest == new.highest) & (old.lowest < old.highest)
        rows = np.where(is_constant & (new.known >= 10), new.known, 0)
        sizes = change(Share(rows, rows), Share(equal, old.known), SMALL, alpha)
        for at in np.flatnonzero(sizes):
            message = (
                f"{self.columns[at]!r} is stuck at {new.span(at)} in {rows[at]:,} rows, but ran "
                f"from {old.span(at)} in training."
            )
            yield Finding(self.columns[at], "stuck", message, sizes[at])

    def _moved(self, new: NumberCounts, alpha: float) -> Iterator[Finding]:
        old = self.training
        seen = Share(new.beyond, new.nonzero)
        expected = Share(old.beyond, old.nonzero)
        sizes = np.abs(change(seen, expected, MEDIUM, alpha / (2 * len(TAILS))))
        for at in np.flatnonzero(sizes.any(axis=(0, 1))):
            cut = np.unravel_index(sizes[..., at].argmax(), sizes.shape[:2])
            place = (*cut, at)
            has_zeros = old.nonzero[at] < old.known[at] or new.nonzero[at] < new.known[at]
            evidence = (
                f"{Share(new.beyond[place], new.nonzero[at])} of its values"
                f"{' other than 0' if has_zeros else ''} are {('below', 'above')[cut[0]]} "
                f"{self.cuts[place]:,.6g}, against {Share(old.beyond[place], old.nonzero[at])} in "
                f"training. It runs from {new.span(at)}, and ran from {old.span(at)}."
            )
            if new.beyond[:, _OUTER_HUNDREDTH, at].sum() > new.nonzero[at] / 2:
                message = f"{self.columns[at]!r} may have a new unit or scale: {evidence}"
                yield Finding(self.columns[at], "scale", message, sizes[place])
            else:
                message = f"{self.columns[at]!r} has shifted: {evidence}"
                yield Finding(self.columns[at], "shift", message, sizes[place])

    def _wild(self, new: NumberCounts, alpha: float) -> Iterator[Finding]:
        for at in np.flatnonzero(Share(new.wild, new.rows).value >= _WILD_SHARE):
            seen = Share(new.wild[at], new.rows)
            message = (
                f"{self.columns[at]!r} is far outside its training range of "
                f"{self.training.span(at)} in {seen} of these rows, which have {new.span(at)}."
            )
            yield Finding(self.columns[at], "range", message, float(cohens_h(seen, Share(0, 1))))

    def _zeros(self, new: NumberCounts, alpha: float) -> Iterator[Finding]:
        old = self.training
        zeros = new.known - new.nonzero
        old_zeros = old.known - old.nonzero
        sizes = change(Share(zeros, new.known), Share(old_zeros, old.known), MEDIUM, alpha)
        for at in np.flatnonzero(sizes):
            message = (
                f"{self.columns[at]!r} is 0 in {Share(zeros[at], new.known[at])} of these rows, "
                f"against {Share(old_zeros[at], old.known[at])} in training."
            )
            yield Finding(self.columns[at], "shift", message, abs(sizes[at]))


def _each_column(X: Matrix) -> Iterator[Array]:
    if not sparse.issparse(X):
        return iter(X.T)
    X = X.tocsc()
    return iter(np.split(X.data, X.indptr[1:-1]))


def _cuts(values: Array) -> Array:
    values = np.sort(values[np.abs(values) > 0])
    if len(values) == 0:
        return np.zeros((2, len(TAILS)))
    if len(values) < FEWEST_SPELT:
        ends = rounded_outward(values.min(initial=0), values.max(initial=0))
        return np.column_stack([ends] * len(TAILS))
    ranks = (TAILS * (len(values) - 1)).astype(int)
    firsts = np.array([ranks, len(values) - 1 - ranks]) - FEWEST_SPELT // 2
    near = values[firsts.clip(0, len(values) - FEWEST_SPELT)[..., None] + np.arange(FEWEST_SPELT)]
    cuts = near[..., 0] + (near - near[..., :1]).mean(axis=-1)  # exact where they are all equal
    is_shared = np.ptp(near[:, 0], axis=-1) == 0
    cuts[:, 0] = np.where(is_shared, cuts[:, 0], rounded_outward(values[0], values[-1]))
    return cuts


def _wild_bounds(cuts: Array, n_values: Array) -> Array:
    """Return bounds that even a heavy tail stays within.

    A tail's length is how many times further from the median it ends than its outer tenth starts.
    That is about 3 for a bell curve, and hundreds for incomes or file sizes.
    """
    ends = cuts[:, 0]
    whole_tail = np.abs(ends - cuts[:, -1])
    inner_tail = np.abs(cuts[:, _OUTER_TENTH] - cuts[:, -1])
    ranges = np.where(ends[1] > ends[0], ends[1] - ends[0], np.abs(ends[0]))
    with np.errstate(all="ignore"):
        lengths = np.where(whole_tail > 0, whole_tail / inner_tail, 1)
        margins = np.where(n_values >= _VALUES_FOR_TAIL, _WILD_RANGES * lengths * ranges, np.inf)
        bounds = np.array([ends[0] - margins[0], ends[1] + margins[1]])
    return np.clip(np.nan_to_num(bounds), -limits.MAGNITUDE, limits.MAGNITUDE)


def _counter(X: Matrix) -> Callable[[np.ufunc, Array], Array]:
    """Return a function that compares the non-zero values with cuts × columns, and counts."""
    if sparse.issparse(X):
        is_value = np.abs(X.data) > 0
        values = X.data[is_value]
        columns = X.indices[is_value]
        return lambda compare, cuts: np.array(
            [np.bincount(columns[compare(values, cut[columns])], None, len(cut)) for cut in cuts]
        )
    by_column = np.ascontiguousarray(X.T)
    is_value = np.abs(by_column) > 0
    return lambda compare, cuts: (compare(by_column, cuts[..., None]) & is_value).sum(axis=-1)


def _count(X: Matrix, cuts: Array, bounds: Array) -> NumberCounts:
    n_rows, width = X.shape
    count = _counter(X)
    lowest = np.full(width, limits.MAGNITUDE)
    highest = -lowest
    if sparse.issparse(X):
        missing = np.bincount(X.indices[np.isnan(X.data)], minlength=width)
        has_zeros = np.bincount(X.indices, minlength=width) < n_rows
        lowest[has_zeros] = highest[has_zeros] = 0
        np.fmin.at(lowest, X.indices, X.data)
        np.fmax.at(highest, X.indices, X.data)
    else:
        missing = np.isnan(X).sum(axis=0)
        lowest = np.fmin(lowest, np.fmin.reduce(X))
        highest = np.fmax(highest, np.fmax.reduce(X))
    below = count(np.less, np.concatenate([cuts[0], bounds[:1]]))
    above = count(np.greater, np.concatenate([cuts[1], bounds[1:]]))
    beyond = np.array([below[:-1], above[:-1]])
    nonzero = count(np.not_equal, np.zeros((1, width)))[0]
    return NumberCounts(n_rows, missing, nonzero, beyond, below[-1] + above[-1], lowest, highest)


#: A number raises the score when it is high if this share of its effect agrees with that.
_CLEAR_SHARE = 0.85
#: Encoded values that are this near count as equal.
_TIE = 1e-6
_CURVE_POINTS = 24


@dataclass(frozen=True, eq=False)
class NumberGroup(FeatureGroup):
    """One feature, which is (number − low) / span."""

    low: float = 0.0
    span: float = 1.0

    def reason(self, cell: Any, encoded: Array, terciles: Array) -> Reason:
        if pd.isna(cell):
            return Reason({"value": None}, f"{self.column} is blank")
        value = float(cell)
        level = tercile_name(encoded[0], *terciles[:, 0])
        text = f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.7g}"
        return Reason({"value": value, "level": level}, f"{self.column} = {text} ({level})")

    def direction(
        self, encoded: Array, contributions: Array, usual: Array, terciles: Array
    ) -> str | None:
        if end := raising_end(encoded[:, 0] > usual[0], contributions):
            return end
        lower, upper = terciles[:, 0]
        is_typical = (lower <= encoded[:, 0]) & (encoded[:, 0] <= upper)
        is_peak = contributions[is_typical].sum() > contributions[~is_typical].sum()
        return "typical" if is_peak else "high or low"

    def state(self, encoded: Array, usual: Array, terciles: Array) -> str | None:
        return tercile_name(encoded[0], *terciles[:, 0])

    def curve_points(self, explained: Array, others: Array) -> tuple[list[Any], Array] | None:
        """Return points at even steps of the range, and more where most of the values are."""
        values = np.concatenate([explained[:, 0], others[:, 0]])
        points = np.unique(values)
        if len(points) > _CURVE_POINTS:
            shares = np.linspace(0, 1, _CURVE_POINTS // 2 + 2)
            even = points[0] + shares[1:-1] * np.ptp(points)
            points = np.union1d(np.quantile(values, shares), even)
        return [float(f"{point * self.span + self.low:.6g}") for point in points], points[:, None]


def raising_end(is_high: Array, contributions: Array) -> str | None:
    """Return "high" or "low" if such values clearly raise the score."""
    share = np.average(is_high == (contributions > 0), weights=np.abs(contributions))
    if max(share, 1 - share) < _CLEAR_SHARE:
        return None
    return "high" if share > 0.5 else "low"


def tercile_name(value: float, lower: float, upper: float) -> str:
    """Place a value among the terciles. One that equals both is typical.

    >>> tercile_name(1, 0, 1), tercile_name(0, 0, 1), tercile_name(0, 0, 0)
    ('high', 'low', 'typical')
    """
    is_high = value >= upper - _TIE
    is_low = value <= lower + _TIE
    if is_high == is_low:
        return "typical"
    return "high" if is_high else "low"


#: With no more distinct values than this, a column such as "5 years, 6 months" is a category.
_FEW_VALUES = 20
#: Beside a number with one of these units, a bare number is on another scale.
_SCALING_UNITS = ("k", "m", "bn", CLOCK)
_CODE_NAME = re.compile(r"(?i)(^|[\W_])(zip|plz|postal)($|[\W_])|code$")
_INFINITE = f"Infinite values, as from a division by zero, are read as missing in {THESE_COLUMNS}."


@dataclass(frozen=True)
class Number(ColumnType):
    """Numbers, amounts and durations. `format` is the decimal mark: "point" or "comma".

    Attributes
    ----------
    unit : str
        The unit or currency that training's cells named, which new cells must not contradict.
    has_thousands : bool
        Whether training had a value of 1,000 or more. If not, it gives no ground for reading the
        comma of 1,250 as a thousands separator.
    is_boolean : bool
        Whether training had only 0 and 1, so that new cells may be true and false.
    is_code : bool
        Whether its name or its leading zeros show it to be a code, between which nothing lies.
    """

    kind: ClassVar = "number"
    plural: ClassVar = "numbers"
    encoders: ClassVar = {NumberEncoder: NumberSummary}
    shares_encoder: ClassVar = True
    format_option: ClassVar = "decimal"

    unit: str = ""
    has_thousands: bool = True
    is_boolean: bool = False
    is_code: bool = False

    @classmethod
    def recognises(cls, column: RawColumn) -> bool:
        if column.cells.dtype.kind == "m" or column.is_numeric:
            return True
        if isinstance(column.cells.dtype, pd.CategoricalDtype):
            return False
        if column.plain_numbers is not None:
            return True
        amounts = [amount for amount in map(read_amount, column.sample) if amount]
        bare = [amount for amount in amounts if not amount.unit]
        if len(amounts) == len(bare) or not _are_measurements(amounts, column):
            return len(bare) >= MOSTLY * len(column.sample)
        return len(amounts) >= MOSTLY * len(column.sample)

    def format_shown(self, column: RawColumn) -> str:
        if column.cells.dtype.kind in "iufm":
            return (
                "point" if column.raw.has_decimal_points and column.cells.dtype.kind == "f" else ""
            )
        if column.plain_numbers is not None and column.plain_numbers.dtype.kind == "i":
            return ""
        typed = _typed_numbers(column)
        shown = ""
        for cell in _sample_first(column):
            amount = read_amount(cell)
            if amount and cell not in typed and amount.point != amount.comma:
                if amount.point is None or amount.comma is None:
                    return "point" if amount.comma is None else "comma"
                shown = AMBIGUOUS
        return shown

    def with_format(self, format: str) -> Self:
        return replace(self, format=format, has_thousands=True)

    def fit_parse(self, column: RawColumn) -> tuple[Self, Cells]:
        values, unit = self._read(column)
        numbers = values if isinstance(values, np.ndarray) else values.to_numpy(float, na_value=0)
        largest = float(np.fmax.reduce(np.abs(numbers), initial=0))
        is_boolean = largest == 1 and not (numbers * (1 - numbers) > 0).any()
        has_thousands = largest >= 1000 or column.options.decimal is not None
        is_code = bool(_CODE_NAME.search(column.name)) or (
            column.cells.dtype.kind == "O" and has_leading_zeros(column)
        )
        if unit == CLOCK:
            column.notes.append(f"Durations and times of day are read as seconds: {THESE_COLUMNS}.")
        return type(self)(self.format, unit, has_thousands, is_boolean, is_code), values

    def parse(self, column: RawColumn) -> Cells:
        values, unit = self._read(column)
        may_be_added = not self.unit and (unit in CURRENCIES or unit == CLOCK)
        if unit and unit != self.unit and not may_be_added:
            trained = f"in {self.unit!r}" if self.unit else "bare numbers"
            raise column.error(
                _first_with_unit(column, unit),
                f"{column.name!r} is in {unit!r}, but training's values were {trained}; write "
                "them as training did.",
            )
        return values

    def write(self, value: float) -> str:
        """Write a value so that it is read back as itself among this column's cells."""
        if self.unit == CLOCK:
            minutes, seconds = divmod(round(value), 60)
            return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
        text = cell_text(value).replace(".", "," if self.format == "comma" else ".")
        return f"{text} {self.unit.upper() if self.unit in CURRENCIES else self.unit}".strip()

    def stays_sparse(self, is_nominal: bool) -> bool:
        return not is_nominal

    def loses_meaning(self, column: RawColumn, values: Cells) -> bool:
        if self.unit or _INFINITE in column.notes:
            return True
        if column.cells.dtype.kind in "iufm":
            return False
        is_too_long = values.dtype.kind == "f" and (np.abs(values) >= 2**53).any()
        return bool(is_too_long) or (self.is_code and has_leading_zeros(column))

    def _read(self, column: RawColumn) -> tuple[Cells, str]:
        """Return the numbers, and the unit that the cells name."""
        if column.cells.dtype.kind == "m":
            return pd.Series(column.cells).dt.total_seconds().to_numpy(), ""
        values, unit = self._cast(column), ""
        if values is None:
            values, unit = self._read_amounts(column)
        if values.dtype.kind == "f":
            values = _finite(column, values)
        return values, unit

    def _cast(self, column: RawColumn) -> Cells | None:
        """Convert the whole column at once, if no cell needs a closer look."""
        plain = column.plain_numbers
        if plain is None:
            if self.format != "comma" or column.is_one_cell:
                return None
            if pc.any(pc.match_substring(column.known, ".")).as_py():
                return None
            return cast_to_numbers(pc.replace_substring(column.known, ",", "."))
        if column.is_numeric or plain.dtype.kind == "i" or self.format == "point":
            return plain
        return None if self.format_shown(column) == AMBIGUOUS else plain

    def _read_amounts(self, column: RawColumn) -> tuple[Array, str]:
        typed = _typed_numbers(column)
        values = np.empty(len(column.distinct))
        by_unit: dict[str, list[str]] = {}
        for at, cell in enumerate(column.distinct):
            if cell in typed:
                values[at] = float(cell)
            elif self.is_boolean and cell.lower() in BOOLEANS:
                values[at] = BOOLEANS[cell.lower()]
            elif amount := read_amount(cell):
                values[at] = self._choose(column, cell, amount)
                if values[at]:  # zero is zero in any unit
                    by_unit.setdefault(amount.unit, []).append(cell)
            else:
                raise column.misfit(cell, self.plural)
        return column.spread(values, np.nan), _common_unit(column, by_unit)

    def _choose(self, column: RawColumn, cell: str, amount: Amount) -> float:
        """Return the reading of a cell that has this column's decimal mark."""
        mark = self.format or ("" if "," in cell else column.raw.usual_decimal and "point")
        value = amount.comma if mark == "comma" else amount.point
        if amount.point != amount.comma and None not in (amount.point, amount.comma):
            is_thousands = ("." if mark == "comma" else ",") in cell
            if not mark or (is_thousands and not self.has_thousands):
                raise column.error(
                    cell,
                    f"{cell!r} in {column.name!r} may be a decimal or may be thousands; say which "
                    'with `decimal="point"` or `decimal="comma"`.',
                )
        if value is None:
            raise column.misfit(cell, self.plural)
        return value


def _sample_first(column: RawColumn) -> Iterator[str]:
    """Yield the distinct cells. Listing them all is put off, since the first often suffice."""
    yield from column.sample
    yield from column.distinct[len(column.sample) :]


def _typed_numbers(column: RawColumn) -> set[str]:
    """Return, as text, the cells that the source holds as numbers among its strings."""
    cells = column.cells if column.cells.dtype == object else ()
    numbers = (cell for cell in cells if isinstance(cell, AnyNumber))
    return {cell_text(cell) for cell in numbers if not isinstance(cell, bool | complex)}


def _are_measurements(amounts: list[Amount], column: RawColumn) -> bool:
    """Whether cells with units are quantities, and not codes such as 12A or a few categories."""
    units = {amount.unit for amount in amounts} - {""}
    n_values = len(column.sample)
    is_varied = n_values > min(_FEW_VALUES, len(column.cells) / 2)
    if (len(units) > 1 or len(amounts) < n_values) and not is_varied:
        return False
    if not units <= KNOWN_UNITS:
        return len(units) == 1 and any(
            (amount.point or amount.comma or 0) % 1 for amount in amounts
        )
    is_telling = all(len(unit) > 1 and unit not in CURRENCIES for unit in units)
    return is_telling or any(amount.is_measured for amount in amounts if amount.unit)


def _common_unit(column: RawColumn, by_unit: dict[str, list[str]]) -> str:
    """Return the one unit of a column, given the distinct cells that have each."""
    n_bare = len(by_unit.get("", ()))
    for unit, cells in by_unit.items():
        if unit and unit not in CURRENCIES and len(cells) < n_bare:
            raise column.misfit(cells[0], Number.plural)
    if not any(unit in _SCALING_UNITS for unit in by_unit):
        by_unit.pop("", None)
    if len(by_unit) > 1:
        first, second, *_ = (cells[0] for cells in by_unit.values())
        advice = ', or name the column in `kinds={...: "category"}` or `drop`' * column.is_guessed
        raise column.error(
            second,
            f"{column.name!r} mixes units, as in {first!r} and {second!r}; convert them to one "
            f"unit{advice}.",
        )
    return next(iter(by_unit), "")


def _first_with_unit(column: RawColumn, unit: str) -> str:
    return next(c for c in column.distinct if (amount := read_amount(c)) and amount.unit == unit)


def _finite(column: RawColumn, values: Cells) -> Array:
    """Make infinite values missing, and refuse a number so large that sums would overflow."""
    if not isinstance(values, np.ndarray):
        values = values.to_numpy(float, na_value=np.nan)
    largest = abs(values[0]) if len(values) == 1 else np.fmax.reduce(np.abs(values), initial=0)
    if not float(largest) > limits.MAGNITUDE:
        return values
    values = np.where(np.isinf(values), np.nan, values)
    if (is_huge := np.abs(values) > limits.MAGNITUDE).any():
        row = is_huge.argmax()
        cause = f"{column.name!r} is {values[row]:.3g}, past the limit of ±1e300"
        raise column.raw.error(row, f"{cause}; leave the cell blank if it is unknown.", column.name)
    column.notes.append(_INFINITE)
    return values


def has_leading_zeros(column: RawColumn) -> bool:
    """Whether some cell is written like the code 007."""
    return bool(pc.any(pc.match_substring_regex(column.known, r"^0\d+$")).as_py())
