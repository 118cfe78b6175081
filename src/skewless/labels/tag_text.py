"""How a cell writes its tags: separators, brackets, and the lists and objects of programs."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from skewless.labels.answers import Answer, answer_in
from skewless.table.cells import BOOLEANS, NULLS
from skewless.table.literals import NUMBER, is_literal, parse_literal

#: A range such as "[0-10)" or "(0.5, 2]", whose brackets differ on purpose.
INTERVAL = r"\[-?[\d.]+ ?[-,] ?(?:[\d.]+|inf)\)|\(-?(?:[\d.]+|inf) ?[-,] ?[\d.]+\]"
#: A terminal's control codes have a "[" too.
_NO_BRACKETS = re.compile(rf"{INTERVAL}|\x1b[\[\]]")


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


_CLOSINGS = {"[": "]", "(": ")", "{": "}", "c(": ")"}
_FLAT_LIST = re.compile(r"""(?P<opening>[\[({]|c\()\s*(?P<quote>['"]?)(?![\[({])""")
_STRING = re.compile(r"""'[^']*'|"[^"]*\"""")


@dataclass(frozen=True)
class Punctuation:
    """How one cell lists its tags. The default is ``a|b``."""

    opening: str = ""
    quote: str = ""
    between: str = "|"
    closing: str = ""

    def join(self, tags: Sequence[str]) -> str:
        """Write tags as one cell.

        >>> Punctuation("[", "'", ", ", "]").join(["leak", "rust"])
        "['leak', 'rust']"
        """
        quoted = [f"{self.quote}{tag}{self.quote}" for tag in tags]
        return f"{self.opening}{self.between.join(quoted)}{self.closing}"


JSON_LIST = Punctuation("[", '"', ", ", "]")


def punctuation_of(cells: Sequence[str], separator: str | None) -> Punctuation:
    """Return the commonest punctuation of a column's distinct cells.

    Objects and nested lists hold more than the names of tags, so they count as JSON lists.
    """
    literals = [cell for cell in cells if is_literal(cell)]
    plain = [cell for cell in cells if cell and not is_literal(cell)]
    if any(cell.startswith('{"choices"') for cell in literals):
        return JSON_LIST
    if len(literals) > len(plain):
        return _of_lists(literals)
    if are_bare_tuples(plain):
        return _of_lists(plain)
    mark = separator or usual_separators(plain)[:1] or USUAL[0]
    joined = [cell for cell in plain if len(split_tags(cell, [mark])) > 1]
    joints = [joint for cell in joined for joint in re.findall(f" ?{re.escape(mark)} ?", cell)]
    return Punctuation(between=_commonest(joints, mark))


def _of_lists(cells: Sequence[str]) -> Punctuation:
    longest = max(cells, key=len)
    start = _FLAT_LIST.match(longest)
    bare = [_STRING.sub("x", cell) for cell in cells]
    if start is None or re.search("[:=]", _STRING.sub("x", longest)):
        return JSON_LIST
    joints = [joint for cell in bare for joint in re.findall(r", ?(?=[^ )])", cell)]
    is_spaced = not joints and any(re.search(r"x\s+x|\d\.?\s+\d", cell) for cell in bare)
    between = _commonest(joints, " " if is_spaced else ", ")
    return Punctuation(start["opening"], start["quote"], between, _CLOSINGS[start["opening"]])


def _commonest(joints: Sequence[str], default: str) -> str:
    return Counter(joints).most_common(1)[0][0] if joints else default


#: Each tag that a cell names, with its weight. A weight of 0 means that the row lacks the tag.
Weights: TypeAlias = dict[str, float]

#: Keys under which an object holds its tags. Label Studio also has "rectanglelabels" and others.
_HOLDERS = ("choices", "taxonomy", "result", "accept", "labels", "tags", "cats", "value")
_NAMES = ["name", "label", "tag", "tag_name", "label_name", "display_name", "class", "category"]
_NAMES += ["title", "text", "value", "description"]
_FLAGS = ("value", "present", "selected", "checked", "score", "weight", "confidence")


def tags_in(value: Any) -> Weights:
    """Return the tags of a parsed cell, or raise ValueError if its shape names none.

    >>> tags_in([{"id": "1", "name": "leak"}]), tags_in({"leak": "True", "rust": "0"})
    ({'leak': 1.0}, {'leak': 1.0, 'rust': 0.0})
    """
    if isinstance(value, str):
        return {value.strip(): 1.0} if value.strip() else {}
    if isinstance(value, dict):
        return _object_tags(value, in_list=False)
    weights: Weights = {}
    for item in value:
        for tag, weight in _item_tags(item).items():
            weights[tag] = max(weight, weights.get(tag, weight))
    return weights


def _item_tags(item: Any) -> Weights:
    if isinstance(item, dict):
        return _object_tags(item, in_list=True)
    if isinstance(item, list) and all(isinstance(part, str) for part in item):
        weights = [_weight(part) for part in item]
        if len(item) == 2 and weights[0] is None and weights[1] is not None:
            return {item[0]: weights[1]}  # a pair of a Parquet map, or of a Counter
        if len(item) == 3 and item[0].isdecimal() and item[1].isdecimal():
            return tags_in(item[2])  # doccano's [start, end, label]
    return tags_in(item)


def _object_tags(fields: dict[str, Any], *, in_list: bool) -> Weights:
    by_key = {key.lower(): value for key, value in fields.items()}
    if isinstance(by_key.get("taxonomy"), list):
        paths = by_key["taxonomy"]
        return {" > ".join(tags_in(path)): 1.0 for path in paths}
    holders = [key for key in by_key if key in _HOLDERS or key.endswith("labels")]
    for key in holders:
        if isinstance(by_key[key], list | dict):
            return tags_in(by_key[key])

    weights = {key: _weight(value) for key, value in fields.items()}
    is_flags = None not in weights.values()
    name_key = next((key for key in _NAMES if isinstance(by_key.get(key), str)), None)
    if name_key and (in_list or not is_flags):
        flags = [_weight(by_key[key]) for key in _FLAGS if by_key.get(key) and key != name_key]
        weight = next((flag for flag in flags if flag is not None), 1.0)
        return dict.fromkeys(tags_in(by_key[name_key]), weight)
    if is_flags:
        return {key: weight or 0.0 for key, weight in weights.items()}
    are_names = all(isinstance(v, str) and weights[key] is None for key, v in fields.items())
    if len(fields) == 1 or (are_names and not in_list):
        return tags_in(list(fields.values()))  # {"genres": [...]}, or {"/m/07": "Drama", ...}
    raise ValueError("no field names a tag")


def _weight(value: Any) -> float | None:
    """Return a flag or a weight as a number, or None if the value is neither."""
    if not isinstance(value, str):
        return None
    if re.fullmatch(NUMBER, value):
        return float(value)
    return {Answer.YES: 1.0, Answer.NO: 0.0, Answer.BLANK: 0.0}.get(answer_in(value))


def has_stray_mark(name: str) -> bool:
    """Whether a name has a bracket or a quote without its partner, as a piece of a list has."""
    name = _NO_BRACKETS.sub("", name)
    if any(name.count(opening) != name.count(closing) for opening, closing in ("()", "[]", "{}")):
        return True
    if re.search(r"""[\[{]\\?['"]""", name):
        return True  # a list or an object that was not parsed
    # A quote is part of a name in 5" pipe, '90s, kids' and rock 'n' roll.
    if name.count('"') == 1 and re.search(r'^"\w|[^\W\d]"$', name):
        return True
    return name.count("'") == 1 and bool(re.search(r"^'[^\W\d]|[^\W\dsn]'$", name))


def are_bit_strings(cells: Sequence[str]) -> bool:
    """Whether all cells are like "0110"."""
    lengths = set(map(len, cells))
    are_bits = all(re.fullmatch("[01]{2,}", cell) for cell in cells)
    return are_bits and len(lengths) == 1 and any(cell[0] == "0" for cell in cells)


def holds_tags(cells: Sequence[str], n_rows: int) -> bool:
    """Whether a column's distinct cells are lists of tags, and not classes."""
    if any(is_literal(cell) or has_stray_mark(cell) for cell in cells):
        return True
    if are_bit_strings(cells) or are_bare_tuples(cells):
        return True
    separators = usual_separators(cells)
    if separators == ",":
        return _recombine(cells)
    return bool(separators or hidden_separator(cells, n_rows))


def _recombine(cells: Sequence[str]) -> bool:
    """Whether the parts between commas mix as tags do. Those of "Yes, confirmed" do not."""
    if any(re.search(r"[^\d\s,]\s?\d{1,3},\d{3}\b|\d,000\b", cell) for cell in cells):
        cells = [re.sub(r"(?<=\d),(?=\d{3}\b)", "", cell) for cell in cells]
    combinations = {tuple(split_tags(cell.casefold(), ",")) for cell in cells}
    mixes = [parts for parts in combinations if len(parts) > 1 and parts[0] not in BOOLEANS]
    firsts = {parts[0] for parts in mixes}
    later = {part for parts in mixes for part in parts[1:]}
    stands_alone = any((part,) in combinations for part in firsts | later)
    return stands_alone or bool(firsts & later) or 0 < len(firsts | later) <= len(mixes)


def write_tags(tags: list[str], punctuation: Punctuation, separator: str | None) -> str:
    """Write tags as one cell, or as a JSON list if that cell would not be read back as them."""
    cell = punctuation.join(tags)
    if is_literal(cell):
        read = None if "\\" in cell else parse_literal(cell)
    elif cell.lower() in NULLS:
        read = []
    elif punctuation.opening == "(":
        read = split_tags(cell[1:-1], ",")
    else:
        read = split_tags(cell, [separator] if separator else USUAL)
    return cell if read == tags else json.dumps(tags, ensure_ascii=False)
