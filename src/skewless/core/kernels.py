"""What compiled kernels share: their compiler settings, and rows that are dense or sparse."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar, cast

import numba
import numpy as np
from scipy import sparse

from skewless.core.types import Array, Matrix

Function = TypeVar("Function", bound=Callable[..., object])


def kernel(function: Function) -> Function:
    """Compile `function`, cached on disk. It releases the GIL, so plain threads share the cores."""
    return _compiled(function)


def sum_kernel(function: Function) -> Function:
    """Compile as `kernel` does, but let sums be reordered so that they vectorise."""
    return _compiled(function, fastmath={"reassoc"})


def fused_kernel(function: Function) -> Function:
    """Compile as `kernel` does, but let a product and a sum be one instruction."""
    return _compiled(function, fastmath={"contract"})


def _compiled(function: Function, **options: Any) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # no folder can be written, as in a read-only container
        compiled.enable_caching()
    return cast("Function", compiled)


class Rows(NamedTuple):
    """A matrix in CSR layout. Dense rows have no `columns`, so one compiled kernel serves both."""

    values: Array
    columns: Array
    starts: Array
    dense: bool


def as_rows(X: Matrix) -> Rows:
    """View checked features as `Rows`."""
    if sparse.issparse(X):
        values = np.require(X.data, requirements=["C", "W"])
        return Rows(values, X.indices.astype(np.uint32), X.indptr.astype(np.int64), False)
    starts = np.arange(X.shape[0] + 1, dtype=np.int64) * X.shape[1]
    return Rows(
        np.require(X, requirements=["C", "W"]).ravel(), np.empty(0, np.uint32), starts, True
    )
