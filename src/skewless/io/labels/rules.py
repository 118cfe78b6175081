"""How label cells are to be read, and the result of reading them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import pandas as pd

from skewless.core.arrays.targets import case_key, text_key
from skewless.core.errors import InputError
from skewless.io.labels.punctuation import Punctuation
from skewless.table.cells import LISTS, cell_text

#: A yes-or-no column per label, one column of tags, or one column of classes.
STYLES = ("columns", "tags", "class")

_SEPARATOR_NAMES = {"space": " ", "tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}


@dataclass(frozen=True)
class LabelRules:
    """What the user has said about the labels. Reading settles the rest, for a model to keep.

    Attributes
    ----------
    style : str or None
        One of `STYLES`; None to guess.
    separator : str or None
        Between tags. "" is a bar, a semicolon or a comma; None may also be a space or "#".
    unknown : list of str
        Values that mean "unknown".
    blank_tags, blank_labels, positive
        As in `read`.
    marked_columns : list of str
        The yes-or-no columns in which a blank is no.
    minus_one_is_no : bool
        Whether yes-or-no columns write -1 where others write 0.
    by_position : bool
        Whether each cell is a vector with a 0 or 1 for every label.
    normalise : bool
        Whether all Unicode forms of a name are one label.
    is_settled : bool
        Whether these rules come from a training table, so that nothing is guessed again.
    punctuation : Punctuation or None
        How a column of tags was written. Reading does not depend on it.
    """

    style: str | None = None
    separator: str | None = None
    unknown: list[str] = field(default_factory=list)
    blank_tags: str = "none"
    blank_labels: str | None = None
    positive: str | None = None
    marked_columns: list[str] = field(default_factory=list)
    minus_one_is_no: bool = False
    by_position: bool = False
    normalise: bool = True
    is_settled: bool = False
    punctuation: Punctuation | None = field(default=None, compare=False)

    @property
    def key(self) -> Callable[[str], str]:
        """The function that gives what the spellings of one label share."""
        return text_key if self.normalise else case_key

    def is_unknown(self, cell: str) -> bool:
        """Whether a cell holds one of the values that mean "unknown"."""
        return any(same_value(cell, value) for value in self.unknown)


@dataclass(frozen=True, eq=False)
class Labels:
    """A column of 0, 1 and NaN per label, the number of blank cells, and the settled rules."""

    frame: pd.DataFrame
    blanks: int
    rules: LabelRules
    notes: list[str] = field(default_factory=list)


def same_value(cell: str, typed: str) -> bool:
    """Whether a cell holds what a user typed, so that "-1.0" is -1 and "Yes" is yes."""
    cell_key, typed_key = (re.sub(r"^(-?\d+)[.,]0+$", r"\1", text_key(t)) for t in (cell, typed))
    return cell_key.replace("−", "-") == typed_key.replace("−", "-")


def unknown_values(unknown: str | float | Sequence[str | float] | None) -> list[str]:
    """Return `read`'s argument `unknown` as a list of text."""
    if unknown is None:
        return []
    if isinstance(unknown, str):
        return [value.strip() for value in unknown.split(",") if value.strip()]
    return list(map(cell_text, unknown)) if isinstance(unknown, LISTS) else [cell_text(unknown)]


def tag_separator(typed: str | None) -> str | None:
    """Return the characters that `read`'s argument `tag_separator` stands for."""
    if typed is None:
        return None
    separator = _SEPARATOR_NAMES.get(str(typed).lower(), str(typed))
    if not separator or (len(separator) > 1 and separator.isalnum()):
        raise InputError(f"`tag_separator` must be a character or the word space, not {typed!r}.")
    return separator
