"""Turning what a user typed into column names."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from typing import TypeAlias

from skewless.core.arrays.targets import text_key
from skewless.core.errors import InputError
from skewless.core.words import suggestion

#: Names, globs, "first:N" or "last:N": a list of them, or one text with commas between.
Names: TypeAlias = str | Sequence[str] | None

_LIST_ITEM = re.compile(r'\s*"[^"]*"\s*(?=,|$)|[^,]+')


class MissingColumnError(InputError):
    """A name that means no column."""

    def __init__(self, message: str, name: str = "") -> None:
        super().__init__(message)
        self.name = name


def name_key(name: str) -> str:
    """Return what two spellings of one name have in common."""
    return text_key(name)


def typed_names(patterns: Names) -> list[str]:
    """Return everything in `patterns` that could be a column's name."""
    if isinstance(patterns, str):
        return [patterns, *(item.strip().strip('"') for item in _LIST_ITEM.findall(patterns))]
    return [str(pattern) for pattern in _as_list(patterns)]


def _as_list(patterns: Names) -> list[object]:
    if patterns is None or (isinstance(patterns, str) and not patterns):
        return []
    return [patterns] if isinstance(patterns, str | int) else list(patterns)


def resolve(
    patterns: Names, names: list[str], sheet_columns: Mapping[str, list[str]] | None = None
) -> list[str]:
    """Return the columns that `patterns` mean. A name in `sheet_columns` means all of its own."""
    if not (parts := _as_list(patterns)):
        return []
    known = {name_key(sheet): columns for sheet, columns in (sheet_columns or {}).items()}
    spellings: dict[str, list[str]] = {}
    for name in names:
        spellings.setdefault(name_key(name), []).append(name)
    known |= spellings
    exact = set(names)

    def expand(pattern: str) -> list[str]:
        key = name_key(pattern)
        if pattern in exact or key in known:
            return [pattern] if pattern in exact else known[key]
        if match := re.fullmatch(r"(first|last): ?(\d{1,18})", key):
            count = int(match[2])
            if not 0 < count <= len(names):
                raise InputError(f"{pattern!r} is out of range: there are {len(names)} columns.")
            return names[:count] if match[1] == "first" else names[-count:]
        for fold in (str, name_key):
            folded = fold(pattern)
            if matches := [name for name in names if fnmatchcase(fold(name), folded)]:
                return matches
        items = _split_list(pattern, known)
        if items != [pattern]:
            return [name for item in items for name in expand(item)]
        message = f"There is no column {pattern!r}; {suggestion(pattern, names)}"
        raise MissingColumnError(message, pattern)

    return list(dict.fromkeys(name for part in parts for name in expand(str(part))))


def _split_list(text: str, known: Mapping[str, object]) -> list[str]:
    """Split at commas, except those between quotes or inside a known name."""
    pieces = _LIST_ITEM.findall(text)
    most_pieces = 1 + max((name.count(",") for name in known), default=0)
    items = []
    while pieces:
        lengths = range(min(most_pieces, len(pieces)), 1, -1)
        length = next((n for n in lengths if name_key(",".join(pieces[:n])) in known), 1)
        item = ",".join(pieces[:length]).strip()
        is_quoted = len(item) > 1 and item[0] == item[-1] == '"' and name_key(item) not in known
        items.append(item[1:-1] if is_quoted else item)
        pieces = pieces[length:]
    return [item for item in items if item]


def resolve_one(
    pattern: str, names: list[str], sheet_columns: Mapping[str, list[str]] | None = None
) -> str:
    """Return the single column that `pattern` means."""
    columns = resolve(pattern, names, sheet_columns)
    if len(columns) != 1:
        raise InputError(f"{pattern!r} means {len(columns)} columns; {suggestion('', columns)}")
    return columns[0]
