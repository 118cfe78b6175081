"""Lists of tags to a label matrix, and when two spellings are the same tag."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from skewless.core import limits
from skewless.core.types import Array

#: The soft hyphen, the zero-width space, the direction marks and the byte-order mark.
_INVISIBLE = dict.fromkeys([0xAD, 0x200B, 0x200E, 0x200F, 0xFEFF])


def case_key(text: str) -> str:
    """Return text without its letter case and spare spaces."""
    return " ".join(text.split()).casefold()


def text_key(text: str) -> str:
    """Return what all spellings of a name share, whatever their case, spacing or Unicode form.

    >>> text_key("ZU\\u0308RICH ") == text_key("Z\\u00fcrich")
    True
    """
    if text.isascii():
        return case_key(text)
    plain = unicodedata.normalize("NFKC", text).translate(_INVISIBLE)
    # The Turkish capital İ folds to an i with a second dot.
    folded = case_key(plain).replace("i\u0307", "i")
    return unicodedata.normalize("NFKC", folded)


def tag_matrix(
    cells: Sequence[Mapping[str, bool]], codes: Array, key: Callable[[str], str] = text_key
) -> tuple[Array, list[str]]:
    """Return a 0/1 matrix with a column per tag, and the tags' names.

    Each of `cells` says which tags it has, and `codes` gives the cell of each row. Tags with the
    same `key` are one label, named by its commonest spelling. Labels are in alphabetical order,
    or in numerical order if all are numbers.
    """
    uses: Counter[str] = Counter()
    for cell, count in zip(cells, np.bincount(codes, minlength=len(cells)).tolist(), strict=True):
        uses.update(dict.fromkeys(cell, count))
    keys = {tag: key(tag) for tag in uses}
    spellings = {keys[tag]: tag for tag, _ in reversed(uses.most_common())}
    limits.check_labels(len(codes), len(spellings))

    ordered = sorted(spellings)
    if all(tag.isdecimal() for tag in ordered):
        ordered.sort(key=len)
    positions = {tag: position for position, tag in enumerate(ordered)}
    matrix = np.zeros((len(cells), len(ordered)), np.float32)
    for row, cell in enumerate(cells):
        matrix[row, [positions[keys[tag]] for tag, present in cell.items() if present]] = 1
    names = [spellings[tag] for tag in ordered]
    if key is text_key:
        names = [unicodedata.normalize("NFC", name) for name in names]
    return matrix[codes], names
