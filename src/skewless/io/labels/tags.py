"""Labels written as one column of tags."""

import ast
import json
import re
from contextlib import suppress

from skewless.core.types import Array
from skewless.io.sheet import Sheet

TAG_SEPARATORS = "|;,"


def split_tags(sheet: Sheet, codes: Array, cells: list[str]) -> list[list[str]]:
    plain = "".join(cell for cell in cells if not _is_list(cell))
    separator = next((mark for mark in TAG_SEPARATORS if mark in plain), "|")
    # A column may mix "a|b" with "a, b"; a comma is part of a tag if that tag also meets a bar.
    protected = any(separator in cell and "," in cell for cell in cells if not _is_list(cell))
    pattern = re.escape(separator) if protected else f"[{separator},]"
    tags = []
    for at, cell in enumerate(cells):
        parts = _list_items(cell) if _is_list(cell) else re.split(pattern, cell)
        if parts is None:
            raise sheet.fault(
                int((codes == at).argmax()), f"{cell[:60]!r} is not a whole list of tags."
            )
        tags.append([part.strip() for part in parts if part.strip()])
    return tags


def _is_list(cell: str) -> bool:
    whole = cell.startswith("[") and cell.find("]") == len(cell) - 1
    return whole or cell.startswith(("['", '["'))


def _list_items(cell: str) -> list[str] | None:
    if cell.endswith("]") and not cell[1:].lstrip().startswith(("'", '"')):
        return cell[1:-1].split(",")
    # NumPy prints lists without commas, which Python would read as one joined string.
    for parse in (json.loads, lambda text: ast.literal_eval(re.sub(r"'\s+'", "', '", text))):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return [str(item) for item in parse(cell)]
    return None
