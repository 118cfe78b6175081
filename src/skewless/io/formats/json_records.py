"""JSON Lines, and JSON files that hold an array of objects: one object per row."""

import io
import json
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.io.formats.file import File
from skewless.table.cells import typed_frame, value_types
from skewless.table.raw import RawTable, SourceLines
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
    """Read one object per row. A key that an object lacks is a missing value there."""
    records = []
    names: dict[str, object] = {}
    for line, record in _records(file):
        records.append((line, record))
        names |= _as_object(line, record)
        limits.check_shape(len(records), len(names))
    return _raw_table(file, records, list(names), None)


def json_chunks(file: File) -> Iterator[RawTable]:
    """Yield JSON Lines a chunk at a time. A first pass finds the keys, and the type of each."""
    are_lines = [line.lstrip()[0] + line[-1] == "{}" for line in file.top_lines[:2]]
    if are_lines != [True, True] or len(list(islice(file.text_blocks(), 2))) < 2:
        yield read_json(file)
        return
    held: dict[str, set[str]] = {}
    for records in _blocks_of_records(file):
        frame = pd.DataFrame([_as_object(*record) for record in records], dtype=object)
        for name, types in value_types(frame).items():
            held.setdefault(name, set()).update(types)
        limits.check_shape(1, len(held))
    for records in _blocks_of_records(file):
        yield _raw_table(file, records, list(held), held)


def _blocks_of_records(file: File) -> Iterator[list[Record]]:
    first_line = 1
    for block in file.text_blocks():
        yield list(_line_records(enumerate(map(bytes.decode, io.BytesIO(block)), first_line)))
        first_line += block.count(b"\n")


def _as_object(line: int, record: Any) -> dict[str, Any]:
    if not isinstance(record, dict):
        raise InputError("each row must be one JSON object.", line=line)
    return record


def _raw_table(
    file: File, records: list[Record], names: list[str], held: dict[str, set[str]] | None
) -> RawTable:
    frame = typed_frame([record for _, record in records], names, held)
    lines = SourceLines(file.path.name, "line", np.array([line for line, _ in records]))
    return RawTable(Table.of(frame.rename(columns=str.strip)), [lines], share_read=file.share_read)


def _line_records(lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
    for line, text in lines:
        _check_length(len(text), line)
        if text.strip():
            yield line, _parse_whole(text.rstrip(), line)


def _records(file: File) -> Iterator[Record]:
    top = file.top_lines
    if top and top[0].lstrip().startswith("["):
        yield from _array_items(file.utf8.decode())
    elif top and file.name.lower().endswith(".json") and (len(top) == 1 or top[0][-1] in "{[,"):
        text = file.utf8.decode()
        document = _parse_whole(text, 1)
        yield from ((1, row) for row in _rows_in(document))
    else:
        yield from _line_records(file.lines())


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
            raise InputError("the array of rows is cut short, or text follows it.", line=line)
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
        raise InputError("the row is longer than the limit of 4 MB.", line=line)


def _parse_whole(text: str, line: int) -> Any:
    value, end = _parse(text, 0, line)
    if text[end:].strip():
        raise InputError("it is not one whole JSON object (text follows it).", line=line)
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
        raise InputError(f"{cause}.", line=line) from None
    except ValueError as error:
        line += text.count("\n", position, getattr(error, "pos", position))
        cause = getattr(error, "msg", "a number is too long")
        raise InputError(f"it is not one whole JSON object ({cause}).", line=line) from None
    return value, end
