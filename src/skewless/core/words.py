"""Pieces of messages."""

from collections.abc import Iterable
from difflib import get_close_matches


def listed(names: Iterable[object], most: int = 6) -> str:
    """Quote the first few names, and count the rest."""
    quoted = [repr(str(name)) for name in names]
    rest = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def count_text(count: float) -> str:
    """Write a count, or a sum of weights: in whole numbers from 100, and else to three digits."""
    return f"{count:,.0f}" if count >= 100 else f"{count:.3g}"


def counted(count: float, noun: str) -> str:
    """Return "1 row" or "1,200 rows"."""
    return f"{count_text(count)} {noun}{'' if count == 1 else 's'}"


def suggestion(name: str, names: Iterable[str]) -> str:
    """End a sentence about a wrong name: with the nearest right one, or else the choices."""
    by_lower = {other.lower(): other for other in names}
    if close := get_close_matches(name.lower(), by_lower, n=1):
        return f"did you mean {by_lower[close[0]]!r}?"
    return f"choose from {listed(by_lower.values(), most=12)}."


def duration(seconds: float) -> str:
    """Return a rough length of time, such as "40 seconds" or "3 hours"."""
    for unit, length in (("hour", 3600), ("minute", 60)):
        if seconds >= 2 * length:
            return counted(round(seconds / length), unit)
    return counted(max(1, round(seconds)), "second")
