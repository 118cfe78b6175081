"""LIBSVM files: each line has labels, then INDEX:VALUE for each feature that is not zero."""

import io
import re

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.core import limits
from skewless.core.arrays.checks import canonical
from skewless.core.errors import InputError
from skewless.io.formats.file import File
from skewless.table.cells import cell_text
from skewless.table.raw import RawTable, SourceLines
from skewless.table.table import Table

_NUMBER = r"[-+]?(?:[\d.]++(?:[eE][-+]?\d++)?|nan|inf)"
_ROW = re.compile(
    rf"\s*+(?:{_NUMBER}(?:,{_NUMBER})*+(?:\s++|$))?(?:(?:\d++|qid):{_NUMBER}(?:\s++|$))*+"
)
#: Extreme-classification files start with their numbers of rows, features and labels.
_COUNTS = re.compile(rb"[ \t]*(\d{1,18}) +(\d{1,18}) +(\d{1,18}) *\n")


def is_libsvm(file: File) -> bool:
    """Whether the first lines are all such rows."""
    has_counts = _COUNTS.match("".join(file.top_lines[:1]).encode() + b"\n")
    lines = file.top_lines[1:] if has_counts else file.top_lines
    rows = [line.partition("#")[0] for line in lines]
    return any(":" in row for row in rows) and all(map(_ROW.fullmatch, rows))


def read_libsvm(file: File) -> RawTable:
    """Read sparse features, named as "x7" by their index in the file, and the column "labels"."""
    from sklearn.datasets import load_svmlight_file

    counts = _COUNTS.match(file.utf8)
    stream = io.BytesIO(file.utf8)
    stream.seek(counts.end() if counts else 0)
    lines = [number for number, line in file.lines() if line.partition("#")[0].strip()]
    lines = lines[1:] if counts else lines
    limits.check_limit(len(lines), limits.ROWS, "rows")
    try:
        X, labels = load_svmlight_file(stream, multilabel=True, zero_based=True)
    except (ValueError, OverflowError, IndexError) as error:
        raise _error(file, set(lines), error) from None
    if counts and int(counts[1]) != len(labels):
        raise InputError(f"Its first line promises {int(counts[1]):,} rows, not {len(labels):,}.")

    declared = int(counts[2]) if counts else 0
    counts_from_zero = (X.indices == 0).any() or X.shape[1] <= declared
    first = 0 if counts_from_zero else 1
    stop = max(X.shape[1], first + declared)
    limits.check_shape(len(labels), stop, dense=False)
    X = sparse.csr_matrix((X.data, X.indices - first, X.indptr), (len(labels), stop - first))
    features = Table(canonical(X), [f"x{index}" for index in range(first, stop)])

    has_one_each = not counts and all(len(row) == 1 for row in labels)
    cells = ["|".join(map(cell_text, row)) for row in labels]
    return RawTable(
        features.hstack(pd.DataFrame({"labels": cells})),
        [SourceLines(file.path.name, "line", np.array(lines))],
        labels=["labels"],
        label_style=None if has_one_each else "tags",
    )


def _error(file: File, rows: set[int], error: Exception) -> InputError:
    """Find the line that scikit-learn refused, which it does not say."""
    for number, line in file.lines():
        row = line.partition("#")[0].strip()
        if number not in rows:
            continue
        if not _ROW.fullmatch(row):
            return InputError(f"{row[:60]!r} is not 'LABELS INDEX:VALUE ...'.", line=number)
        indices = [float(index) for index in re.findall(r"(\d+):", row)]
        if indices != sorted(set(indices)):
            return InputError("the indices must rise from left to right.", line=number)
    return InputError(f"It is not a LIBSVM file ({error}).")
