"""The header of an ARFF file, and the label list that Mulan keeps beside it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.io.files import plain_name, read_bytes

QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_FIELD = re.compile(rf"\s*+({QUOTED}|(?!['\"])[^,]*+)\s*+(,|$)")
_BEFORE_COMMENT = re.compile(rf"(?:(?<!\w)(?:{QUOTED})|[^%])*+")
_ATTRIBUTE = re.compile(rf"@attribute\s++({QUOTED}|[^\s{{'\"][^\s{{]*+)\s*+(.+)", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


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
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), token[1:-1])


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
    if declared.startswith("{"):
        if not declared.endswith("}"):
            raise InputError(f"the values of {name!r} lack their closing brace.")
        levels = tuple(unquote(token) for token in split_fields(declared[1:-1]) if token)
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


def label_list(path: Path) -> Path | None:
    """Find the XML of a file. "scene.xml" also serves "scene-train.arff"."""
    stem = plain_name(path).stem
    ends = [len(stem), *reversed([match.start() for match in re.finditer(r"[-_. ]", stem)])]
    lists = (path.with_name(stem[:end] + suffix) for end in ends for suffix in (".xml", ".XML"))
    return next((found for found in lists if found.is_file()), None)


def declared_labels(path: Path, relation: str, names: list[str]) -> list[str]:
    """Return the labels in the XML beside a file, or else those of MEKA's `-C n`."""
    if xml := label_list(path):
        try:
            elements = ElementTree.fromstring(read_bytes(xml)).iterfind(".//{*}label")
        except (ElementTree.ParseError, LookupError) as error:
            raise InputError(f"Its label list {xml.name} is not valid XML ({error}).") from None
        wanted = {element.get("name", "") for element in elements}
        if missing := wanted.difference(names):
            raise InputError(
                f"It lacks {listed(sorted(missing))}, which {xml.name} lists as labels."
            )
        if wanted:
            return [name for name in names if name in wanted]
    if not (match := re.search(r"(?<!\w)-[Cc]\s*(-?\d{1,18})", relation)):
        return []
    if abs(count := int(match[1])) >= len(names):
        raise InputError(f"Its @relation says -C {count}, but it has {len(names)} attributes.")
    return names[:count] if count >= 0 else names[count:]
