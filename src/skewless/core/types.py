"""Names for the containers that pass between modules."""

import os
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

#: What a user may pass: an array, a list, a pandas or polars frame, or a sparse matrix.
TableLike: TypeAlias = Any

#: Checked features: a float64 array, or a CSR matrix with sorted indices and no stored zeros.
Matrix: TypeAlias = Any

PathLike: TypeAlias = str | os.PathLike[str]
Seed: TypeAlias = int | np.random.RandomState | None
