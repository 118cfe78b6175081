"""One date as people and programs write it: 2024-03-01, 1/3/24, 01MAR2024:05:19:21 and so on.

dateutil is not used, because it turns the sign of GMT+0200 around, takes the century of a short
year from today's date, and ignores a zone that it does not know.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import lru_cache
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?"
#: After a space, two digits and a colon are an hour: "May 24 05:00:00" has no year.
_YEAR = r"(?P<year>\d{4}|(?<! )\d\d|\d\d(?!:))"
_WEEKDAY = r"(?:[a-z]{3,9},? )?"
_TIME = r"(?:(?:[T ,:_-]+| at )(?P<time>\d\d?[:.]\d\d.*))?"
_LAYOUTS = [
    re.compile(layout, re.IGNORECASE)
    for layout in (
        rf"(?P<year>\d{{4}})[/.-](?P<month>\d\d?|{'|'.join(_MONTHS)})[/.-](?P<day>\d\d?){_TIME}",
        rf"(?P<first>\d\d?)(?P<mark>[/.-])(?P<second>\d\d?)(?P=mark){_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH} +{_DAY} (?P<time>\d\d?:\d\d.*) (?P<year>\d{{4}})",
        rf"{_WEEKDAY}{_DAY}[ /-]?{_MONTH},?[ /-]?{_YEAR}{_TIME}",
        rf"{_WEEKDAY}{_MONTH}[ /-]+{_DAY},?[ /-]+{_YEAR}{_TIME}",
    )
]
_COMPACT = re.compile(r"(?:19|20)\d{6}(?:T?\d{6}Z?)?")
_VERSION = re.compile(r"\d\.\d\d?\.\d\d|\d\d\.\d\.\d\d")
_CLOCK = re.compile(
    r"(?P<hour>\d\d?)[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-6]\d)(?:[.,:](?P<fraction>\d+))?)?"
    r" *(?:(?P<half>[ap])\.?m\b\.?)? *(?P<zone>[^(\[]*?) *(?:[(\[].*[)\]])?",
    re.IGNORECASE,
)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([-+])([01]?\d)(?::?([0-5]\d))?(?: [A-Z]{3,5})?")
#: Hours east of UTC. Letters that name several zones, such as CST, IST and BST, are left out.
_ZONE_HOURS = {"Z": 0, "UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2}
_ZONE_HOURS |= {"EET": 2, "EEST": 3, "SAST": 2, "MSK": 3, "HKT": 8, "SGT": 8, "JST": 9, "KST": 9}
_ZONE_HOURS |= {"AWST": 8, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13, "BRT": -3, "HST": -10}
_ZONE_HOURS |= {"EST": -5, "EDT": -4, "CDT": -5, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE_HOURS |= {"AKST": -9, "AKDT": -8}
#: A year of two digits is in the 1900s from this one on, as in POSIX.
_PIVOT_YEAR = 69
_LONGEST = 100


class Timestamp(NamedTuple):
    """A moment without a zone. If the cell `has_zone`, it has been converted to UTC."""

    moment: datetime
    has_zone: bool


class UnknownZoneError(ValueError):
    """The letters after a time name no zone, or several."""


@lru_cache(maxsize=16)  # a cell is looked at several times in a row
def _fields(cell: str) -> dict[str, str] | None:
    if len(cell) > _LONGEST:
        return None
    if cell.startswith("[") and cell.endswith("]"):  # as in a web server's log
        cell = cell[1:-1]
    for layout in _LAYOUTS:
        if match := layout.fullmatch(cell):
            return match.groupdict("")
    return None


def looks_like_date(cell: str) -> bool:
    """Whether a cell is shaped like a date, and not like the version 1.2.10."""
    return _fields(cell) is not None and not _VERSION.fullmatch(cell)


def fits_pattern(cell: str, pattern: str) -> bool:
    """Whether a cell is a date in a `strptime` pattern."""
    with suppress(ValueError, re.error):
        return bool(datetime.strptime(cell, pattern))
    return False


def order_shown(cells: Iterable[str], undecided: str) -> str:
    """Return the order of day and month that a cell such as 25/03/2024 proves.

    Without one, return `undecided` if the order matters to some cell, and otherwise "". With
    dots, as in 01.03.2024, the day comes first.
    """
    shown = ""
    for fields in filter(None, map(_fields, cells)):
        if "first" in fields and int(fields["first"]) != int(fields["second"]):
            if max(int(fields["first"]), int(fields["second"])) > 12:
                return "day-first" if int(fields["first"]) > 12 else "month-first"
            shown = "day-first" if fields["mark"] == "." else undecided
    return shown


def read_timestamp(cell: str, order: str, pattern: str | None = None) -> Timestamp | None:
    """Return the moment that a cell names, or None. A `strptime` pattern is tried first.

    >>> print(read_timestamp("1-Mar-70 10:00 GMT+0200", "").moment)
    1970-03-01 08:00:00
    """
    try:
        if pattern and fits_pattern(cell, pattern):
            return _in_utc(datetime.strptime(cell, pattern))
        if _COMPACT.fullmatch(cell):
            return _in_utc(datetime.fromisoformat(f"{cell[:8]}T{cell[8:].lstrip('T') or '00'}"))
        fields = _fields(cell)
        return _with_time(_day(fields, order), fields["time"]) if fields else None
    except UnknownZoneError:
        raise
    except (ValueError, OverflowError):
        return None


def _in_utc(moment: datetime) -> Timestamp:
    offset = moment.utcoffset()
    return Timestamp(moment.replace(tzinfo=None) - (offset or timedelta()), offset is not None)


def _day(fields: dict[str, str], order: str) -> datetime:
    if "first" not in fields:
        day, month = fields["day"], fields["month"].lower()
    elif order == "month-first":
        day, month = fields["second"], fields["first"]
    else:
        day, month = fields["first"], fields["second"]
    year = int(fields["year"])
    if len(fields["year"]) == 2:
        year += 2000 if year < _PIVOT_YEAR else 1900
    return datetime(year, int(month) if month.isdecimal() else _MONTHS.index(month) + 1, int(day))


def _with_time(day: datetime, time: str) -> Timestamp | None:
    if not time:
        return Timestamp(day, False)
    clock = _CLOCK.fullmatch(time)
    if not clock or int(clock["hour"]) > 24:
        return None
    hour = int(clock["hour"])
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"].lower() == "p")
    seconds = float(f"{clock['second'] or 0}.{(clock['fraction'] or '0')[:6]}")
    moment = day + timedelta(hours=hour, minutes=int(clock["minute"]), seconds=seconds)
    if not clock["zone"]:
        return Timestamp(moment, False)
    return Timestamp(moment - _offset(clock["zone"], moment), True)


def _offset(zone: str, moment: datetime) -> timedelta:
    """Return how far a zone is ahead of UTC."""
    if zone.upper() in _ZONE_HOURS:
        return timedelta(hours=_ZONE_HOURS[zone.upper()])
    if parts := _OFFSET.fullmatch(zone.upper()):
        offset = timedelta(hours=int(parts[2]), minutes=int(parts[3] or 0))
        return -offset if parts[1] == "-" else offset
    if re.fullmatch(r"[A-Za-z]+(/[\w-]+)+", zone):
        with suppress(ZoneInfoNotFoundError, OSError):
            return ZoneInfo(zone).utcoffset(moment) or timedelta()
    raise UnknownZoneError(zone) if zone[0].isalpha() else ValueError(zone)
