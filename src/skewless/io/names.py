"""Turning what a user typed into column names."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TypeAlias

from skewless.core.errors import InputError
from skewless.core.words import suggestion

#: Names, globs, "first:N" or "last:N": a list of them, or one text with commas between.
Names: TypeAlias = str | Sequence[str] | None


def name_key(name: str) -> str:
    """Return what two spellings of one name have in common."""
    return " ".join(name.split()).casefold()


def typed_names(patterns: Names) -> list[str]:
    """Return everything in `patterns` that could be a column's name."""
    if isinstance(patterns, str):
        return [patterns, *(part.strip() for part in patterns.split(","))]
    return [str(pattern) for pattern in patterns or ()]


def resolve(
    patterns: Names, names: list[str], beside: Mapping[str, list[str]] | None = None
) -> list[str]:
    """Return the columns that `patterns` mean. A name in `beside` means that sheet's columns."""
    known = {name_key(sheet): columns for sheet, columns in (beside or {}).items()}
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(name_key(name), []).append(name)
    known |= spellings
    exact = set(names)

    def expand(pattern: str) -> list[str]:
        key = name_key(pattern)
        if pattern in exact or key in known:
            return [pattern] if pattern in exact else known[key]
        if match := re.fullmatch(r"(first|last): ?(\d+)", key):
            if not 0 < (count := int(match[2])) <= len(names):
                raise InputError(f"{pattern!r} is out of range: there are {len(names)} columns.")
            return names[:count] if match[1] == "first" else names[-count:]
        for fold in (str, name_key):
            if found := [name for name in names if fnmatchcase(fold(name), fold(pattern))]:
                return found
        if "," in pattern:
            return [
                name for part in pattern.split(",") if part.strip() for name in expand(part.strip())
            ]
        raise InputError(f"There is no column {pattern!r}; {suggestion(pattern, names)}")

    parts = [patterns] if isinstance(patterns, str) else patterns or ()
    return list(dict.fromkeys(name for part in parts for name in expand(str(part))))


def resolve_one(
    pattern: str, names: list[str], beside: Mapping[str, list[str]] | None = None
) -> str:
    """Return the single column that `pattern` means."""
    if len(found := resolve(pattern, names, beside)) != 1:
        raise InputError(f"{pattern!r} means {len(found)} columns; {suggestion('', found)}")
    return found[0]
