"""Writing ARFF, and the XML that lists its labels."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from xml.etree import ElementTree

import pandas as pd

from skewless.columns.date import written_dates
from skewless.core.errors import InputError
from skewless.core.parallel.threads import spans
from skewless.table.cells import as_text, cell_text
from skewless.table.table import Table

_ESCAPES = str.maketrans({"\\": "\\\\", "'": "\\'", "\n": "\\n", "\r": "\\r", "\t": "\\t"})


def quote(text: str) -> str:
    """Quote a name or a value unless it is plain."""
    return text if re.fullmatch(r"[\w.+-]+", text) else f"'{text.translate(_ESCAPES)}'"


def arff_lines(
    table: Table, relation: str, binary: Collection[str], nominal: Collection[str]
) -> Iterator[str]:
    """Yield a file's lines. `binary` columns are declared {0,1}, and `nominal` ones by value."""
    yield f"@relation {quote(relation)}\n"
    for name in table.names:
        kind = "{0,1}" if name in binary else _declare(table, name, name in nominal)
        yield f"@attribute {quote(name)} {kind}"
    yield "\n@data"
    yield from _sparse_rows(table) if table.is_sparse else _dense_rows(table.values)


def _declare(table: Table, name: str, nominal: bool) -> str:
    if table.is_sparse:
        levels = table.levels.get(name)
    elif (column := table.column(name)).dtype.kind == "M":
        return "date 'yyyy-MM-dd HH:mm:ss.SSS'"
    elif isinstance(column.dtype, pd.CategoricalDtype):
        levels = [*map(cell_text, column.cat.categories)]
    elif nominal:
        levels = sorted(set(as_text(column.drop_duplicates())) - {""})
    else:
        return "numeric" if name in table.numeric else "string"
    return "numeric" if levels is None else "{" + ",".join(map(quote, levels)) + "}"


def _dense_rows(frame: pd.DataFrame) -> Iterator[str]:
    def tokens(column: pd.Series) -> list[str]:
        if column.dtype.kind == "M":
            column = written_dates(column, "%Y-%m-%d %H:%M:%S.%f").str[:-3]
        declared = isinstance(column.dtype, pd.CategoricalDtype)
        cells = (
            map(cell_text, column) if declared or column.dtype.kind in "iuf" else as_text(column)
        )
        return [quote(cell) if cell else "?" for cell in cells]

    for rows in spans(len(frame), 1 + 10**6 // frame.shape[1]):
        columns = (tokens(column) for _, column in frame.iloc[rows].items())
        yield from map(",".join, zip(*columns, strict=True))


def _sparse_rows(table: Table) -> Iterator[str]:
    def entry(column: int, value: float) -> str:
        levels = table.levels.get(table.names[column])
        text = cell_text(value)
        return f"{column} {quote(levels[int(value)]) if levels and text else text or '?'}"

    X = table.values
    for a, b in pairwise(X.indptr):
        yield "{" + ",".join(map(entry, X.indices[a:b].tolist(), X.data[a:b].tolist())) + "}"


def label_xml(labels: list[str]) -> bytes:
    """Return the label list as Mulan writes it."""
    if unfit := [name for name in labels if re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", name)]:
        raise InputError(f"The label {unfit[0]!r} has a control character, which XML cannot hold.")
    root = ElementTree.Element("labels", xmlns="http://mulan.sourceforge.net/labels")
    root.extend(ElementTree.Element("label", name=name) for name in labels)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n"
