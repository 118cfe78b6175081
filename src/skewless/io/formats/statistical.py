"""The data files of SAS, SPSS and Stata, with their value labels and missing codes."""

import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from skewless.core import limits
from skewless.core.errors import InputError
from skewless.io.formats.file import File
from skewless.table.raw import RawTable
from skewless.table.table import Table

#: The program that writes each ending, and pyreadstat's function for it.
READERS = {
    ".dta": ("Stata", "read_dta"),
    ".sav": ("SPSS", "read_sav"),
    ".zsav": ("SPSS", "read_sav"),
    ".por": ("SPSS", "read_por"),
    ".sas7bdat": ("SAS", "read_sas7bdat"),
    ".xpt": ("SAS", "read_xport"),
}


def read_statistical(file: File) -> RawTable:
    """Read a file. Missing codes become missing values, and other codes their labels."""
    import pyreadstat

    ending = Path(file.name).suffix.lower()
    program, function = READERS[ending]
    read = getattr(pyreadstat, function)
    options: dict[str, Any] = {"encoding": file.options.encoding} if file.options.encoding else {}
    with tempfile.TemporaryDirectory() as folder:
        path = file.path
        if file.is_packed:
            path = Path(folder, f"table{ending}")
            path.write_bytes(file.read_bytes())
        limits.check_limit(path.stat().st_size, limits.FILE_BYTES, "bytes")
        try:
            _, about = read(str(path), metadataonly=True, **options)
            limits.check_shape(about.number_rows or 0, about.number_columns)
            frame, about = read(str(path), **options)
            labels = about.variable_value_labels
            # SAS keeps its value labels in a catalogue of their own.
            if (catalogue := file.path.with_suffix(".sas7bcat")).is_file():
                formats = pyreadstat.read_sas7bcat(str(catalogue))[1].value_labels
                labels = {
                    name: formats.get(own, {}) for name, own in about.variable_to_label.items()
                }
        except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
            raise InputError(f"It is not a whole {program} file ({error}).") from None
    for name, meanings in labels.items():
        frame[name] = _with_labels(frame[name], meanings)
    return RawTable.numbered(Table.of(frame), file.path.name)


def _with_labels(codes: pd.Series, meanings: dict[Any, str]) -> pd.Series:
    """Replace codes by their labels, unless only some have one, as the two ends of a scale do."""
    return codes.map(meanings) if codes.dropna().isin(list(meanings)).all() else codes
