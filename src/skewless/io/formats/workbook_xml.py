"""What the XML inside an .xlsx file says, and the library that reads its values does not."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from xml.etree import ElementTree

from skewless.core import limits

_CELL = rb' r="([A-Z]+)(\d+)"[^>/]*>'
#: A formula that no spreadsheet has calculated. An empty text result is marked t="str".
_UNCALCULATED = re.compile(
    rb'<c(?![^>]*t="str")[^>]*?' + _CELL + rb"<f[^>]*(?:/>|>[^<]*</f>)(?:<v ?/>|<v></v>)?</c>"
)


@dataclass(frozen=True)
class WorkbookFacts:
    """The cells of each sheet that hold a formula but no value, and where its dates count from."""

    uncalculated: dict[str, list[str]] = field(default_factory=dict)
    counts_from_1904: bool = False


def inspect_workbook(content: bytes) -> WorkbookFacts:
    """Return those facts. Refuse a large sheet now, since it is loaded out to its farthest cell."""
    if not content.startswith(b"PK"):
        return WorkbookFacts()
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_unpacked(sum(part.file_size for part in archive.infolist()), len(content))
        cells = {}
        for part in archive.namelist():
            if "worksheets/" in part:
                xml = archive.read(part)
                _check_extent(xml)
                places = _UNCALCULATED.findall(xml) if b"<f" in xml else []
                cells[part.rpartition("/")[2]] = [b"".join(place).decode() for place in places]
        if "xl/workbook.xml" not in archive.namelist():
            return WorkbookFacts()
        book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    parts = {link.get("Id"): link.get("Target", "").rpartition("/")[2] for link in links}
    uncalculated = {
        sheet.get("name", ""): cells.get(parts.get(value, ""), [])
        for sheet in book.iterfind(".//{*}sheet")
        for attribute, value in sheet.attrib.items()
        if attribute.endswith("}id")
    }
    settings = book.iterfind("{*}workbookPr")
    return WorkbookFacts(uncalculated, any(s.get("date1904") in ("1", "true") for s in settings))


def _check_extent(xml: bytes) -> None:
    columns = set(re.findall(rb' r="([A-Z]+)\d+"[^>/]*>', xml))
    rows = set(re.findall(rb' r="[A-Z]+(\d+)"[^>/]*>', xml))
    widths = map(_column_number, columns)
    limits.check_shape(max(map(int, rows), default=0), max(widths, default=0))


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number
