"""Tags written one after another, and finding what separates them."""

import re
from collections import Counter
from collections.abc import Sequence

from skewless.io.labels.matrix import INTERVAL

#: These always separate tags, in order of preference.
USUAL = "|;,"

_BRACKETED = r"\([^()]*\)|\[[^\[\]]*\]"
_QUOTED = r"""(?:^|(?<=[\s|;,]))(?:"[^"]*"|'[^']*')(?=\s*(?:[|;,]|$))"""
_PROTECTED = re.compile(f"{INTERVAL}|{_BRACKETED}|{_QUOTED}")


def usual_separators(cells: Sequence[str]) -> str:
    """Return which of `USUAL` separate the tags of a column; "" if none occurs."""
    bare = [_PROTECTED.sub("", cell) for cell in cells]
    text = "".join(bare)
    separator = next((mark for mark in USUAL if mark in text), "")
    # A column may mix "a|b" with "a, b"; a comma is part of a tag if that tag also meets a bar.
    if separator in ("", ",") or any(separator in cell and "," in cell for cell in bare):
        return separator
    return separator + ","


def split_tags(cell: str, separators: Sequence[str]) -> list[str]:
    """Split a cell, except inside brackets or quotes.

    >>> split_tags('Injury (head, neck), "a, b"', ",")
    ['Injury (head, neck)', 'a, b']
    """
    pattern = "|".join(r"\s" if mark == " " else re.escape(mark) for mark in separators)
    masked = _PROTECTED.sub(lambda match: "\0" * len(match[0]), cell)
    tags = []
    start = 0
    for cut in re.finditer(pattern, masked) if pattern else ():
        tags.append(cell[start : cut.start()])
        start = cut.end()
    tags.append(cell[start:])
    return [_unquoted(tag.strip()) for tag in tags if tag.strip()]


def _unquoted(tag: str) -> str:
    is_quoted = len(tag) > 2 and tag[0] == tag[-1] and tag[0] in "'\"" and tag.count(tag[0]) == 2
    return tag[1:-1] if is_quoted else tag


def are_bare_tuples(cells: Sequence[str]) -> bool:
    """Whether the cells are like "(a, b)" and "(a)"."""
    are_enclosed = all(re.fullmatch(r"\([^()]*\)", cell) for cell in cells)
    return are_enclosed and any("," in cell for cell in cells)


def hidden_separator(cells: Sequence[str], n_rows: int) -> str:
    """Return "#" or " " if the distinct cells are plainly mixes of a few parts, or else ""."""
    for separator in "# ":
        joined = [cell for cell in cells if separator in cell]
        # "C#" and "pump #5" are names.
        is_in_names = separator == "#" and any(re.search(r"(^|\s)#|#$", cell) for cell in joined)
        if joined and not is_in_names and _are_mixes(cells, separator, n_rows):
            return separator
    return ""


def may_be_mixes(cells: Sequence[str], separator: str) -> bool:
    """Whether the cells have fewer distinct parts than there are cells, as mixes of tags do."""
    return len({part for cell in cells for part in cell.split(separator)}) < len(set(cells))


def _are_mixes(cells: Sequence[str], separator: str, n_rows: int) -> bool:
    combinations = {tuple(split_tags(cell.casefold(), separator)) for cell in cells}
    mixes = [parts for parts in combinations if len(parts) > 1]
    uses = Counter(part for parts in combinations for part in set(parts))
    mixed = {part for parts in mixes for part in parts}
    if not mixes:
        return False
    if all(re.fullmatch(r"-?\d+(\.0*)?", part) for part in uses):
        return True
    if separator == "#":
        is_prefix = max(uses.values()) == len(combinations) == len(mixes)  # "room#1", "room#2"
        return not is_prefix and 2 * sum(uses[part] > 1 for part in mixed) >= len(mixed)

    # The "very" of "very good" and the "New" of "New York" never stand alone.
    alone = sum((part,) in combinations for part in mixed)
    if len(mixes) > 1 and alone >= 0.8 * len(mixed) and len(combinations) > len(uses):
        return True
    # Tags that seldom stand alone still make many more mixes than there are tags.
    if len({len(parts) for parts in combinations}) >= 3:
        has_long_tail = len(combinations) > max(len(uses), 30, n_rows / 2)
        if has_long_tail or len(combinations) >= 1.5 * len(uses):
            return True
    # Unlike the "dark" of "dark red", a tag comes first in one mix and later in another.
    moves = {parts[0] for parts in mixes} & {part for parts in mixes for part in parts[1:]}
    has_fixed_part = max(uses.values()) == len(combinations)
    return bool(moves) and not has_fixed_part and len(combinations) >= 1.3 * len(uses)
