"""One number as people write it: 1234.5, 1.234,5, 1 234,5, 12%, $3, (4), 12.5 ms or 2:30:00."""

import re
from functools import lru_cache
from typing import NamedTuple

#: The unit of a duration or a time of day, whose value is in seconds.
CLOCK = "h:mm:ss"

_SYMBOLS = {"$": "usd", "us$": "usd", "€": "eur", "£": "gbp", "¥": "jpy", "₹": "inr", "rs": "inr"}
_SYMBOLS |= {"r$": "brl", "c$": "cad", "ca$": "cad", "a$": "aud", "au$": "aud", "hk$": "hkd"}
_SYMBOLS |= {"nz$": "nzd", "s$": "sgd", "mx$": "mxn", "₩": "krw", "₽": "rub", "₺": "try"}
_SYMBOLS |= {"zł": "pln", "kč": "czk", "₪": "ils", "₦": "ngn", "฿": "thb", "₫": "vnd", "円": "jpy"}
_CODES = """aed ars chf clp cny cop dkk egp huf idr kes kr myr nok pen php pkr ron rm rp sar sek twd
    uah zar"""
CURRENCIES = {*_SYMBOLS.values(), *_CODES.split()}
_MEASURES = """ns us µs μs ms s sec second min minute h hr hour d day week month year yr nm mm cm m
    km in ft mi mile mg g kg t lb lbs oz ml l kb mb gb tb kib mib gib byte hz khz mhz ghz rpm mph
    kph km/h m/s v mv kv a ma w kw mw kwh pa kpa hpa mpa bar psi mmhg bpm ppm db ° °c °f k m2 m²
    sqft px mbps kbps mg/dl mmol/l kcal bn"""
KNOWN_UNITS = {*CURRENCIES, *_MEASURES.split(), CLOCK}

#: From full-width and typographic marks to those of ASCII.
_PLAIN_MARKS = str.maketrans(
    "−\uff0b\uff0d\uff0e\uff0c\uff05\uffe5\uff04\xa0\u202f\u3000’", "-+-.,%¥$   '"
)
_LONGEST = 100
_PARTS = re.compile(
    r"((?i:rs\. ?)|[^\d.,]*+)([\d.,' ]*\d[.,]?(?:[eE][-+]?\d+)?)(\D*| ?[a-z]{1,2}[23])"
)
_UNIT = re.compile(r"[^\s\d_.,:;#*+<>=~/|@&?!\"'()\[\]{}\\-](?:[^\W_]|[$/°]){0,11}")
_DURATION = re.compile(r"(?:(-?\d{1,6}) days?,? \+?)?(\d{1,4}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


def _digits(mark: str, thousands: str) -> re.Pattern[str]:
    whole = rf"\d+|(?!0)\d{{1,3}}(?:[{thousands}' ]\d{{3}})+"
    return re.compile(rf"(?:(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?")


_WITH_POINT = _digits(".", ",")
_WITH_COMMA = _digits(",", ".")
_POINT_TO_PLAIN = str.maketrans("", "", ",' ")
_COMMA_TO_PLAIN = str.maketrans(",", ".", ".' ")


class Amount(NamedTuple):
    """A cell's value if its decimal mark is a point, and if it is a comma; None where it is not.

    `unit` is in lower case, and "" for none. `is_measured` says that the cell has a fraction or a
    space before its unit, which a code such as 12A has not.
    """

    point: float | None
    comma: float | None
    unit: str = ""
    is_measured: bool = True


def read_amount(cell: str) -> Amount | None:
    """Return a cell's readings as a number, or None if it has none.

    >>> read_amount("1.250 EUR")
    Amount(point=1.25, comma=1250.0, unit='eur', is_measured=True)
    >>> read_amount("($1,250.50)")[:3]
    (-1250.5, None, 'usd')
    """
    if len(cell) > _LONGEST:
        return None
    if ":" in cell:
        return _read_duration(cell)
    if not cell.isascii():
        cell = cell.translate(_PLAIN_MARKS)
    if cell.lstrip("+-").lower() in ("inf", "infinity", "∞"):
        return Amount(float("inf"), float("inf"))
    parts = _PARTS.fullmatch(cell)
    affixes = parts and _read_affixes(parts[1], parts[3])
    if not parts or not affixes:
        return None
    divisor, unit = affixes
    digits = parts[2]
    point = comma = None
    if _WITH_POINT.fullmatch(digits):
        point = float(digits.translate(_POINT_TO_PLAIN)) / divisor
    if _WITH_COMMA.fullmatch(digits):
        comma = float(digits.translate(_COMMA_TO_PLAIN)) / divisor
    if point is None and comma is None:
        return None
    return Amount(point, comma, unit, not (digits.isdecimal() and cell.isalnum()))


@lru_cache(maxsize=1024)
def _read_affixes(before: str, after: str) -> tuple[int, str] | None:
    """Return what the text around the digits divides them by, and the unit that it names."""
    signs = re.sub(r"[^-+()]", "", f"{before}{after}")
    if signs not in ("", "-", "+", "()") or "+" in after or "(" in after or ")" in before:
        return None
    prefix, suffix = (unit_key(re.sub(r"[-+()%]", "", side)) for side in (before, after))
    if (prefix and (suffix or prefix not in CURRENCIES)) or (
        suffix and not _UNIT.fullmatch(suffix)
    ):
        return None
    divisor = 100 if "%" in before + after else 1
    return -divisor if signs in ("-", "()") else divisor, prefix or suffix


def unit_key(unit: str) -> str:
    """Return what the spellings of a unit share, so that "€" is "eur" and "Days" is "day"."""
    unit = unit.strip().removesuffix(".").lower()
    is_plural = len(unit) > 2 and unit not in KNOWN_UNITS and unit.removesuffix("s") in KNOWN_UNITS
    return _SYMBOLS.get(unit, unit[:-1] if is_plural else unit)


def _read_duration(cell: str) -> Amount | None:
    if not (parts := _DURATION.fullmatch(cell)):
        return None
    days, hours, minutes, seconds = map(float, parts.groups("0"))
    total = 86_400 * days + 3600 * hours + 60 * minutes + seconds
    return Amount(total, total, CLOCK)
