"""JSON Lines, and JSON files that hold an array of objects: one object per row."""

import json
import re
from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.io.formats.file import File
from skewless.table.raw import RawTable
from skewless.table.table import Table

#: A row, after the number of the line on which it starts.
Record: TypeAlias = tuple[int, Any]

_SPACE = re.compile(r"\s*")
_AFTER_RECORD = re.compile(r"\s*(?:(,)\s*|\]\s*\Z)")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder()


def is_json(file: File) -> bool:
    """Whether a file starts as JSON objects do."""
    return bool(re.match(r'\s*\[?\s*\{\s*"[^"]*"\s*:', "".join(file.top_lines[:3])))


def read_json(file: File) -> RawTable:
    """Read one object per row. A key that an object lacks is a blank there."""
    records = []
    lines = []
    names: dict[str, object] = {}
    for line, record in _records(file):
        if not isinstance(record, dict):
            raise InputError(f"line {line}: each row must be one JSON object.")
        records.append(record)
        lines.append(line)
        names |= record
        limits.check_shape(len(records), len(names))
    frame = pd.DataFrame(records, columns=list(names), dtype=object).infer_objects()
    table = Table.of(frame.rename(columns=str.strip))
    return RawTable(table, [(f"{file.path.name}, line", np.array(lines))])


def _records(file: File) -> Iterator[Record]:
    top = file.top_lines
    if top and top[0].lstrip().startswith("["):
        yield from _array_items(file.utf8.decode())
    elif top and file.name.lower().endswith(".json") and (len(top) == 1 or top[0][-1] in "{[,"):
        text = file.utf8.decode()
        document = _parse_whole(text, 1)
        yield from ((1, row) for row in _rows_in(document))
    else:
        for line, text in file.lines():
            _check_length(len(text), line)
            if text.strip():
                yield line, _parse_whole(text.rstrip(), line)


def _array_items(text: str) -> Iterator[Record]:
    position = text.index("[") + 1
    line = 1 + text.count("\n", 0, position)
    if text[position:].strip() == "]":
        return
    while True:
        record, end = _parse(text, position, line)
        start = position + len(text[position:end]) - len(text[position:end].lstrip())
        line += text.count("\n", position, start)
        _check_length(end - start, line)
        yield line, record
        if not (after := _AFTER_RECORD.match(text, end)):
            raise InputError(f"line {line}: the array of rows is cut short, or text follows it.")
        if not after[1]:
            return
        position = after.end()
        line += text.count("\n", start, position)


def _rows_in(document: Any) -> list[Any]:
    """Return the rows of a table that is saved as one object, in the layouts that pandas has."""
    if not isinstance(document, dict) or not document:
        return [document]
    values = list(document.values())
    if isinstance(document.get("columns"), list) and isinstance(document.get("data"), list):
        names = [str(name) for name in document["columns"]]
        if all(isinstance(row, list) and len(row) == len(names) for row in document["data"]):
            return [dict(zip(names, row, strict=True)) for row in document["data"]]
    if all(isinstance(value, dict) for value in values):
        if all(key.isdecimal() for key in document):
            return values
        if all(value.keys() == values[0].keys() for value in values):
            return [{name: cells[row] for name, cells in document.items()} for row in values[0]]
    arrays = [value for value in values if isinstance(value, list) and value]
    if len(arrays) == 1 and all(isinstance(row, dict) for row in arrays[0]):
        return arrays[0]
    if len(arrays) == len(values) > 1 and len(set(map(len, arrays))) == 1:
        return [dict(zip(document, row, strict=True)) for row in zip(*arrays, strict=True)]
    return [document]


def _check_length(length: int, line: int) -> None:
    if length > limits.CELL_CHARACTERS:
        raise InputError(f"line {line}: the row is longer than the limit of 4 MB.")


def _parse_whole(text: str, line: int) -> Any:
    value, end = _parse(text, 0, line)
    if text[end:].strip():
        raise InputError(f"line {line}: it is not one whole JSON object (text follows it).")
    return value


def _parse(text: str, position: int, line: int) -> tuple[Any, int]:
    """Return the value at a position, which is on `line`, and the position after it."""
    spaces = _SPACE.match(text, position)
    try:
        value, end = _DECODER.raw_decode(text, spaces.end() if spaces else position)
        if _SURROGATE.search(text, position, end):
            # Half of an emoji, left where a text was cut short, is no character.
            value = json.loads(json.dumps(value, ensure_ascii=False).encode(errors="replace"))
    except RecursionError:
        cause = f"it nests lists or objects more than the limit of {limits.NESTING} deep"
        raise InputError(f"line {line}: {cause}.") from None
    except ValueError as error:
        line += text.count("\n", position, getattr(error, "pos", position))
        cause = getattr(error, "msg", "a number is too long")
        raise InputError(f"line {line}: it is not one whole JSON object ({cause}).") from None
    return value, end
