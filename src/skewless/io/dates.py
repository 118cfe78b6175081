"""Dates as people write them: 2024-03-01, 1/3/24, 01.03.2024 and 1 March 2024, with any time."""

import re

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


def is_date(cell: str) -> bool:
    """Whether a cell is shaped like a date."""
    return bool(_DATE.fullmatch(cell)) and not _VERSION.fullmatch(cell)


def order_shown(cells: list[str]) -> str | None:
    """Return "day-first" or "month-first" if the cells settle it or do not need it, else None."""
    short = [match for cell in cells if (match := _SHORT.fullmatch(cell))]
    if any(int(match[1]) > 12 for match in short):
        return "day-first"
    if any(int(match[3]) > 12 for match in short):
        return "month-first"
    return None if any(is_ambiguous(match[0]) for match in short) else "day-first"


def is_ambiguous(cell: str) -> bool:
    """Whether a cell's day and month could be swapped. With dots, the day comes first."""
    match = _SHORT.fullmatch(cell)
    return match is not None and match[2] != "." and int(match[1]) != int(match[3])


def parse_dates(cells: list[str], order: str) -> pd.Series:
    """Convert cells, giving NaT for any that is no date. Time zones are converted to UTC."""

    def year_first(cell: str) -> str | None:
        if not (match := _SHORT.fullmatch(cell)):
            return cell if is_date(cell) else None
        first, _, second, year, time = match.groups()
        day, month = (first, second) if order == "day-first" else (second, first)
        century = "" if len(year) == 4 else "20" if int(year) < 69 else "19"
        return f"{century}{year}-{month:0>2}-{day:0>2}{time}" if int(month) <= 12 else None

    dates = pd.to_datetime(list(map(year_first, cells)), format="mixed", errors="coerce", utc=True)
    return pd.Series(dates.tz_localize(None), index=cells)
