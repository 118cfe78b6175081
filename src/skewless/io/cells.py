"""Deciding whether a column of text holds numbers, dates or words, and converting it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from skewless.core.errors import InputError
from skewless.core.threads import map_threads
from skewless.io import dates
from skewless.io.columns import Columns, with_columns
from skewless.io.numbers import PATTERNS, all_numbers, is_number, plain_numbers, written_numbers
from skewless.io.sheet import Sheet, as_text

#: Cells that mean "no value" wherever they stand, in lower case.
BLANKS = ("", "?", "na", "n/a", "nan", "null", "#n/a", "<na>")
#: Among numbers, dates or yes and no, these do too.
GAPS = (*BLANKS, "none", "nat", "-", "--", "–", "—", ".", "#div/0!", "#value!", "#num!", "#ref!")

#: A column is taken for numbers or dates with a slip in it when this share of its values are.
MOSTLY = 0.8
_SAMPLE = 1000


@dataclass(frozen=True, eq=False)
class CellReader:
    """Converts the columns of one sheet.

    Attributes
    ----------
    kinds : mapping
        The kind that the user or a model has fixed for some columns.
    decimal, date_order : str or None
        What the user has said of spellings that can be ambiguous.
    """

    sheet: Sheet
    kinds: Mapping[str, str]
    decimal: str | None = None
    date_order: str | None = None
    n_jobs: int | None = None

    def read(self, needed: Collection[str], skipped: Collection[str] = ()) -> Columns:
        """Convert the table. A fault is an error in a `needed` column; any other stays text."""
        table = self.sheet.table
        needed = set(needed)
        if table.is_sparse:
            clashing = {name for name, kind in self.kinds.items() if kind == "date"}
            clashing |= {name for name in table.levels if self.kinds.get(name) == "number"}
            if not clashing:
                return self._finite(table, needed)
            table = Columns(table.frame(), table.names)

        def convert(name: str) -> pd.Series:
            try:
                return self.column(name)
            except ValueError:
                if name in needed:
                    raise
                return table.values[name]

        done = table.numeric - {n for n, kind in self.kinds.items() if kind == "date"} | {*skipped}
        names = [name for name in table.names if name not in done]
        converted = dict(zip(names, map_threads(convert, names, self.n_jobs), strict=True))
        return self._finite(Columns(with_columns(table.values, converted), table.names), needed)

    def _finite(self, table: Columns, needed: set[str]) -> Columns:
        names = [name for name in table.names if name in needed and name in table.numeric]
        if _has_infinity(table.select(names)):
            rows, columns = (abs(table.numbers(names)) == np.inf).nonzero()
            cause = f"{names[columns[0]]!r} is infinite; leave the cell blank if it is unknown."
            raise self.sheet.fault(rows[0], cause)
        return table

    def column(self, name: str) -> pd.Series:
        """Return one column as numbers, dates, categories or text, with NaN in its gaps."""
        column = self.sheet.table.column(name)
        kind = self.kinds.get(name)
        if column.dtype.kind == "M" and kind != "number":
            return pd.to_datetime(column, utc=True).dt.tz_localize(None)
        if isinstance(column.dtype, pd.CategoricalDtype) and kind not in ("number", "date"):
            return column
        may_be_number = kind in (None, "number")
        is_text = isinstance(column.dtype, pd.StringDtype)
        plain = plain_numbers(column) if may_be_number and is_text else None
        text = values = column
        if plain is None:
            text = as_text(column)
            values = _without_gaps(text)
            plain = plain_numbers(values) if may_be_number else None
        if plain is not None and (plain.dtype.kind == "i" or not self._may_use_commas(values)):
            return plain
        converted = self._numbers(name, values) if may_be_number else None
        if converted is None and kind in (None, "date"):
            converted = self._dates(name, values)
        return text.mask(text == "") if converted is None else converted

    def _may_use_commas(self, values: pd.Series) -> bool:
        return self.decimal != "." and all_numbers(values, ",")

    def _numbers(self, name: str, values: pd.Series) -> pd.Series | None:
        marks = [self.decimal] if self.decimal else list(PATTERNS)
        fitting = [mark for mark in marks if all_numbers(values, mark)]
        if len(fitting) == 2 and (unclear := values.str.contains("[.,]")).any():
            row = unclear.argmax()
            usual = self.sheet.usual_decimal
            if not (mark := self._decimal_shown or (None if "," in values.iloc[row] else usual)):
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
        if self.kinds.get(name) == "number" or fits.mean() >= MOSTLY:
            raise self._slip(name, values, distinct[~fits].iloc[0], "number")
        return None

    @cached_property
    def _decimal_shown(self) -> str | None:
        """The decimal mark that the file's other columns of numbers agree on."""
        shown = set(self.sheet.shown_decimals)
        table = self.sheet.table
        for name in set(table.names) - table.numeric:
            values = _without_gaps(as_text(table.column(name)[:_SAMPLE]))
            if len(fitting := [mark for mark in PATTERNS if all_numbers(values, mark)]) == 1:
                shown.add(fitting[0])
        return shown.pop() if len(shown) == 1 else None

    def _dates(self, name: str, values: pd.Series) -> pd.Series | None:
        distinct = values.dropna().drop_duplicates()
        shaped = distinct[:_SAMPLE].map(dates.is_date).astype(bool)
        if self.kinds.get(name) != "date" and not shaped.mean() >= MOSTLY:
            return None
        cells = distinct.tolist()
        if not (order := self.date_order or dates.order_shown(cells)):
            cell = next(filter(dates.is_ambiguous, cells))
            raise self.sheet.fault(
                (values == cell).argmax(),
                f"{cell!r} in {name!r} may have its day or its month first; say which with "
                '`dates="day-first"` or `dates="month-first"`.',
            )
        parsed = dates.parse_dates(cells, order)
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
        return self.sheet.fault((values == cell).argmax(), cause)


def _has_infinity(table: Columns) -> bool:
    return bool(np.isinf(table.values.data if table.is_sparse else table.values).any(axis=None))


def _without_gaps(text: pd.Series) -> pd.Series:
    return text.mask(text.str.lower().isin(GAPS))


def own_values(raw: Columns, typed: Columns) -> Columns:
    """Return `typed`, but with the text of codes that a number would spoil, such as 007."""
    if raw.is_sparse:
        return typed
    codes = {}
    for name in typed.numeric - raw.numeric:
        numbers = typed.values[name]
        if numbers.dtype.kind == "i" or numbers.abs().max() >= 2**53:
            text = as_text(raw.values[name])
            if numbers.dtype.kind != "i" or (text.str.startswith("0") & (text != "0")).any():
                codes[name] = text.mask(numbers.isna())
    return Columns(with_columns(typed.values, codes), typed.names)
