"""What a cell of a yes-or-no label holds."""

import re
from enum import IntEnum

from skewless.core.arrays.targets import text_key
from skewless.table.cells import BOOLEANS, MISSING


class Answer(IntEnum):
    """What a cell holds. The meaning of some depends on the other cells."""

    NO = 0
    YES = 1
    BLANK = 2
    UNKNOWN = 3
    MINUS_ONE = 4
    TICK = 5
    CROSS = 6
    OTHER = 7


_WORDS = {
    **dict.fromkeys(MISSING, Answer.BLANK),
    **{word: Answer(value) for word, value in BOOLEANS.items()},
    "checked": Answer.YES,
    **dict.fromkeys(("unchecked", "☐"), Answer.NO),
    **dict.fromkeys("✓✔☑✅√*+•●", Answer.TICK),
    **dict.fromkeys("x×✗✘✕✖☒❌", Answer.CROSS),
}
_NUMBERS = {"0": Answer.NO, "1": Answer.YES, "+1": Answer.YES, "-1": Answer.MINUS_ONE}


def answer_in(cell: str) -> Answer:
    """Return what a cell holds."""
    text = cell.lower().replace("−", "-").rstrip("\ufe0f")
    if match := re.fullmatch(r"(0|[-+]?1)(?:[.,]0*)?", text):
        return _NUMBERS[match[1]]
    return _WORDS.get(text, Answer.OTHER)


def same_value(cell: str, typed: str) -> bool:
    """Whether a cell holds what a user typed, so that "-1.0" is -1 and "Yes" is yes."""
    cell_key, typed_key = (re.sub(r"^(-?\d+)[.,]0+$", r"\1", text_key(t)) for t in (cell, typed))
    return cell_key.replace("−", "-") == typed_key.replace("−", "-")
