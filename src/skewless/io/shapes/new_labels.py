"""Stacked files of which only some have a label's yes-or-no column."""

from dataclasses import replace

import pandas as pd

from skewless.core.words import listed
from skewless.table.names import MissingColumnError, Names, resolve
from skewless.table.raw import RawTable


def with_all_labels(sheets: list[RawTable], labels: Names) -> list[RawTable]:
    """Give each sheet the label columns that only others have, with unknown values.

    A sheet with no label column at all is left as it is, since it is probably the wrong file.
    """
    names = list(dict.fromkeys(name for sheet in sheets for name in sheet.table.names))
    if all(len(sheet.table.names) == len(names) for sheet in sheets):
        return sheets
    try:
        columns = resolve(labels, names)
    except MissingColumnError:
        return sheets
    return [_with_unknown(sheet, columns) for sheet in sheets]


def _with_unknown(sheet: RawTable, columns: list[str]) -> RawTable:
    present = set(sheet.table.names)
    absent = [name for name in columns if name not in present]
    if len(absent) in (0, len(columns)):
        return sheet
    unknown = pd.DataFrame("?", range(len(sheet.table)), absent)
    file_name = sheet.places[0][0].rpartition(",")[0]
    note = f"{file_name} has no column for {listed(absent)}, so there that label is unknown."
    return replace(sheet, table=sheet.table.hstack(unknown)).noting(note)
