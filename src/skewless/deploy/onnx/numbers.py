"""The features of numbers and of dates."""

import numpy as np

from skewless.columns.date import DateEncoder
from skewless.columns.number import FARTHEST, NumberEncoder
from skewless.deploy.onnx.graph import Tensor, concatenate, stack, where
from skewless.deploy.onnx.inputs import Inputs

DAY_SECONDS = 86_400
#: The seconds from 1970 to the year 10000. A time in milliseconds is past this from 1978 on.
LAST_SECOND = 253_402_300_800
#: The Gregorian calendar repeats after 400 years, which have this many days.
_CYCLE_DAYS = 146_097


def number_features(encoder: NumberEncoder, inputs: Inputs) -> Tensor:
    values = stack([inputs[name] for name in encoder.columns], axis=1)
    return _scaled(encoder, values, _is_known(values))


def _is_known(values: Tensor) -> Tensor:
    """An infinite value is missing too."""
    return abs(values) < np.inf


def _scaled(encoder: NumberEncoder, values: Tensor, is_known: Tensor) -> Tensor:
    scaled = (where(is_known, values, encoder.fill) - encoder.low) / encoder.span
    return scaled.clip(-FARTHEST, FARTHEST)


def date_features(encoder: DateEncoder, inputs: Inputs) -> Tensor:
    (name,) = encoder.columns
    given = inputs[name].unsqueeze()
    is_known = _is_known(given)
    seconds = where(is_known, given, 0).op("Floor")
    seconds = seconds.unless(abs(seconds) >= LAST_SECOND, f"{name!r} is not in seconds since 1970")
    elapsed = seconds / DAY_SECONDS
    hour = ((seconds - elapsed.op("Floor") * DAY_SECONDS) / 3600).op("Floor")
    days = elapsed.op("Floor").astype(int)
    month, day = _month_and_day(days)
    weekday = (days + 3).op("Mod", 7)  # 1970 began on a Thursday
    marks = concatenate([month.equals(np.arange(12)), weekday.equals(np.arange(7))], axis=1)
    values = concatenate(
        [elapsed, day.astype(float), hour, (marks & is_known).astype(float)], axis=1
    )
    positions = np.arange(len(encoder.fill))
    is_mark = positions >= 3  # a missing date has no month and no weekday, so those are not filled
    return _scaled(encoder, values, is_known | is_mark) * ~np.isin(positions, encoder.muted)


def _month_and_day(days: Tensor) -> tuple[Tensor, Tensor]:
    """Return the month, from 0, and the day of the month, from 1.

    Years are counted from March, so that a leap day is the last of its year.
    """
    since_march = -np.datetime64("1600-03-01").astype(int)
    in_cycle = (days + since_march).op("Mod", _CYCLE_DAYS)
    # A quarter of a cycle is a century, and a quarter of 1,461 days is a year.
    in_century = (in_cycle * 4 + 3).op("Mod", _CYCLE_DAYS) / 4
    in_year = (in_century * 4 + 3).op("Mod", 1461) / 4
    year = np.arange("2003-03-01", "2004-03-01", dtype="datetime64[D]")
    months = year.astype("datetime64[M]")
    day_numbers = (year - months).astype(int) + 1
    return days.like(months.astype(int) % 12)[in_year], days.like(day_numbers)[in_year]
