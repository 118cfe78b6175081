"""Tables to CSV, TSV, Excel, Parquet, JSON Lines and ARFF: atomically, and with text as text."""

import json
import re
from collections.abc import Collection, Sequence
from datetime import datetime
from pathlib import Path
from typing import TextIO
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import xlsxwriter

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.core.parallel.threads import spans
from skewless.data.dataset import Dataset
from skewless.io.dates import written_dates
from skewless.io.files import PathLike, atomic, check_output
from skewless.io.formats.arff_header import label_list
from skewless.io.formats.arff_writer import arff_lines, label_xml
from skewless.table.cells import cell_text
from skewless.table.raw import as_text
from skewless.table.table import Table, with_columns

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".jsonl", ".arff")
_FORMULA = re.compile(r"(?!-?\d+\.?\d*$)'*\s*[=+\-@]")


def check_table_output(path: PathLike, inputs: Sequence[PathLike] = ()) -> Path:
    """Refuse a path that has no known format, or whose files would replace an input."""
    path = check_output(path, inputs)
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot write {path.name}: its name must end in {', '.join(FORMATS)}.")
    if path.suffix.lower() == ".arff":
        arffs = [Path(other) for other in inputs if ".arff" in Path(other).name.lower()]
        check_output(path.with_suffix(".xml"), filter(None, map(label_list, arffs)))
        _check_label_list(path)
    return path


def _check_label_list(arff: Path, labels: Sequence[str] = ()) -> None:
    """Refuse to replace the XML beside an ARFF output, unless it is that file's label list."""
    xml = arff.with_suffix(".xml")
    if not xml.exists():
        return
    try:
        root = ElementTree.parse(xml).getroot()
    except (ElementTree.ParseError, LookupError, ValueError):
        root = ElementTree.Element("unreadable")
    is_label_list = root.tag.rpartition("}")[2] == "labels"
    names = {label.get("name") for label in root.iterfind(".//{*}label")}
    of_other_data = bool(labels) and names != set(labels) and not arff.exists()
    if not is_label_list or of_other_data:
        raise InputError(
            f"The labels of {arff.name} are listed in {xml.name}, which already holds something "
            "else; move that file, or choose another name."
        )


def write(data: Dataset | pd.DataFrame, path: PathLike) -> None:
    """Write a data set or a frame, in the format that the name's ending gives.

    A data set keeps its own column names, order and values. The file appears only once it is
    whole, and text that a spreadsheet would run as a formula is written so that it stays text.

    Parameters
    ----------
    data : Dataset or frame
    path : str or path
        A name that ends in .csv, .tsv, .xlsx, .parquet, .jsonl or .arff. In ARFF the labels become
        0/1 columns, and are listed in an XML file of the same name.

    Raises
    ------
    InputError
        If the folder cannot be written to, or if the output would replace the file that `data`
        came from or an unrelated XML file.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import skewless as sk
    >>> data = sk.read(sk.make_sample(50), labels="faults")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "faults.parquet")
    ...     sk.write(data, path)
    ...     len(sk.read(path, labels="faults"))
    50
    """
    if not isinstance(data, Dataset):
        write_table(Table.of(data), check_table_output(path))
        return
    path = check_table_output(path, data.origin.inputs)
    origin = data.origin
    is_arff = path.suffix.lower() == ".arff"
    labels = origin.label_columns
    as_they_stood = not origin.relabelled and (origin.label_style == "class" or not is_arff)
    wanted = {
        *data.feature_names,
        origin.group_column,
        *origin.id_columns,
        *(labels if as_they_stood else ()),
    }
    table = data.table.select([name for name in data.table.names if name in wanted])
    if not as_they_stood:
        table = table.hstack(data.Y)
        labels = data.label_names
        if origin.label_style == "columns":
            present = set(table.names)
            table = table.select([name for name in data.table.names if name in present])
    nominal = {name for name, kind in data.kinds.items() if kind == "category"}
    write_table(table, path, labels, nominal | set(labels) if as_they_stood else nominal)


def write_table(
    table: Table,
    path: Path,
    labels: Sequence[str] = (),
    nominal: Collection[str] = (),
    *,
    header: bool = True,
) -> None:
    """Write columns to a checked path. `labels` and `nominal` matter only to ARFF.

    Without a `header`, a CSV, TSV or Excel file starts at the first row.
    """
    suffix = path.suffix.lower()
    with atomic(path) as draft:
        if suffix == ".arff":
            _check_label_list(path, labels)
            with draft.open("w", encoding="utf-8", newline="\n") as stream:
                lines = arff_lines(table, path.stem, set(labels).difference(nominal), nominal)
                stream.writelines(f"{line}\n" for line in lines)
            if labels:
                with atomic(path.with_suffix(".xml")) as xml:
                    xml.write_bytes(label_xml(list(labels)))
        elif suffix == ".xlsx":
            _write_workbook(table, draft, header)
        elif suffix == ".jsonl":
            with draft.open("w", encoding="utf-8", newline="") as stream:
                write_json_rows(table.frame(), stream)
        elif suffix == ".parquet":
            tidy(table.frame()).to_parquet(draft, index=False)
        else:
            _write_delimited(table, draft, "\t" if suffix == ".tsv" else ",", header)


def tidy(frame: pd.DataFrame) -> pd.DataFrame:
    """Make whole numbers integers, so that 3 is not written as 3.0, and other objects text."""
    changed = {}
    for name, column in frame.items():
        if column.dtype == object:
            changed[name] = as_text(column).replace("", np.nan)
        elif column.dtype.kind == "f":
            known = column.dropna().to_numpy(float)
            if (known == known.round()).all() and (np.abs(known) < 2**53).all():
                changed[name] = column.astype("Int64")
    return with_columns(frame, changed)


def guard_formula(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run."""
    return f"'{text}" if _FORMULA.match(text) else text


def _guarded(texts: pd.Series) -> pd.Series:
    """Guard each cell, looking closely only at those that start with no letter or digit."""
    is_doubtful = texts.str.match("[^A-Za-z0-9]")
    if not is_doubtful.any():
        return texts
    return texts.mask(is_doubtful, texts[is_doubtful].map(guard_formula))


def _write_delimited(table: Table, path: Path, separator: str, header: bool) -> None:
    limits.check_shape(len(table), len(table.names))
    with path.open("w", encoding="utf-8", newline="") as stream:
        for rows in spans(len(table), 1 + 10**7 // len(table.names)) or [slice(0, 0)]:
            frame = tidy(table.take(np.arange(rows.start, rows.stop)).frame())
            write_delimited_rows(frame, stream, separator, with_header=header and rows.start == 0)


def write_delimited_rows(
    frame: pd.DataFrame, stream: TextIO, separator: str, *, with_header: bool
) -> None:
    """Add rows to a CSV or TSV file."""
    texts = [name for name, dtype in frame.dtypes.items() if dtype.kind == "O"]
    guarded = {name: _guarded(as_text(frame[name])) for name in texts}
    dates = {name: written_dates(one) for name, one in frame.items() if one.dtype.kind == "M"}
    header = [*map(guard_formula, frame.columns)] if with_header else False
    with_columns(frame, guarded | dates).to_csv(stream, sep=separator, header=header, index=False)


def write_json_rows(frame: pd.DataFrame, stream: TextIO) -> None:
    """Add rows to a JSON Lines file, in which a gap is null."""
    for record in frame.astype(object).where(frame.notna(), None).to_dict("records"):
        line = json.dumps(record, default=_json_value)
        if "NaN" in line or "Infinity" in line:
            line = json.dumps(json.loads(line, parse_constant=lambda _: None))
        stream.write(f"{line}\n")


def _json_value(cell: object) -> object:
    if isinstance(cell, np.ndarray | np.number | np.bool_):
        return cell.tolist()
    return sorted(cell, key=str) if isinstance(cell, set | frozenset) else cell_text(cell)


def _write_workbook(table: Table, path: Path, header: bool) -> None:
    advice = "write CSV or Parquet instead of Excel"
    limits.check_limit(len(table), 1_048_575, "rows", advice)
    limits.check_limit(len(table.names), 16_384, "columns", advice)
    options = {"constant_memory": True, "default_date_format": "yyyy-mm-dd hh:mm:ss"}
    with path.open("wb") as stream, xlsxwriter.Workbook(stream, options) as book:
        sheet = book.add_worksheet()
        top = [table.names] if header else []
        for row, cells in enumerate([*top, *table.frame().itertuples(False, None)]):
            for column, cell in enumerate(cells):
                if not (text := cell_text(cell)):
                    continue
                if isinstance(cell, datetime) and cell.year >= 1900:
                    sheet.write_datetime(row, column, cell.replace(tzinfo=None))
                elif _fits_excel(cell):
                    sheet.write_number(row, column, cell)
                else:
                    limits.check_limit(len(text), 32_767, "characters in a cell", advice)
                    sheet.write_string(row, column, text)


def _fits_excel(cell: object) -> bool:
    if isinstance(cell, int | np.integer) and not isinstance(cell, bool):
        return abs(int(cell)) < 10**15
    return isinstance(cell, float | np.floating) and bool(np.isfinite(cell))
