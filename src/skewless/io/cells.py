"""Deciding whether a column of text holds numbers, dates or words, and converting it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.arrays.checks import check_choice
from skewless.core.errors import InputError
from skewless.core.parallel.threads import map_threads
from skewless.core.words import listed
from skewless.io import dates
from skewless.io.numbers import PATTERNS, all_numbers, is_number, plain_numbers, written_numbers
from skewless.table.cells import cell_text, numbers_or_nan
from skewless.table.raw import RawTable, as_text
from skewless.table.table import Table, with_columns

#: Cells that mean "no value" wherever they stand, in lower case.
BLANKS = ("", "?", "na", "n/a", "nan", "null", "#n/a", "<na>")
_SPREADSHEET_ERRORS = ["#div/0!", "#value!", "#num!", "#ref!", "#name?", "#null!", "#spill!"]
_SPREADSHEET_ERRORS += ["#calc!", "#field!", "#blocked!", "#connect!", "#busy!", "#unknown!"]
_SPREADSHEET_ERRORS += ["#getting_data", "#python!", "#error!"]
#: Among numbers, dates or yes and no, these do too.
GAPS = (*BLANKS, "none", "nat", "-", "--", "–", "—", ".", *_SPREADSHEET_ERRORS)

DECIMAL_MARKS = {None: None, "point": ".", "comma": ",", ".": ".", ",": ","}
DATE_ORDERS = (None, "day-first", "month-first")

#: A column is taken for numbers or dates with a slip in it when this share of its values are.
MOSTLY = 0.8
#: The rows at the top of a table that are looked at to settle a doubt.
SAMPLE_ROWS = 1000


@dataclass(frozen=True, eq=False)
class CellReader:
    """Converts the columns of one sheet.

    Attributes
    ----------
    kinds : mapping
        The kind that the user or a model has fixed for some columns.
    decimal, date_order : str or None
        What the user has said of spellings that can be ambiguous.
    usual_decimal, usual_date_order : str or None
        What to assume where the file is ambiguous, and the user has not said.
    """

    sheet: RawTable
    kinds: Mapping[str, str]
    decimal: str | None = None
    date_order: str | None = None
    n_jobs: int | None = None
    usual_decimal: str | None = None
    usual_date_order: str | None = None

    @classmethod
    def following(
        cls,
        sheet: RawTable,
        kinds: Mapping[str, str],
        decimal: str | None,
        date_order: str | None,
        n_jobs: int | None = None,
    ) -> Self:
        """Check the arguments `decimal` and `dates` of `read`, and return their reader."""
        check_choice("`decimal`", decimal, DECIMAL_MARKS)
        check_choice("`dates`", date_order, DATE_ORDERS)
        return cls(sheet, kinds, DECIMAL_MARKS[decimal], date_order, n_jobs)

    def in_doubt(self, decimal: str, date_order: str) -> Self:
        """Return a reader that falls back on those of an earlier file; "" is none."""
        return replace(self, usual_decimal=DECIMAL_MARKS.get(decimal), usual_date_order=date_order)

    def read(self, needed: Collection[str], skipped: Collection[str] = ()) -> Table:
        """Convert the table. A fault is an error in a `needed` column; any other stays text."""
        table = self.sheet.table
        needed = set(needed)
        if table.is_sparse:
            clashing = {name for name, kind in self.kinds.items() if kind == "date"}
            clashing |= {name for name in table.levels if self.kinds.get(name) == "number"}
            if not clashing:
                return self._finite(table, needed)
            table = Table(table.frame(), table.names)

        def convert(name: str) -> pd.Series:
            try:
                return self.column(name)
            except InputError:
                if name in needed:
                    raise
                return table.values[name]

        maybe_dates = {name for name, kind in self.kinds.items() if kind == "date"}
        maybe_dates.update(filter(dates.is_named_like_date, needed.difference(self.kinds)))
        done = (table.numeric - maybe_dates).union(skipped)
        names = [name for name in table.names if name not in done]
        converted = dict(zip(names, map_threads(convert, names, self.n_jobs), strict=True))
        return self._finite(Table(with_columns(table.values, converted), table.names), needed)

    def notes(self, typed: Table, names: Collection[str]) -> list[str]:
        """Say which of the converted columns were serial dates, durations or times of day."""
        if typed.is_sparse:
            return []
        raw = self.sheet.table
        serials = []
        times = []
        for name in names:
            is_number = name in typed.numeric
            if is_number and name in raw.numeric:
                continue
            if is_number and _holds_times(raw.column(name)):
                times.append(name)
            elif typed.column(name).dtype.kind == "M" and name not in self.kinds:
                first = as_text(raw.column(name).dropna()[:20])
                serials += [name] if first.str.fullmatch(r"\d{5}([.,]\d+)?").any() else []
        notes = (
            [f"Durations and times of day are read as seconds: {listed(times)}."] if times else []
        )
        if serials:
            notes.append(
                f"The numbers in {listed(serials)} are read as a spreadsheet's dates; to keep "
                'them as numbers, name the column in `kinds={...: "number"}`.'
            )
        return notes

    def _finite(self, table: Table, needed: set[str]) -> Table:
        names = [name for name in table.names if name in needed and name in table.numeric]
        if not _has_huge_value(table.select(names)):
            return table
        values = table.numbers(names)
        rows, columns = (abs(values) > limits.MAGNITUDE).nonzero()
        name = names[columns[0]]
        value = values[rows[0], columns[0]]
        size = "infinite" if np.isinf(value) else f"{value:.3g}, past the limit of ±1e300"
        cause = f"{name!r} is {size}; leave the cell blank if it is unknown."
        raise self.sheet.fault(rows[0], cause, name)

    def column(self, name: str) -> pd.Series:
        """Return one column as numbers, dates, categories or text, with NaN in its gaps."""
        column = self._converted(name)
        is_guessed_number = name not in self.kinds and column.dtype.kind in "iuf"
        if is_guessed_number and dates.are_serial_dates(name, column):
            return dates.serial_dates(column, self.sheet.counts_from_1904)
        return column

    def _converted(self, name: str) -> pd.Series:
        column = self.sheet.table.column(name)
        kind = self.kinds.get(name)
        if column.dtype.kind in "iuf" and kind != "date":
            return column
        if column.dtype.kind == "m" and kind in (None, "number"):
            return column.dt.total_seconds()
        if column.dtype.kind == "M" and kind != "number":
            return pd.to_datetime(column, utc=True).dt.tz_localize(None)
        if isinstance(column.dtype, pd.CategoricalDtype) and kind not in ("number", "date"):
            return column
        may_be_number = kind in (None, "number")
        is_text = isinstance(column.dtype, pd.StringDtype)
        plain = plain_numbers(column) if may_be_number and is_text else None
        text = column
        values = column
        if plain is None:
            text = as_text(column)
            values = _without_gaps(text)
            plain = plain_numbers(values) if may_be_number else None
        if plain is not None and (plain.dtype.kind == "i" or not self._may_use_commas(values)):
            return plain
        converted = dates.durations_in_seconds(values) if may_be_number else None
        if converted is None and may_be_number:
            converted = self._numbers(name, values)
        if converted is None and kind in (None, "date"):
            converted = self._dates(name, values)
        return text.mask(text == "") if converted is None else converted

    def _may_use_commas(self, values: pd.Series) -> bool:
        return self.decimal != "." and all_numbers(values, ",")

    def _numbers(self, name: str, values: pd.Series) -> pd.Series | None:
        marks = [self.decimal] if self.decimal else list(PATTERNS)
        fitting = [mark for mark in marks if all_numbers(values, mark)]
        if len(fitting) == 2 and (unclear := values.str.contains("[.,]", na=False)).any():
            row = unclear.argmax()
            usual = None if "," in values.iloc[row] else self.sheet.usual_decimal
            mark = self._decimal_shown or self.usual_decimal or usual
            if not mark:
                raise self.sheet.fault(
                    row,
                    f"{values.iloc[row]!r} in {name!r} may be a decimal or may be thousands; "
                    'say which with `decimal="point"` or `decimal="comma"`.',
                )
            return written_numbers(values, mark)
        if fitting:
            return written_numbers(values, fitting[0])
        distinct = values.dropna().drop_duplicates()
        fits = max((is_number(distinct, mark) for mark in marks), key=lambda matches: matches.sum())
        if name not in self.kinds and distinct[~fits][:SAMPLE_ROWS].map(dates.is_date).all():
            serials = numbers_or_nan(distinct[fits])
            if serials.between(*dates.SERIALS).all():
                return None  # dates, of which some lost their format
        if self.kinds.get(name) == "number" or fits.mean() >= MOSTLY:
            raise self._slip(name, values, distinct[~fits].iloc[0], "number")
        return None

    @cached_property
    def _decimal_shown(self) -> str | None:
        """The decimal mark that the file's other columns of numbers agree on."""
        shown = set(self.sheet.shown_decimals)
        table = self.sheet.table
        for name in set(table.names) - table.numeric:
            values = _without_gaps(as_text(table.column(name)[:SAMPLE_ROWS]))
            if len(fitting := [mark for mark in PATTERNS if all_numbers(values, mark)]) == 1:
                shown.add(fitting[0])
        return shown.pop() if len(shown) == 1 else None

    def _dates(self, name: str, values: pd.Series) -> pd.Series | None:
        distinct = values.dropna().drop_duplicates()
        numbers = numbers_or_nan(distinct.str.replace(",", "."))
        is_serial = numbers.between(*dates.SERIALS)
        written = distinct[~is_serial]
        shaped = written[:SAMPLE_ROWS].map(dates.is_date).astype(bool)
        if self.kinds.get(name) != "date" and not shaped.mean() >= MOSTLY:
            return None
        cells = written.tolist()
        order = self.date_order or dates.order_shown(cells) or self.usual_date_order
        if not order:
            cell = next(filter(dates.is_ambiguous, cells))
            raise self.sheet.fault(
                (values == cell).argmax(),
                f"{cell!r} in {name!r} may have its day or its month first; say which with "
                '`dates="day-first"` or `dates="month-first"`.',
            )
        parsed = dates.parse_dates(cells, order)
        if is_serial.any():
            serials = dates.serial_dates(numbers[is_serial], self.sheet.counts_from_1904)
            serials = serials.set_axis(distinct[is_serial])
            parsed = pd.concat([parsed, serials]) if cells else serials
        if parsed.isna().any():
            raise self._slip(name, values, parsed.index[parsed.isna().argmax()], "date")
        return parsed.reindex(values).set_axis(values.index)

    def _slip(self, name: str, values: pd.Series, cell: str, kind: str) -> InputError:
        advice = (
            ""
            if name in self.kinds
            else ', or name the column in `kinds={...: "category"}` or `drop`'
        )
        cause = f"{name!r} holds {kind}s, but {cell[:60]!r} is not one; correct it{advice}."
        return self.sheet.fault((values == cell).argmax(), cause, name)


def _has_huge_value(table: Table) -> bool:
    if table.is_sparse:
        return bool((np.abs(table.values.data) > limits.MAGNITUDE).any())
    floats = table.values.select_dtypes("floating")
    extremes = [extreme.to_numpy(float, na_value=0) for extreme in (floats.max(), floats.min())]
    return bool((np.abs(extremes) > limits.MAGNITUDE).any())


def _holds_times(column: pd.Series) -> bool:
    first = next((text for text in map(cell_text, column.array) if text.lower() not in GAPS), "")
    return ":" in first


def _without_gaps(text: pd.Series) -> pd.Series:
    return text.mask(text.str.lower().isin(GAPS))


def own_values(raw: Table, typed: Table) -> Table:
    """Return `typed`, but with the text that a number would spoil, such as 007 and 14:05."""
    if raw.is_sparse:
        return typed
    codes = {}
    for name in typed.numeric - raw.numeric:
        numbers = typed.values[name]
        if _holds_times(raw.values[name]):
            codes[name] = as_text(raw.values[name]).mask(numbers.isna())
        elif numbers.dtype.kind == "i" or numbers.abs().max() >= 2**53:
            text = as_text(raw.values[name])
            if numbers.dtype.kind != "i" or (text.str.startswith("0") & (text != "0")).any():
                codes[name] = text.mask(numbers.isna())
    return Table(with_columns(typed.values, codes), typed.names)
