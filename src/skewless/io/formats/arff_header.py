"""The header of an ARFF file, and the label list that Mulan keeps beside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.io.compression import plain_name
from skewless.io.formats.file import File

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
                raise InputError(f"line {number}: {error}") from None
    raise InputError(f"line {number}: the file ends before any @data line.")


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
    lists = {n: file.packed_xml[n] for n in _label_list_names(file.name) if n in file.packed_xml}
    if not lists and (xml := label_list(file.path)):
        limits.check_limit(xml.stat().st_size, limits.FILE_BYTES, "bytes")
        lists = {xml.name: xml.read_bytes()}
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
