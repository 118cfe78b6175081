"""Finding rows that are copies of each other."""

from itertools import pairwise

import numpy as np
import pandas as pd
from scipy import sparse

from skewless.core.types import Array, Matrix


def find_copies(X: Matrix) -> tuple[Array, Array]:
    """Return the first row of each set of equal rows, and for each row the number of its set."""
    keys: list[int | bytes]
    if sparse.issparse(X):
        keys = [X.indices[a:b].tobytes() + X.data[a:b].tobytes() for a, b in pairwise(X.indptr)]
    else:
        # A row whose first value is unique is no copy, which spares most rows of measurements.
        keys = list(range(len(X)))
        for row in np.flatnonzero(pd.Index(X[:, 0] + 0.0).duplicated(keep=False)):
            keys[row] = (X[row] + 0.0).tobytes()  # adding zero turns -0.0 into 0.0
    sets, _ = pd.factorize(np.array(keys, dtype=object))
    _, first_rows = np.unique(sets, return_index=True)
    return first_rows, sets
