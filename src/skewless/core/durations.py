"""Spans of time as users write them, such as "7d"."""

import re
from typing import TypeAlias

import numpy as np

from skewless.core.errors import InputError

#: A span of dates, or a number in the unit of a numeric time such as a cycle.
Duration: TypeAlias = np.timedelta64 | float

DAY = 86_400
_SPELLINGS = {
    1: "second s sec seconds",
    60: "minute min minutes",
    3600: "hour h hours",
    DAY: "day d days",
    7 * DAY: "week w weeks",
}
_SECONDS = {unit: seconds for seconds, units in _SPELLINGS.items() for unit in units.split()}


def parse_duration(argument: str, given: str | float) -> Duration:
    """Read the value of an argument, such as "12h" or 5."""
    match = re.fullmatch(r"(\d{1,9}\.?\d*) *([a-z]*)", str(given).strip().lower())
    if not match or (match[2] and match[2] not in _SECONDS):
        raise InputError(
            f"`{argument}` must be a duration such as 30min, 12h, 7d or 2w, or a number if the "
            f"time is one, not {given!r}."
        )
    amount = float(match[1])
    return np.timedelta64(round(amount * _SECONDS[match[2]]), "s") if match[2] else amount


def check_unit(argument: str, duration: Duration, time_column: str, is_date: bool) -> None:
    """Refuse a bare number as a span of dates, and a unit such as days for a numeric time."""
    if is_date != isinstance(duration, np.timedelta64):
        held = "dates" if is_date else "numbers"
        wanted = "a duration such as 12h, 7d or 2w" if is_date else "a number in its unit"
        raise InputError(f"{time_column!r} holds {held}, so `{argument}` must be {wanted}.")


def as_number(duration: Duration) -> float:
    """Return a span of dates in seconds, and a number as it is."""
    if isinstance(duration, np.timedelta64):
        return float(duration / np.timedelta64(1, "s"))
    return duration


def in_whole_units(seconds: float) -> tuple[int, str]:
    """Count a span in the largest unit, up to days, that divides it.

    >>> in_whole_units(7200)
    (2, 'hour')
    """
    unit = next(
        unit for unit in ("day", "hour", "minute", "second") if seconds % _SECONDS[unit] == 0
    )
    return int(seconds // _SECONDS[unit]), unit
