"""Dates as people write them (2024-03-01, 1/3/24, 1 March 2024), serial dates and durations."""

import re

import numpy as np
import pandas as pd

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

    dates = pd.to_datetime(list(map(year_first, cells)), format="mixed", errors="coerce", utc=True)
    return pd.Series(dates.tz_localize(None), index=cells)
