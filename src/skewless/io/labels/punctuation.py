"""The marks around and between the tags of a cell, so that new tags can be written alike."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from skewless.io.labels.separators import USUAL, are_bare_tuples, split_tags, usual_separators
from skewless.table.literals import is_literal

_CLOSINGS = {"[": "]", "(": ")", "{": "}", "c(": ")"}
_FLAT_LIST = re.compile(r"""(?P<opening>[\[({]|c\()\s*(?P<quote>['"]?)(?![\[({])""")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")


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
    gaps = [gap for cell in joined for gap in re.findall(f" ?{re.escape(mark)} ?", cell)]
    return Punctuation(between=_commonest(gaps, mark))


def _of_lists(cells: Sequence[str]) -> Punctuation:
    longest = max(cells, key=len)
    start = _FLAT_LIST.match(longest)
    bare = [_QUOTED.sub("x", cell) for cell in cells]
    if start is None or re.search("[:=]", _QUOTED.sub("x", longest)):
        return JSON_LIST
    gaps = [gap for cell in bare for gap in re.findall(r", ?(?=[^ )])", cell)]
    is_spaced = not gaps and any(re.search(r"x\s+x|\d\.?\s+\d", cell) for cell in bare)
    between = _commonest(gaps, " " if is_spaced else ", ")
    return Punctuation(start["opening"], start["quote"], between, _CLOSINGS[start["opening"]])


def _commonest(gaps: Sequence[str], default: str) -> str:
    return Counter(gaps).most_common(1)[0][0] if gaps else default
