"""Dates as people write them (2024-03-01, 1/3/24, 1 March 2024), serial dates and durations."""

import re
from contextlib import suppress
from datetime import datetime

import numpy as np
import pandas as pd

from skewless.table.cells import TEXT

_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d{1,2}(?:st|nd|rd|th|\.)?"
_SHORT = re.compile(rf"(\d\d?)([/.-])(\d\d?)\2(\d{{4}}|\d\d)({_TIME})")
_VERSION = re.compile(r"\d\.\d\d?\.\d\d|\d\d\.\d\.\d\d")
_DATE = re.compile(
    rf"(?:\d{{4}}[/.-]\d\d?[/.-]\d\d?|\d\d?[/.-]\d\d?[/.-](?:\d{{4}}|\d\d)|(?:[a-z]{{3,9}},? )?"
    rf"(?:{_DAY}[ -]{_MONTH}|{_MONTH} {_DAY}),?[ -](?:\d{{4}}|\d\d)){_TIME}",
    re.IGNORECASE,
)


#: The serial numbers that are taken for dates: from 1927 to 2099.
SERIALS = (10_000, 73_050)
_DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|datetime|timestamp|day|dob|datum|fecha)($|[\W_]))|[a-z]Date$"
)
_DURATION = r"(?:(-?\d{1,6}) days?,? \+?)?(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?"


def are_serial_dates(name: str, numbers: pd.Series) -> bool:
    """Whether a column that is named like a date holds a spreadsheet's serial numbers."""
    known = numbers.dropna()
    return is_named_like_date(name) and len(known) > 0 and bool(known.between(*SERIALS).all())


def is_named_like_date(name: str) -> bool:
    """Whether a name is like "date", "order_date" or "OrderDate"."""
    return bool(_DATE_NAME.search(name))


def serial_dates(numbers: pd.Series, counts_from_1904: bool) -> pd.Series:
    """Convert a spreadsheet's days since 1900 or 1904, giving NaT for other numbers."""
    days = pd.Series(numbers.to_numpy(float, na_value=np.nan), numbers.index)
    seconds = (days.where(days.between(*SERIALS)) * 86_400).round()
    start = pd.Timestamp("1904-01-01" if counts_from_1904 else "1899-12-30")
    return (start + pd.to_timedelta(seconds, unit="s")).astype("datetime64[us]")


def durations_in_seconds(text: pd.Series) -> pd.Series | None:
    """Convert a column of durations or times of day, such as "1 day, 2:30:00" and "14:05"."""
    known = text.dropna()
    if known.empty or not all(part.str.fullmatch(_DURATION).all() for part in (known[:20], known)):
        return None
    parts = known.str.extract(_DURATION).replace("", np.nan).astype(float).fillna(0)
    return (parts @ np.array([86_400, 3_600, 60, 1])).reindex(text.index)


def is_date(cell: str) -> bool:
    """Whether a cell is shaped like a date."""
    return bool(_DATE.fullmatch(cell)) and not _VERSION.fullmatch(cell)


def order_shown(cells: list[str]) -> str | None:
    """Return "day-first" or "month-first" if the cells settle it or do not need it, else None."""
    proven = set(map(order_proven, cells))
    if "day-first" in proven:
        return "day-first"
    if "month-first" in proven:
        return "month-first"
    return None if any(map(is_ambiguous, cells)) else "day-first"


def order_proven(cell: str) -> str | None:
    """Return the only order of day and month that a cell can have, if it has just one."""
    if not (match := _SHORT.fullmatch(cell)):
        return None
    return "day-first" if int(match[1]) > 12 else "month-first" if int(match[3]) > 12 else None


def is_ambiguous(cell: str) -> bool:
    """Whether a cell's day and month could be swapped. With dots, the day comes first."""
    match = _SHORT.fullmatch(cell)
    return match is not None and match[2] != "." and int(match[1]) != int(match[3])


def parse_dates(cells: list[str], order: str) -> pd.Series:
    """Convert cells, giving NaT for any that is no date. Time zones are converted to UTC."""

    def year_first(cell: str) -> str | None:
        if not (match := _SHORT.fullmatch(cell)):
            return cell if is_date(cell) or re.fullmatch(r"(19|20)\d{6}", cell) else None
        first, _, second, year, time = match.groups()
        day, month = (first, second) if order == "day-first" else (second, first)
        century = "" if len(year) == 4 else "20" if int(year) < 69 else "19"
        return f"{century}{year}-{month:0>2}-{day:0>2}{time}" if int(month) <= 12 else None

    return to_dates(pd.Series(list(map(year_first, cells)), cells, dtype=object), "mixed")


def to_dates(text: pd.Series, pattern: str) -> pd.Series:
    """Convert text in a format of `pd.to_datetime` to UTC, giving NaT for what is no date."""
    dates = pd.to_datetime(text, format=pattern, errors="coerce", utc=True).dt.tz_localize(None)
    refused = (dates.isna() & text.notna()).to_numpy()
    if dates.dt.unit != "ns" or (dates.dt.nanosecond > 0).any():
        return dates
    values = dates.to_numpy("datetime64[us]", copy=True)
    values[refused] = [_far_date(cell, pattern) for cell in text[refused]]
    return pd.Series(values, text.index, name=text.name)


def _far_date(cell: str, pattern: str) -> np.datetime64:
    """Read a date such as 9999-12-31, which pandas 2 refuses since it counts nanoseconds."""
    with suppress(ValueError):
        is_free = pattern in ("mixed", "ISO8601")
        date = pd.Timestamp(cell if is_free else datetime.strptime(cell, pattern))
        if date.year <= pd.Timestamp.min.year or date.year >= pd.Timestamp.max.year:
            return date.asm8.astype("datetime64[us]")
    return np.datetime64("NaT", "us")


def written_dates(dates: pd.Series, pattern: str | None = None) -> pd.Series:
    """Spell dates year first. The year 1 gets four digits, which pandas 2 does not give it."""
    text = dates.astype(str) if pattern is None else dates.dt.strftime(pattern)
    text = text.astype(object).where(dates.notna(), None).astype(TEXT)
    if (dates.dt.year < 1000).any():
        return ("000" + text).str.replace(r"^0*(\d{4}-)", r"\1", regex=True)
    return text
