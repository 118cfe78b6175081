"""Reading ARFF rows, dense or sparse. Lines are split here, and Arrow converts the values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from skewless.core import limits
from skewless.core.checks import canonical
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.io.arff_header import (
    QUOTED,
    Attribute,
    declared_labels,
    read_header,
    split_fields,
    unquote,
    without_comment,
)
from skewless.io.columns import Columns, frame_of_codes
from skewless.io.files import read_text
from skewless.io.sheet import Sheet

_PLAIN_ENTRY = r"[0-9]{1,9}+ [^\s,'\"{}?]++"
_PLAIN_SPARSE = re.compile(rf"\{{{_PLAIN_ENTRY}(?:,{_PLAIN_ENTRY})*+\}}")
_ENTRY = re.compile(rf"\s*+([0-9]++)\s++({QUOTED}|[^,'\"][^,]*+)\s*+(?:,|$)")
_WEIGHT = re.compile(r"(?<=[,}])\s*+\{[\d.eE+\s-]++\}$")
_BATCH_VALUES = 1_000_000
_JAVA_DATE = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "MM": "%m", "dd": "%d"}
_JAVA_DATE |= {"HH": "%H", "hh": "%I", "mm": "%M", "ss": "%S", "SSS": "%f", "a": "%p", "Z": "%z"}
_JAVA_DATE |= {"M": "%m", "d": "%d", "H": "%H"}


@dataclass
class _Batch:
    """Some rows as text. None is a missing value, and only sparse rows have `indices`."""

    lines: list[int] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    is_sparse: list[bool] = field(default_factory=list)
    tokens: list[str | None] = field(default_factory=list)
    indices: list[str] = field(default_factory=list)
    weighted: bool = False

    def add(self, number: int, line: str, width: int) -> None:
        if line.endswith("}") and "{" in line[1:] and (weight := _WEIGHT.search(line)):
            line, self.weighted = line[: weight.start()].rstrip(", "), True
        tokens: list[str | None]
        if line.startswith("{"):
            indices, tokens = _split_sparse(line, width)
            self.indices += indices
        elif len(tokens := _split_dense(line)) != width:
            raise ValueError(f"the row has {len(tokens)} values, but the header declares {width}.")
        self.lines.append(number)
        self.sizes.append(len(tokens))
        self.is_sparse.append(line.startswith("{"))
        self.tokens += tokens

    def fault(self, entry: int, cause: str) -> ValueError:
        row = np.searchsorted(np.cumsum(self.sizes), entry, side="right")
        return ValueError(f"line {self.lines[row]}: {cause}")


def _value(token: str) -> str | None:
    return None if token == "?" else unquote(token)


def _split_dense(line: str) -> list[str | None]:
    if "," not in line:
        line = ",".join(re.findall(rf"(?:{QUOTED})(?!\S)|\S+", line))
    if any(mark in line for mark in "'\" \t?"):
        return [_value(token) for token in split_fields(line)]
    return list(line.split(","))


def _split_sparse(line: str, width: int) -> tuple[list[str], list[str | None]]:
    if _PLAIN_SPARSE.fullmatch(line):
        parts = line[1:-1].replace(",", " ").split(" ")
        return parts[::2], list(parts[1::2])
    if not line.endswith("}"):
        raise ValueError("the sparse row lacks its closing brace.")
    indices, tokens, inner, position = [], [], line[1:-1].strip(), 0
    while position < len(inner):
        if not (match := _ENTRY.match(inner, position)):
            raise ValueError(f"expected 'INDEX VALUE', but found {inner[position:][:30]!r}.")
        if len(match[1]) > 9:
            raise ValueError(f"the index {match[1][:30]} is past the last attribute, {width - 1}.")
        indices.append(match[1])
        tokens.append(_value(match[2].strip()))
        position = match.end()
    return indices, tokens


def _batches(lines: Iterator[tuple[int, str]], width: int) -> Iterator[_Batch]:
    batch = _Batch()
    for number, raw in lines:
        if line := without_comment(raw):
            try:
                batch.add(number, line, width)
            except ValueError as error:
                raise ValueError(f"line {number}: {error}") from None
        if len(batch.tokens) + len(batch.lines) >= _BATCH_VALUES:
            yield batch
            batch = _Batch()
    yield batch


class _Converter:
    """Turns batches into numbers. Text becomes its position among its column's `levels`."""

    def __init__(self, attributes: list[Attribute]) -> None:
        self.attributes = attributes
        self.kinds = np.array([attribute.kind for attribute in attributes])
        self.is_binary = self.kinds == "binary"
        self.is_text = ~self.is_binary & (self.kinds != "numeric")
        # A sparse row that leaves out a string leaves it empty, so that is level 0.
        self.levels = {
            column: {level: at for at, level in enumerate(attributes[column].levels or [""])}
            for column in np.flatnonzero(self.is_text).tolist()
        }

    def convert(self, batch: _Batch) -> sparse.csr_matrix:
        columns, tokens = self._columns(batch), pa.array(batch.tokens, pa.large_string())
        values, is_text = np.empty(len(columns)), self.is_text[columns]
        try:
            values[~is_text] = pc.cast(tokens.filter(~is_text), pa.float64())
        except pa.ArrowInvalid:
            values[~is_text] = [
                self._number(batch, at, columns[at]) for at in np.flatnonzero(~is_text).tolist()
            ]
        values[is_text] = [
            self._level(batch, at, columns[at]) for at in np.flatnonzero(is_text).tolist()
        ]
        wrong = self.is_binary[columns] & (values != 0) & (values != 1) & ~np.isnan(values)
        if wrong.any():
            raise self._undeclared(batch, int(wrong.argmax()), columns[wrong.argmax()])
        starts = np.cumsum([0, *batch.sizes])
        return sparse.csr_matrix((values, columns, starts), (len(batch.lines), len(self.kinds)))

    def _columns(self, batch: _Batch) -> Array:
        width, is_sparse = len(self.kinds), np.repeat(np.array(batch.is_sparse, bool), batch.sizes)
        columns = np.empty(len(is_sparse), np.int32)
        columns[is_sparse] = pc.cast(pa.array(batch.indices, pa.string()), pa.int32())
        columns[~is_sparse] = np.tile(np.arange(width), batch.is_sparse.count(False))
        if (columns >= width).any():
            entry = int((columns >= width).argmax())
            cause = f"the index {columns[entry]} is past the last attribute, {width - 1}."
            raise batch.fault(entry, cause)
        cells = np.repeat(np.arange(len(batch.sizes)) * width, batch.sizes) + columns
        if (np.diff(cells) <= 0).any() and (again := pd.Index(cells).duplicated()).any():
            raise batch.fault(
                again.argmax(), f"the index {columns[again.argmax()]} is given twice."
            )
        return columns

    def _number(self, batch: _Batch, entry: int, column: int) -> float:
        token, name = batch.tokens[entry], self.attributes[column].name
        try:
            return np.nan if token is None else float(token.replace("_", "!"))
        except ValueError:
            if self.is_binary[column]:
                raise self._undeclared(batch, entry, column) from None
            raise batch.fault(entry, f"{name!r} is numeric, but its value is {token!r}.") from None

    def _level(self, batch: _Batch, entry: int, column: int) -> float:
        token, levels = batch.tokens[entry], self.levels[column]
        if token is None:
            return np.nan
        if token not in levels and self.kinds[column] == "nominal":
            raise self._undeclared(batch, entry, column)
        return levels.setdefault(token, len(levels))

    def _undeclared(self, batch: _Batch, entry: int, column: int) -> ValueError:
        token, attribute = batch.tokens[entry], self.attributes[column]
        cause = (
            f"{token!r} is not among the values of {attribute.name!r}: {listed(attribute.levels)}."
        )
        return batch.fault(entry, cause)


def read_arff(path: Path, encoding: str | None, *, find_labels: bool) -> Sheet:
    """Read a file. It stays sparse if any row is, unless it has string or date attributes."""
    lines = enumerate(read_text(path, encoding).split("\n"), start=1)
    relation, attributes = read_header(lines)
    names, converter = [attribute.name for attribute in attributes], _Converter(attributes)
    parts, numbers, any_sparse, weighted = [], [], False, False
    for batch in _batches(lines, len(names)):
        numbers += batch.lines
        any_sparse, weighted = any_sparse or any(batch.is_sparse), weighted or batch.weighted
        limits.check_shape(len(numbers), len(names), dense=not any_sparse)
        if batch.lines:
            parts.append(converter.convert(batch))
    if not parts:
        raise ValueError("It has no rows after @data.")

    values = sparse.vstack(parts, format="csr")
    levels = {names[column]: list(seen) for column, seen in converter.levels.items()}
    written = [attribute for attribute in attributes if attribute.kind in ("string", "date")]
    if any_sparse and not written:
        table = Columns(canonical(values), names, levels)
    else:
        limits.check_shape(*values.shape)
        table = Columns(frame_of_codes(values.toarray(), names, levels), names)
        for attribute in written:
            table.values[attribute.name] = _text(table.column(attribute.name), attribute, numbers)
    return Sheet(
        table,
        [(f"{path.name}, line", np.array(numbers))],
        labels=declared_labels(path, relation, names) if find_labels else [],
        notes=["The row weights in the file are not used."] if weighted else [],
    )


def _text(column: pd.Series, attribute: Attribute, lines: list[int]) -> pd.Series:
    text = column.astype("str").replace("", np.nan)
    if attribute.kind == "string":
        return text
    pattern = re.sub(
        r"'([^']*)'|([A-Za-z])\2*",
        lambda match: match[1] or _JAVA_DATE.get(match[0], match[0]),
        attribute.date_format,
    )
    try:
        dates = pd.to_datetime(text, format=pattern or "ISO8601", errors="coerce", utc=True)
    except re.error:
        raise ValueError(f"The date format of {attribute.name!r} repeats a field.") from None
    if (wrong := dates.isna() & text.notna()).any():
        raise ValueError(
            f"line {lines[wrong.argmax()]}: {text[wrong].iloc[0]!r} is not a date in the format "
            f"of {attribute.name!r}."
        )
    return dates.dt.tz_localize(None)
