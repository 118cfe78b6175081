"""Columns of dates: how they are encoded, explained, checked and parsed."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from skewless.columns.base import (
    AMBIGUOUS,
    ColumnEncoder,
    ColumnType,
    FeatureGroup,
    Reason,
    ValueGroup,
)
from skewless.columns.number import NumberEncoder, raising_end
from skewless.columns.raw import MOSTLY, THESE_COLUMNS, RawColumn
from skewless.columns.summary import Finding, Summary, more_missing
from skewless.columns.timestamps import (
    Timestamp,
    UnknownZoneError,
    fits_pattern,
    looks_like_date,
    order_shown,
    read_timestamp,
)
from skewless.core.types import Array, Matrix
from skewless.stats.shares import SMALL, Share, cohens_h
from skewless.table.cells import TEXT, Cells, cell_text
from skewless.table.raw import RawTable
from skewless.table.table import Table

_DAY = np.timedelta64(1, "D")
_HOUR = np.timedelta64(1, "h")
_EPOCH = np.datetime64(0, "s")


@dataclass(frozen=True)
class DateEncoder(NumberEncoder):
    """Expands a date into elapsed time, day of the month, hour, month and weekday.

    Attributes
    ----------
    muted : list of int
        The positions of the features that are always 0.
    """

    kind: ClassVar = "date"
    is_one_value: ClassVar = True
    muted: list[int] = field(default_factory=list)

    @staticmethod
    def values(table: Table, columns: list[str]) -> Matrix:
        moments = table.cells(columns[0])
        days = moments.astype("datetime64[D]")
        months = moments.astype("datetime64[M]")
        month = months.view(np.int64) % 12
        weekday = (days.view(np.int64) + 3) % 7  # 1970 began on a Thursday
        values = np.zeros((len(moments), 3 + 12 + 7))
        values[:, 0] = elapsed_days(moments)
        values[:, 1] = (days - months) / _DAY + 1
        values[:, 2] = np.floor((moments - days) / _HOUR)
        rows = np.arange(len(moments))
        values[rows, 3 + month] = values[rows, 15 + weekday] = ~np.isnat(moments)
        return values

    def recurring_only(self) -> Self:
        """Mute elapsed time, and each calendar cycle that training saw less than three times."""
        cycle_days = np.array([np.inf, 30, 1, *[365] * 12, *[7] * 7])
        return replace(self, muted=np.flatnonzero(self.span[0] < 3 * cycle_days).tolist())

    def scaled(self, X: Array) -> Array:
        features = super().scaled(X)
        if self.muted:
            features[..., self.muted] = 0
        return features

    def feature_names(self) -> list[str]:
        months = [f"month={month}" for month in range(1, 13)]
        weekdays = [f"weekday={day}" for day in range(1, 8)]
        parts = ["elapsed days", "day", "hour", *months, *weekdays]
        return [f"{self.columns[0]}: {part}" for part in parts]

    def sources(self) -> list[str]:
        return self.columns * len(self.feature_names())

    def groups(self, spellings: Mapping[str, str]) -> list[FeatureGroup]:
        return [DateGroup(self.columns[0], list(range(len(self.fill))))]

    def is_consistent(self) -> bool:
        return super().is_consistent() and set(self.muted) <= set(range(len(self.fill)))


def elapsed_days(dates: Cells) -> Array:
    """Return days since 1970, with NaN for missing dates."""
    return (np.asarray(dates, "datetime64[s]") - _EPOCH) / _DAY


@dataclass(frozen=True, eq=False)
class DateGroup(ValueGroup):
    """All the features of one date. The first is elapsed time."""

    def reason(self, cell: object, encoded: Array, terciles: Array) -> Reason:
        return super().reason(cell_text(cell).removesuffix(" 00:00:00"), encoded, terciles)

    def direction(
        self, encoded: Array, contributions: Array, usual: Array, terciles: Array
    ) -> str | None:
        if not np.ptp(encoded[:, 0]) and encoded[0, 0] == usual[0]:
            return None
        end = raising_end(encoded[:, 0] > usual[0], contributions)
        return end and {"high": "late", "low": "early"}[end]


#: A date is absurd this many days outside the training range, and three such ranges besides.
_ABSURD_DAYS = 20 * 365


@dataclass(frozen=True, eq=False)
class DateSummary(Summary):
    """How many of the training rows were blank. The encoder has their range.

    Dates move on by nature, so only more missing values and absurd dates are findings.
    """

    kind: ClassVar = "date"
    rows: int
    missing: int

    @classmethod
    def fit(cls, table: Table, encoder: DateEncoder) -> Self:
        return cls(len(table), int(table.column(encoder.columns[0]).isna().sum()))

    def count(self, table: Table, encoder: DateEncoder) -> Array:
        days = elapsed_days(table.cells(encoder.columns[0]))
        middle = encoder.low[0] + encoder.span[0] / 2
        is_absurd = np.abs(days - middle) > _ABSURD_DAYS + 3.5 * encoder.span[0]
        return np.array([len(days), np.count_nonzero(np.isnan(days)), np.count_nonzero(is_absurd)])

    def is_consistent(self, encoder: DateEncoder) -> bool:
        return 0 <= self.missing <= self.rows

    def findings(self, counts: Array, encoder: DateEncoder, alpha: float) -> Iterator[Finding]:
        rows, missing, absurd = counts
        name = encoder.columns[0]
        yield from more_missing(name, Share(missing, rows), Share(self.missing, self.rows), alpha)
        size = float(cohens_h(Share(absurd, rows), Share(0, 1))) if absurd else 0
        if size >= SMALL and self.missing < self.rows:
            first = np.datetime64(int(encoder.low[0]), "D")
            last = np.datetime64(int(encoder.low[0] + encoder.span[0]), "D")
            message = (
                f"{name!r} is decades outside its training range of {first} to {last} in "
                f"{Share(absurd, rows)} of these rows."
            )
            yield Finding(name, "range", message, size)


#: The serial numbers of a spreadsheet that are taken for dates: from 1927 to 2099.
_SERIALS = (10_000, 73_050)
#: Times since 1970 below each size count units of so many microseconds. Seconds reach 2286.
_EPOCH_UNITS = {1e10: 1e6, 1e13: 1e3, 1e16: 1.0, np.inf: 1e-3}
#: Smaller numbers, which as seconds are all in early 1970, are not taken for times.
_SMALLEST_EPOCH = 1e7
_DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|datetime|timestamp|day|dob|datum|fecha)($|[\W_]))|[a-z]Date$"
)
#: MySQL's date for "none".
_ZERO_DATE = re.compile(r"0000-00-00(?:[ T]00:00:00(?:\.0+)?)?")
_NOT_A_TIME = np.datetime64("NaT", "us")


@dataclass(frozen=True)
class Date(ColumnType):
    """Dates and times, in UTC if they have a zone. `format` is "day-first" or "month-first".

    Attributes
    ----------
    has_zone : bool or None
        Whether training's cells had a time zone; None if some had, or if that is not known. With a
        zone on one side only, hours of the day would be compared between different clocks.
    orders_rows : bool
        Whether it is the time of each event. New rows are then always later than training's, so
        only the cycles of the calendar are learnt from.
    """

    kind: ClassVar = "date"
    plural: ClassVar = "dates"
    encoders: ClassVar = {DateEncoder: DateSummary}
    format_option: ClassVar = "dates"

    has_zone: bool | None = None
    orders_rows: bool = False

    @classmethod
    def recognises(cls, column: RawColumn) -> bool:
        if column.cells.dtype.kind in "mM" or isinstance(column.cells.dtype, pd.CategoricalDtype):
            return column.cells.dtype.kind == "M"
        pattern = column.options.date_format
        if pattern and column.cells.dtype.kind != "f":
            fitting = [cell for cell in column.sample if fits_pattern(cell, pattern)]
            if len(fitting) >= MOSTLY * len(column.sample):
                return True
        if column.plain_numbers is not None:
            if not _DATE_NAME.search(column.name):
                return False
            return bool(pd.Series(column.plain_numbers).dropna().between(*_SERIALS).all())
        written = [
            cell for cell in column.sample if not _SERIALS[0] <= _number(cell) <= _SERIALS[1]
        ]
        if not written:
            return bool(_DATE_NAME.search(column.name))
        return sum(map(looks_like_date, written)) >= MOSTLY * len(written)

    def format_shown(self, column: RawColumn) -> str:
        if column.cells.dtype.kind in "iufM" or column.iso_dates:
            return ""
        pattern = column.options.date_format
        cells = (cell for cell in column.distinct if not (pattern and fits_pattern(cell, pattern)))
        return order_shown(cells, AMBIGUOUS)

    def fit_parse(self, column: RawColumn) -> tuple[Self, Cells]:
        moments, zones = self._read(column)
        return replace(self, has_zone=next(iter(zones)) if len(zones) == 1 else None), moments

    def parse(self, column: RawColumn) -> Cells:
        moments, zones = self._read(column)
        if self.has_zone is not None and (row := zones.get(not self.has_zone)) is not None:
            cell = column.text[row].as_py()
            if self.has_zone:
                problem = "has no time zone, but training's times had one; add the zone"
            else:
                problem = (
                    "has a time zone, but training's times had none; write the times on "
                    "training's clock, without a zone"
                )
            raise column.error(cell, f"{cell[:60]!r} in {column.name!r} {problem}.")
        return moments

    def stays_sparse(self, is_nominal: bool) -> bool:
        return False

    def loses_meaning(self, column: RawColumn, values: Cells) -> bool:
        return self.has_zone is not False and column.plain_numbers is None

    def fit_encoders(self, table: Table, columns: list[str]) -> list[ColumnEncoder]:
        encoder = DateEncoder.fit(table, columns)
        return [encoder.recurring_only() if self.orders_rows else encoder]

    def _read(self, column: RawColumn) -> tuple[Array, dict[bool, int]]:
        """Return the moments, and the first row that has a zone (True) and that has none."""
        if column.cells.dtype.kind == "M":
            index = pd.DatetimeIndex(column.cells)
            moments = (index.tz_convert(None) if index.tz else index).to_numpy("datetime64[us]")
            return moments, _first_known(moments, index.tz is not None)
        if not column.options.date_format and (iso := column.iso_dates):
            return iso[0], _first_known(*iso)
        return self._read_cells(column)

    def _read_cells(self, column: RawColumn) -> tuple[Array, dict[bool, int]]:
        moments = np.full(len(column.distinct), _NOT_A_TIME)
        firsts: dict[bool, int] = {}
        numbers: dict[int, float] = {}
        for at, cell in enumerate(column.distinct):
            if timestamp := self._read_cell(column, cell):
                moments[at] = timestamp.moment
                firsts.setdefault(timestamp.has_zone, at)
            elif np.isfinite(number := _number(cell)):
                numbers[at] = number
            elif not _ZERO_DATE.fullmatch(cell):
                raise column.misfit(cell, self.plural, ", give its pattern in `date_format`")
        if numbers:
            moments[list(numbers)] = _counted_dates(column, np.array(list(numbers.values())))
            if wrong := [at for at in numbers if np.isnat(moments[at])]:
                cell = column.distinct[wrong[0]]
                raise column.misfit(cell, self.plural, ", give its pattern in `date_format`")
        rows = {zone: int((column.codes == at).argmax()) for zone, at in firsts.items()}
        return column.spread(moments, _NOT_A_TIME), rows

    def _read_cell(self, column: RawColumn, cell: str) -> Timestamp | None:
        pattern = column.options.date_format
        is_unsettled = not self.format and not (pattern and fits_pattern(cell, pattern))
        if is_unsettled and order_shown([cell], AMBIGUOUS) == AMBIGUOUS:
            raise column.error(
                cell,
                f"{cell!r} in {column.name!r} may have its day or its month first; say which with "
                '`dates="day-first"` or `dates="month-first"`.',
            )
        try:
            return read_timestamp(cell, self.format, pattern)
        except UnknownZoneError as zone:
            raise column.error(
                cell,
                f"{str(zone)[:20]!r} in {column.name!r} does not name one time zone; write its "
                "offset from UTC, such as +05:30, in its place.",
            ) from None


def _first_known(moments: Array, has_zone: bool) -> dict[bool, int]:
    is_known = ~np.isnat(moments)
    return {has_zone: int(is_known.argmax())} if is_known.any() else {}


def _number(cell: str) -> float:
    with suppress(ValueError):
        return float(cell.replace(",", "."))
    return np.nan


def _counted_dates(column: RawColumn, numbers: Array) -> Array:
    """Convert a spreadsheet's serial days, or times since 1970. Their size tells the unit."""
    size = np.median(np.abs(numbers))
    if size < _SMALLEST_EPOCH:
        start = np.datetime64("1904-01-01" if column.raw.counts_from_1904 else "1899-12-30", "us")
        is_serial = (_SERIALS[0] <= numbers) & (numbers <= _SERIALS[1])
        microseconds = np.where(is_serial, np.round(numbers * 86_400) * 1e6, np.nan)
        if column.is_guessed:
            column.notes.append(
                f"The numbers in {THESE_COLUMNS} are read as a spreadsheet's dates; to keep them "
                'as numbers, name the column in `kinds={...: "number"}`.'
            )
        return start + microseconds.astype("timedelta64[us]")
    unit = next(unit for limit, unit in _EPOCH_UNITS.items() if size < limit)
    microseconds = np.round(numbers * unit)
    is_near = np.abs(microseconds) < 2.6e17  # up to the year 9999
    return np.datetime64(0, "us") + np.where(is_near, microseconds, np.nan).astype(
        "timedelta64[us]"
    )


def refuse_blank_times(times: pd.Series, name: str, raw: RawTable) -> None:
    """Refuse the first row of `raw` that has no value in the column that orders the rows."""
    if times.isna().any():
        cause = f"{name!r} is blank, so the row has no place in time."
        raise raw.error(times.isna().argmax(), cause, name)


def written_dates(dates: pd.Series, pattern: str | None = None) -> pd.Series:
    """Write dates year first. The year 1 gets four digits, which pandas 2 does not give it."""
    text = dates.astype(str) if pattern is None else dates.dt.strftime(pattern)
    text = text.astype(object).where(dates.notna(), None).astype(TEXT)
    if (dates.dt.year < 1000).any():
        return ("000" + text).str.replace(r"^0*(\d{4}-)", r"\1", regex=True)
    return text
