"""Building the label matrix, whichever way the labels were written."""

from collections import Counter

import numpy as np
import pandas as pd

from skewless.core import limits
from skewless.core.types import Array
from skewless.io.names import name_key
from skewless.io.sheet import as_text


def distinct_cells(column: pd.Series) -> tuple[Array, list[str]]:
    """Return each row's position among the column's distinct cells, and those cells."""
    codes, cells = pd.factorize(
        as_text(column) if column.dtype == object else column, use_na_sentinel=False
    )
    return codes, as_text(pd.Series(cells)).tolist()


def label_frame(matrix: Array, names: list[str]) -> pd.DataFrame:
    """Return labels as a frame of integers, or of floats if some are unknown."""
    values = matrix if count_unknown(matrix) else matrix.astype(np.int32, copy=False)
    return pd.DataFrame(values, columns=names, copy=False)


def count_unknown(matrix: Array) -> int:
    return int(np.count_nonzero(np.isnan(matrix))) if matrix.dtype.kind == "f" else 0


def check_size(rows: int, labels: int) -> None:
    limits.check_limit(labels, limits.LABELS, "labels")
    limits.check_limit(rows * labels, limits.CELLS, "label cells (rows × labels)")


def tag_matrix(tags: list[list[str]], codes: Array) -> tuple[Array, list[str]]:
    """Tags that differ only in letter case are one label, named by its commonest spelling."""
    uses: Counter[str] = Counter()
    for cell_tags, count in zip(tags, np.bincount(codes), strict=True):
        uses.update(dict.fromkeys(cell_tags, count))
    spelling = {name_key(tag): tag for tag, _ in reversed(uses.most_common())}
    check_size(len(codes), len(spelling))
    position = {key: at for at, key in enumerate(sorted(spelling))}
    matrix = np.zeros((len(tags), len(position)), np.float32)
    for at, cell_tags in enumerate(tags):
        matrix[at, [position[name_key(tag)] for tag in cell_tags]] = 1
    return matrix[codes], [spelling[key] for key in position]
