"""MATLAB files that hold a matrix of features and a matrix or vector of labels."""

import io
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.io import loadmat, whosmat

from skewless.core import limits
from skewless.core.arrays.checks import to_dense
from skewless.core.errors import InputError
from skewless.core.words import listed
from skewless.io.formats.file import File
from skewless.table.raw import RawTable
from skewless.table.table import Table

_FEATURES = ("x", "data", "features", "fea")
_LABELS = ("y", "target", "targets", "labels", "label", "gnd")


def read_matlab(file: File) -> RawTable:
    """Read a file. The labels may be transposed, and may use -1 for 0."""
    stream = io.BytesIO(file.read_bytes())
    try:
        stored = {name.lower(): (name, shape, kind) for name, shape, kind in whosmat(stream)}
        pair = [
            next((stored[name] for name in names if name in stored), None)
            for names in (_FEATURES, _LABELS)
        ]
        if pair[0] is None or pair[1] is None:
            held = listed(name for name, _, _ in stored.values())
            raise InputError(f"It needs the variables X and Y, or data and target, but has {held}.")
        for name, shape, kind in (pair[0], pair[1]):
            if len(shape) != 2 or kind in ("cell", "struct", "char", "object"):
                raise InputError(f"Its variable {name!r} is not a matrix of numbers.")
            limits.check_shape(max(shape), min(shape), dense=kind != "sparse" or name == pair[1][0])
        variables = loadmat(stream, variable_names=[pair[0][0], pair[1][0]])
    except NotImplementedError:
        raise InputError("It is a version 7.3 file; save it from MATLAB with '-v7'.") from None
    except InputError:
        raise
    except Exception as error:  # SciPy raises many kinds on damaged files
        raise InputError(f"It is not a whole MATLAB file ({error}).") from None

    X = variables[pair[0][0]]
    Y = to_dense(variables[pair[1][0]])
    if X.dtype.kind == "c" or Y.dtype.kind == "c":
        raise InputError("It holds complex numbers.")
    Y = (Y if len(Y) == X.shape[0] else Y.T).astype(np.float64)
    if len(Y) != X.shape[0]:
        raise InputError(f"Its features have shape {X.shape}, but its labels {Y.T.shape}.")
    if Y.shape[1] > 1 and not (Y == 0).any():
        Y[Y == -1] = 0
    labels = ["class"] if Y.shape[1] == 1 else [f"y{label}" for label in range(Y.shape[1])]
    names = [f"x{column}" for column in range(X.shape[1])] + labels
    both = sparse.hstack([X, Y]) if sparse.issparse(X) else pd.DataFrame(np.hstack([X, Y]))
    raw = RawTable.numbered(Table.of(both, names), file.path.name, labels)
    style = "class" if Y.shape[1] == 1 and (Y == -1).any() else None
    return replace(raw, label_style=style, blanks_are_unknown=True)
