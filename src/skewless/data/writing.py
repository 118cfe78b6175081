"""Writing a data set in its own columns."""

import warnings
from pathlib import Path

import pandas as pd

from skewless.core.types import PathLike
from skewless.data.dataset import Dataset
from skewless.io.output.tables import check_table_output, write_table
from skewless.table.table import Table


def write(data: Dataset | pd.DataFrame, path: PathLike) -> None:
    """Write a data set or a frame, in the format that the name's ending gives.

    A data set keeps its own column names, order and values. The file appears only once it is
    whole, and text that a spreadsheet would run as a formula is written so that it stays text.

    Parameters
    ----------
    data : Dataset or frame
    path : str or path
        A name that ends in .csv, .tsv, .xlsx, .parquet, .jsonl or .arff. In ARFF the labels become
        0/1 columns, and are listed in an XML file of the same name. It may also be a new table of
        a database, such as "shop.db#faults", or "-" for CSV on standard output.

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
    output = check_table_output(path, data.origin.inputs)
    if data.sample_weight is not None and (data.origin.whole_rows or not data.schema.weight_column):
        warnings.warn("The row weights are in no column, so they are not written.", stacklevel=2)
    codec = data.codec
    labels = codec.columns
    # ARFF can declare classes, but not tags.
    is_writable = codec.exclusive or Path(output).suffix.lower() != ".arff"
    as_they_stood = is_writable and not data.origin.relabelled
    wanted = {
        *data.feature_names,
        *data.origin.key_columns,
        data.time_column,
        data.schema.weight_column,
        *(data.schema.history.sources.outcomes if data.schema.history else ()),
        *(labels if as_they_stood else ()),
    }
    table = data.table.select([name for name in data.table.names if name in wanted])
    if not as_they_stood:
        table = table.hstack(data.Y)
        labels = data.label_names
        if codec.has_column_each:
            present = set(table.names)
            table = table.select([name for name in data.table.names if name in present])
    nominal = {name for name, kind in data.kinds.items() if kind == "category"}
    write_table(table, output, labels, nominal | set(labels) if as_they_stood else nominal)
