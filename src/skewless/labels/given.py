"""Labels that are handed over in Python, apart from the features."""

import numpy as np
import pandas as pd

from skewless.core.arrays.targets import Target, check_target, holds_tag_lists
from skewless.core.errors import InputError
from skewless.core.types import Array, TableLike
from skewless.core.words import listed
from skewless.labels.classes import ClassColumn
from skewless.labels.codec import LabelCodec, label_frame
from skewless.labels.tags import TagColumn
from skewless.labels.yes_no import YesNoColumns
from skewless.table.cells import cell_text


def given_labels(Y: TableLike, n_rows: int) -> tuple[pd.DataFrame, LabelCodec, pd.DataFrame]:
    """Return the label matrix, how the labels were written, and the columns that held them."""
    target = check_target(Y, n_rows)
    if target.classes is not None:
        column = str(getattr(Y, "name", None) or "class")
        prefix = f"{column}=" if target.classes.dtype.kind in "iuf" else ""
        names = [prefix + cell_text(value) for value in target.classes.tolist()]
        own_columns = pd.DataFrame({column: np.ravel(Y)})
        return (
            label_frame(target.per_class(), names),
            ClassColumn([column], names, exclusive=True),
            own_columns,
        )
    if holds_tag_lists(Y):
        column = str(getattr(Y, "name", None) or "tags")
        cells = Y if isinstance(Y, list | tuple) else np.asarray(Y)
        own_columns = pd.DataFrame({column: pd.Series(list(cells), dtype=object)})
        return (
            label_frame(target.matrix, target.names),
            TagColumn([column], target.names, separator=""),
            own_columns,
        )
    is_named = hasattr(Y, "columns") or isinstance(Y, Target)
    names = target.names if is_named else [f"y{label}" for label in target.names]
    labels = label_frame(target.matrix, names)
    return labels, YesNoColumns(names, names), labels


def label_values(Y: TableLike, names: list[str], n_rows: int) -> Array:
    """Return Y as a matrix whose columns are the labels in `names`."""
    target = check_target(Y, n_rows)
    values = target.per_class()
    if target.classes is not None and len(names) == 1:
        if not set(target.classes.tolist()) <= {0, 1}:
            raise InputError(f"The label {names[0]!r} must be 0, 1 or NaN (unknown).")
        return values @ target.classes.astype(np.float32)[:, None]
    if target.classes is not None:
        given = [cell_text(value) for value in target.classes.tolist()]
        positions = {name.rpartition("=")[2]: at for at, name in enumerate(names)}
        positions |= {name: at for at, name in enumerate(names)}
        if isinstance(Y, Target):
            positions = {str(at): at for at in range(len(names))}
        if strangers := [name for name in given if name not in positions]:
            raise InputError(f"Y holds {listed(strangers)}, but the labels are {listed(names)}.")
        return values @ np.eye(len(names), dtype=np.float32)[[positions[name] for name in given]]
    if set(target.names) == set(names) and len(target.names) == len(names):
        return values[:, [target.names.index(name) for name in names]]
    is_numbered = target.names == [str(at) for at in range(values.shape[1])]
    if not is_numbered or values.shape[1] != len(names):
        given_columns = values.shape[1] if is_numbered else listed(target.names)
        raise InputError(
            f"Y must have a column for each of the labels {listed(names)}, but it has "
            f"{given_columns}."
        )
    return values
