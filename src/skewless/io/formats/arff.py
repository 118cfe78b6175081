"""ARFF files, dense or sparse, and KEEL's .dat files, whose header also names the labels.

Lines are split here, and Arrow converts the values.
"""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from skewless.columns.timestamps import UnknownZoneError, fits_pattern, read_timestamp
from skewless.core import limits
from skewless.core.arrays.checks import canonical
from skewless.core.errors import InputError
from skewless.core.types import Array
from skewless.core.words import listed
from skewless.io.formats.file import File, NoRowsError, plain_name
from skewless.table.cells import TEXT
from skewless.table.raw import RawTable, SourceLines
from skewless.table.table import Table, frame_of_codes

#: For each letter, the strptime code when it stands once, twice and so on; the last for more.
_CODES = {
    "y": ("%Y", "%y", "%Y"),
    "Y": ("%Y", "%y", "%Y"),
    "M": ("%m", "%m", "%b", "%B"),
    "L": ("%m", "%m", "%b", "%B"),
    "E": ("%a", "%a", "%a", "%A"),
    "d": ("%d",),
    "D": ("%j",),
    "u": ("%u",),
    "H": ("%H",),
    "h": ("%I",),
    "m": ("%M",),
    "s": ("%S",),
    "S": ("%f",),
    "a": ("%p",),
    "z": ("%Z",),
    "Z": ("%z",),
    "X": ("%z",),
}
_TOKEN = re.compile(r"'((?:[^']|'')*)'|([A-Za-z])\2*|%")


def strptime_format(java_format: str, name: str) -> str:
    """Translate the date format of the attribute `name`.

    >>> strptime_format("EEE, d MMM yyyy'T'HH:mm:ssXXX", "when")
    '%a, %d %b %YT%H:%M:%S%z'
    """

    def translate(token: re.Match[str]) -> str:
        letter = token[2]
        if letter is None:
            literal = token[0] if token[1] is None else token[1].replace("''", "'") or "'"
            return literal.replace("%", "%%")
        if letter not in _CODES:
            raise InputError(f"The letter {letter!r} in the date format of {name!r} is not read.")
        codes = _CODES[letter]
        return codes[min(len(token[0]), len(codes)) - 1]

    return _TOKEN.sub(translate, java_format)


QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_FIELD = re.compile(rf"\s*+({QUOTED}|(?!['\"])[^,]*+)\s*+(,|$)")
_BEFORE_COMMENT = re.compile(rf"(?:(?<!\w)(?:{QUOTED})|[^%])*+")
_ATTRIBUTE = re.compile(rf"@attribute\s++({QUOTED}|[^\s{{'\"][^\s{{]*+)\s*+(.+)", re.IGNORECASE)
_WORD = re.compile(rf"(?:{QUOTED})(?![^\s,])|[^\s,]+")
_ESCAPE = re.compile(r"\\([0-3][0-7]{0,2}|[4-7][0-7]?|u001E|.)")
_ESCAPES = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_ESCAPES |= {"u001E": "\x1e"}
#: The weight of a row or of an attribute, which ends its line.
WEIGHT = re.compile(r"(?<=[,}\s'\"])\{\s*+[\d.]++(?:[eE][-+]?\d++)?\s*+\}[\s,]*+$")
#: MEKA's count of labels is a word of its own, unlike the "-c1" in the name of a Weka filter.
_LABEL_COUNTS = (
    re.compile(r"(?:[\s:'\"]-C\s+|:\s*-C)(-?\d{1,18})(?![\w.])"),
    re.compile(r"[\s:'\"]-c\s+(-?\d{1,18})(?![\w.])"),
)


@dataclass(frozen=True)
class Attribute:
    """One declared column. `kind` is numeric, binary (nominal {0,1}), nominal, string or date."""

    name: str
    kind: str
    levels: tuple[str, ...] = ()
    date_format: str = ""


def without_comment(line: str) -> str:
    """Cut a line at a % outside quotes, and trim it."""
    if "%" in line and (match := _BEFORE_COMMENT.match(line)):
        line = match[0]
    return line.strip()


def unquote(token: str) -> str:
    """Remove a token's quotes and escapes."""
    if not token.startswith(("'", '"')):
        return token
    return _ESCAPE.sub(_unescape, token[1:-1])


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    return chr(int(code, 8)) if code[0] in "01234567" else _ESCAPES.get(code, code)


def split_words(text: str) -> list[str]:
    """Split as Weka does, at any run of commas and spaces outside quotes."""
    words = _WORD.findall(text)
    if any(word[0] in "'\"" and not re.fullmatch(QUOTED, word) for word in words):
        raise InputError("a quote is not closed, or text follows it.")
    return words


def split_values(text: str, count: int | None = None) -> list[str]:
    """Split at commas, or also at spaces if commas do not give several values, or `count`."""
    try:
        fields = split_fields(text)
    except InputError:
        return split_words(text)
    filled = [field for field in fields if field]
    if len(filled) == count:
        return filled
    cuts_a_quote = any(re.fullmatch(r"[^'\"]+\s['\"][^'\"]*", field) for field in filled)
    if count is None and len(filled) > 1 and not cuts_a_quote:
        return filled
    words = split_words(text)
    return words if count in (None, len(words)) else fields


def split_fields(text: str) -> list[str]:
    """Split at commas outside quotes. Tokens keep their quotes."""
    tokens = []
    position = 0
    while match := _FIELD.match(text, position):
        tokens.append(match[1].strip())
        if not match[2]:
            return tokens
        position = match.end()
    raise InputError("a quote is not closed, or text follows it.")


def read_header(lines: Iterator[tuple[int, str]]) -> tuple[str, list[Attribute]]:
    """Consume numbered lines up to @data, and return the relation and the attributes."""
    relation = ""
    attributes = dict[str, Attribute]()
    number = 0
    for number, raw in lines:
        line = without_comment(raw)
        if line.lower().startswith("@relation"):
            relation = line
        elif line.lower() == "@data" and attributes:
            return relation, list(attributes.values())
        elif line:
            try:
                attribute = _read_attribute(line)
                if attributes.setdefault(attribute.name, attribute) is not attribute:
                    raise InputError(f"the attribute {attribute.name!r} is declared twice.")
                limits.check_limit(len(attributes), limits.COLUMNS, "columns")
            except ValueError as error:
                raise InputError(str(error), line=number) from None
    raise InputError("the file ends before any @data line.", line=number)


def _read_attribute(line: str) -> Attribute:
    if not (match := _ATTRIBUTE.fullmatch(line)):
        raise InputError(f"expected '@attribute NAME TYPE', but found {line[:40]!r}.")
    name = unquote(match[1])
    declared = match[2]
    if declared.rfind("{") > 0:
        declared = WEIGHT.sub("", declared).strip()
    if declared.startswith("{"):
        if not declared.endswith("}"):
            raise InputError(f"the values of {name!r} lack their closing brace.")
        levels = tuple(unquote(token) for token in split_values(declared[1:-1]))
        if len(set(levels)) < len(levels):
            raise InputError(f"{name!r} lists one of its values twice.")
        return Attribute(name, "binary" if levels == ("0", "1") else "nominal", levels)
    kind, *rest = declared.split(maxsplit=1)
    if kind.lower() in ("numeric", "real", "integer"):
        return Attribute(name, "numeric")
    if kind.lower() in ("string", "date"):
        return Attribute(name, kind.lower(), date_format=unquote("".join(rest)))
    raise InputError(
        f"{name!r} has the type {kind!r}, but only numeric, nominal, string and date are read."
    )


def _label_list_names(name: str) -> list[str]:
    """Return the names that a file's XML may have. "scene.xml" also serves "scene-train.arff"."""
    stem = Path(name).stem
    ends = [len(stem), *reversed([match.start() for match in re.finditer(r"[-_. ]", stem)])]
    return [stem[:end] + suffix for end in ends for suffix in (".xml", ".XML")]


def label_list(path: Path) -> Path | None:
    """Find the XML that lies beside a file."""
    candidates = map(path.with_name, _label_list_names(plain_name(path).name))
    return next((xml for xml in candidates if xml.is_file()), None)


def declared_labels(file: File, relation: str, names: list[str]) -> list[str]:
    """Return the labels in a file's XML, or else those of MEKA's `-C n`."""
    lists = {n: xml for n in _label_list_names(file.name) if (xml := file.packed_beside(n))}
    if not lists and (path := label_list(file.path)):
        limits.check_limit(path.stat().st_size, limits.FILE_BYTES, "bytes")
        lists = {path.name: path.read_bytes()}
    if lists and (labels := _listed_labels(*next(iter(lists.items())), names)):
        return labels
    match = next(filter(None, (pattern.search(relation) for pattern in _LABEL_COUNTS)), None)
    count = int(match[1]) if match else 0
    if abs(count) >= len(names):
        raise InputError(f"Its @relation says -C {count}, but it has {len(names)} attributes.")
    return names[:count] if count >= 0 else names[count:]


def _listed_labels(xml_name: str, xml: bytes, names: list[str]) -> list[str]:
    try:
        elements = ElementTree.fromstring(xml).iterfind(".//{*}label")
    except (ElementTree.ParseError, LookupError) as error:
        raise InputError(f"Its label list {xml_name} is not valid XML ({error}).") from None
    wanted = {element.get("name", "") for element in elements}
    if missing := wanted.difference(names):
        raise InputError(f"It lacks {listed(sorted(missing))}, which {xml_name} lists as labels.")
    return [name for name in names if name in wanted]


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
    weights: list[float] = field(default_factory=list)
    length: int = 0

    def add(self, number: int, line: str, width: int) -> None:
        weight = WEIGHT.search(line) if line.rfind("{") > 0 else None
        if weight:
            line = line[: weight.start()]
        self.weights.append(_weight(weight[0]) if weight else 1.0)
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
            raise self.error(beyond.argmax(), _past_the_end(columns[beyond.argmax()], width))
        positions = np.repeat(np.arange(len(self.sizes)) * width, self.sizes) + columns
        if (np.diff(positions) <= 0).any() and pd.Index(positions).has_duplicates:
            entry = pd.Index(positions).duplicated().argmax()
            raise self.error(entry, f"the index {columns[entry]} is given twice.")
        return columns, tokens.take(places)

    def error(self, entry: int | np.intp, cause: str) -> InputError:
        row = np.searchsorted(np.cumsum(self.sizes), entry, side="right")
        return InputError(cause, line=self.lines[row])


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
                raise InputError(str(error), line=number) from None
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
                raise batch.error(entry, str(error)) from None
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
    raw = read_rows(file, lines, attributes)
    if not file.hints.find_labels:
        return raw
    return replace(raw, labels=declared_labels(file, relation, raw.table.names))


def read_rows(
    file: File, lines: Iterator[tuple[int, str]], attributes: list[Attribute]
) -> RawTable:
    """Read the lines after @data. They stay sparse if any is, unless some hold strings or dates."""
    names = [attribute.name for attribute in attributes]
    converter = _Converter(attributes)
    parts = []
    numbers = []
    any_sparse = False
    weights = []
    for batch in _batches(lines, len(names)):
        numbers += batch.lines
        any_sparse = any_sparse or any(batch.is_sparse)
        weights += batch.weights
        limits.check_shape(len(numbers), len(names), dense=not any_sparse)
        if batch.lines:
            parts.append(converter.convert(batch))
    if not parts:
        raise NoRowsError("It has no rows after @data.")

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
        [SourceLines(file.path.name, "line", np.array(numbers))],
        blanks_are_unknown=True,
        weights=None if set(weights) == {1} else np.array(weights),
    )


def _weight(written: str) -> float:
    """Read a row's weight, such as "{0.5}"."""
    with suppress(ValueError):
        if (weight := float(written.strip("{}, \t"))) < math.inf:
            return weight
    raise InputError(f"the row's weight, {written.strip(', ')}, is not a finite number.")


def _dates(text: pd.Series, pattern: str) -> pd.Series:
    """Convert text in a `strptime` pattern, or in ISO 8601 for "", to UTC; NaT where it fails."""
    datetime.strptime(datetime(2000, 1, 1, tzinfo=UTC).strftime(pattern), pattern)  # checks it
    moments = {}
    for cell in text.dropna().unique():
        if not pattern or fits_pattern(cell, pattern):
            with suppress(UnknownZoneError):
                timestamp = read_timestamp(cell, "", pattern)
                moments[cell] = timestamp and timestamp.moment
    values = np.array([moments.get(cell) for cell in text], "datetime64[us]")
    return pd.Series(values, text.index)


def _text(column: pd.Series, attribute: Attribute, lines: list[int]) -> pd.Series:
    text = column.astype(TEXT).replace("", np.nan)
    if attribute.kind == "string":
        return text
    pattern = strptime_format(attribute.date_format, attribute.name)
    try:
        dates = _dates(text, pattern)
    except (re.error, ValueError):
        raise InputError(f"The date format of {attribute.name!r} cannot be read.") from None
    if (wrong := dates.isna() & text.notna()).any():
        raise InputError(
            f"{text[wrong].iloc[0]!r} is not a date in the format of {attribute.name!r}.",
            line=lines[wrong.argmax()],
            column=attribute.name,
        )
    return dates


_ROLE = re.compile(r"\s*@(input|output)s?\s(.*)", re.IGNORECASE)
_RANGE = re.compile(r"(?<=[a-zA-Z])\s*\[[^\[\]]*\]\s*$")


def is_keel(file: File) -> bool:
    """Whether a .dat file has such a header."""
    return file.name.lower().endswith(".dat") and is_arff(file)


def read_keel(file: File) -> RawTable:
    """Read a file. Its outputs are the labels; if it names none, the last column is."""
    roles: dict[str, list[str]] = {"input": [], "output": []}

    def as_arff(line: str) -> str:
        if not line.lstrip().startswith("@"):
            return line.replace("<null>", "?")
        if role := _ROLE.match(line):
            roles[role[1].lower()] += map(unquote, split_values(role[2]))
            return ""
        return _RANGE.sub("", line)

    lines = ((number, as_arff(line)) for number, line in file.lines())
    _, attributes = read_header(lines)
    names = [attribute.name for attribute in attributes]
    outputs = roles["output"] or names[-1:]
    if undeclared := set(outputs + roles["input"]).difference(names):
        raise InputError(f"Its header names {listed(sorted(undeclared))}, but has no such column.")
    classes = attributes[names.index(outputs[0])].levels
    has_positive = len(outputs) == 1 and set(classes) == {"positive", "negative"}
    return replace(
        read_rows(file, lines, attributes),
        labels=outputs,
        positive="positive" if has_positive else None,
        left_out=set(names).difference(roles["input"] or names, outputs),
    )
