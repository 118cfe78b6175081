"""Reading ARFF rows, dense or sparse. Lines are split here, and Arrow converts the values."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from skewless.core import limits
from skewless.core.arrays.checks import canonical
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.io.dates import to_dates
from skewless.io.formats.arff_dates import strptime_format
from skewless.io.formats.arff_header import (
    QUOTED,
    WEIGHT,
    Attribute,
    declared_labels,
    read_header,
    split_values,
    split_words,
    unquote,
    without_comment,
)
from skewless.io.formats.file import File
from skewless.table.cells import TEXT
from skewless.table.raw import RawTable
from skewless.table.table import Table, frame_of_codes

_PLAIN_ENTRY = r"[0-9]{1,9}+ [0-9.?eE+-]++"
_PLAIN_SPARSE = re.compile(rf"\{{{_PLAIN_ENTRY}(?:,{_PLAIN_ENTRY})*+\}}")
_ENTRY = re.compile(rf"\s*+([0-9]++)\s++({QUOTED}|[^,'\"][^,]*+)\s*+(?:,|$)")
_JOINT = "\0"
_BATCH_CHARACTERS = 500_000


@dataclass
class _Batch:
    """Some rows as tokens, quotes and all, joined by a character that text never has."""

    lines: list[int] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    is_sparse: list[bool] = field(default_factory=list)
    rows: list[str] = field(default_factory=list)
    weighted: bool = False
    length: int = 0

    def add(self, number: int, line: str, width: int) -> None:
        if line.rfind("{") > 0 and (weight := WEIGHT.search(line)):
            line = line[: weight.start()]
            self.weighted = True
        line = line.rstrip(", \t")
        is_sparse = line.startswith("{")
        row = _split_sparse(line, width) if is_sparse else _split_dense(line, width)
        size = (row.count(_JOINT) + 1) // (1 + is_sparse)
        if not is_sparse and (size != width or not row):
            raise InputError(f"the row has {size} values, but the header declares {width}.")
        self.lines.append(number)
        self.sizes.append(size)
        self.is_sparse.append(is_sparse)
        self.rows.append(row)
        self.length += len(line)

    def entries(self, width: int) -> tuple[Array, pa.Array]:
        """Return each entry's column and token."""
        rows = pa.array([row for row in self.rows if row], pa.large_string())
        tokens = pc.split_pattern(rows, _JOINT).flatten()
        is_sparse = np.repeat(np.array(self.is_sparse, bool), self.sizes)
        places = np.cumsum(1 + is_sparse) - 1
        columns = np.empty(len(places), np.int32)
        columns[is_sparse] = pc.cast(tokens.take(places[is_sparse] - 1), pa.int32())
        columns[~is_sparse] = np.arange(np.count_nonzero(~is_sparse)) % width
        if (beyond := columns >= width).any():
            raise self.fault(beyond.argmax(), _past_the_end(columns[beyond.argmax()], width))
        positions = np.repeat(np.arange(len(self.sizes)) * width, self.sizes) + columns
        if (np.diff(positions) <= 0).any() and pd.Index(positions).has_duplicates:
            entry = pd.Index(positions).duplicated().argmax()
            raise self.fault(entry, f"the index {columns[entry]} is given twice.")
        return columns, tokens.take(places)

    def fault(self, entry: int | np.intp, cause: str) -> InputError:
        row = np.searchsorted(np.cumsum(self.sizes), entry, side="right")
        return InputError(f"line {self.lines[row]}: {cause}")


def _past_the_end(index: object, width: int) -> str:
    return f"the index {index} is past the last attribute, {width - 1}."


def _split_dense(line: str, width: int) -> str:
    if line.count(",") == width - 1 and not any(mark in line for mark in "'\" \t"):
        return line.replace(",", _JOINT)
    return _JOINT.join(split_values(line, width))


def _split_sparse(line: str, width: int) -> str:
    if _PLAIN_SPARSE.fullmatch(line):
        return line[1:-1].replace(",", _JOINT).replace(" ", _JOINT)
    if not line.endswith("}"):
        raise InputError("the sparse row lacks its closing brace.")
    tokens = []
    inner = line[1:-1].strip()
    words = split_words(inner)
    if len(words) % 2 == 0 and all(index.isascii() and index.isdecimal() for index in words[::2]):
        inner = ",".join(map(" ".join, zip(words[::2], words[1::2], strict=True)))
    position = 0
    while position < len(inner):
        if not (match := _ENTRY.match(inner, position)):
            raise InputError(f"expected 'INDEX VALUE', but found {inner[position:][:30]!r}.")
        if len(match[1]) > 9:
            raise InputError(_past_the_end(match[1][:30], width))
        tokens += [match[1], match[2].strip()]
        position = match.end()
    return _JOINT.join(tokens)


def _batches(lines: Iterator[tuple[int, str]], width: int) -> Iterator[_Batch]:
    batch = _Batch()
    for number, raw in lines:
        if line := without_comment(raw):
            try:
                batch.add(number, line, width)
            except ValueError as error:
                raise InputError(f"line {number}: {error}") from None
        if batch.length >= _BATCH_CHARACTERS:
            yield batch
            batch = _Batch()
    yield batch


class _Converter:
    """Turns batches into numbers. Text becomes its position among its column's `levels`."""

    def __init__(self, attributes: list[Attribute]) -> None:
        self.attributes = attributes
        kinds = np.array([attribute.kind for attribute in attributes])
        self.is_binary = kinds == "binary"
        self.is_text = ~self.is_binary & (kinds != "numeric")
        # A sparse row that leaves out a string leaves it empty, so that is level 0.
        self.levels = {
            column: {level: at for at, level in enumerate(attributes[column].levels or [""])}
            for column in np.flatnonzero(self.is_text).tolist()
        }

    def convert(self, batch: _Batch) -> sparse.csr_matrix:
        columns, tokens = batch.entries(len(self.attributes))
        values = np.full(len(columns), np.nan)
        known = np.asarray(pc.not_equal(tokens, "?"))
        numeric = known & ~self.is_text[columns]
        with suppress(pa.ArrowInvalid):
            values[numeric] = pc.cast(tokens.filter(numeric), pa.float64())
        # Text, and any number that Arrow or the header would not take, goes one value at a time.
        doubtful = np.isnan(values) | (self.is_binary[columns] & (values != 0) & (values != 1))
        entries = np.flatnonzero(known & doubtful)
        for entry, token in zip(entries, tokens.take(entries).to_pylist(), strict=True):
            try:
                values[entry] = self._value(unquote(token), columns[entry])
            except ValueError as error:
                raise batch.fault(entry, str(error)) from None
        starts = np.cumsum([0, *batch.sizes])
        return sparse.csr_matrix((values, columns, starts), (len(batch.lines), len(self.is_text)))

    def _value(self, text: str, column: int) -> float:
        attribute = self.attributes[column]
        if (levels := self.levels.get(column)) is not None:
            if text in levels or attribute.kind != "nominal":
                return levels.setdefault(text, len(levels))
        else:
            with suppress(ValueError):
                number = float(text.replace("_", "!"))  # Python alone reads 1_0 as 10
                if attribute.kind == "numeric" or number in (0, 1):
                    return number
        if attribute.kind == "numeric":
            raise InputError(f"{attribute.name!r} is numeric, but its value is {text[:60]!r}.")
        choices = listed(attribute.levels)
        raise InputError(f"{text[:60]!r} is not among the values of {attribute.name!r}: {choices}.")


def is_arff(file: File) -> bool:
    """Whether a file starts as ARFF does."""
    lines = [line for line in map(without_comment, file.top_lines) if line]
    return bool(lines) and lines[0].lower().startswith(("@relation", "@attribute"))


def read_arff(file: File) -> RawTable:
    """Read a file, with the labels that it names."""
    lines = file.lines()
    relation, attributes = read_header(lines)
    sheet = read_rows(file, lines, attributes)
    if not file.options.find_labels:
        return sheet
    return replace(sheet, labels=declared_labels(file, relation, sheet.table.names))


def read_rows(
    file: File, lines: Iterator[tuple[int, str]], attributes: list[Attribute]
) -> RawTable:
    """Read the lines after @data. They stay sparse if any is, unless some hold strings or dates."""
    names = [attribute.name for attribute in attributes]
    converter = _Converter(attributes)
    parts = []
    numbers = []
    any_sparse = False
    weighted = False
    for batch in _batches(lines, len(names)):
        numbers += batch.lines
        any_sparse = any_sparse or any(batch.is_sparse)
        weighted = weighted or batch.weighted
        limits.check_shape(len(numbers), len(names), dense=not any_sparse)
        if batch.lines:
            parts.append(converter.convert(batch))
    if not parts:
        raise InputError("It has no rows after @data.")

    values = sparse.vstack(parts, format="csr")
    levels = {names[column]: list(seen) for column, seen in converter.levels.items()}
    written = [attribute for attribute in attributes if attribute.kind in ("string", "date")]
    if any_sparse and not written:
        table = Table(canonical(values), names, levels)
    else:
        limits.check_shape(*values.shape)
        table = Table(frame_of_codes(values.toarray(), names, levels), names)
        for attribute in written:
            table.values[attribute.name] = _text(table.column(attribute.name), attribute, numbers)
    return RawTable(
        table,
        [(f"{file.path.name}, line", np.array(numbers))],
        blanks_are_unknown=True,
        notes=["The row weights in the file are not used: every row counts once."]
        if weighted
        else [],
    )


def _text(column: pd.Series, attribute: Attribute, lines: list[int]) -> pd.Series:
    text = column.astype(TEXT).replace("", np.nan)
    if attribute.kind == "string":
        return text
    pattern = strptime_format(attribute.date_format, attribute.name)
    try:
        dates = to_dates(text, pattern)
    except (re.error, ValueError):
        raise InputError(f"The date format of {attribute.name!r} cannot be read.") from None
    if (wrong := dates.isna() & text.notna()).any():
        raise InputError(
            f"line {lines[wrong.argmax()]}: {text[wrong].iloc[0]!r} is not a date in the format "
            f"of {attribute.name!r}."
        )
    return dates
