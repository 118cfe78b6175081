"""Kernels: small functions over arrays that numba compiles, and that release the GIL.

Loading numba takes longer than most small jobs do, so it is imported when a kernel is first called.
Prediction must also work without numba, so a predictor with a kernel has a NumPy path too. If the
two paths give identical bits, let `Demand` choose between them. If they round differently, choose
by the size of the batch alone, so that the same call always gives the same answer.

When you write a kernel:

- Leave sorting, `np.where` and assignment to a slice to the Python caller. Inside a kernel, each
  takes seconds to compile.
- Numba's cache notices changes only in a kernel's own file, and a new version of Skewless. After
  editing a kernel that other files call, delete the `__pycache__` folders.
"""

import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache, update_wrapper
from types import FunctionType, ModuleType
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from scipy import sparse

import skewless
from skewless.core.types import Array, Matrix

Function = TypeVar("Function", bound=Callable[..., object])

#: Up to this many rows, NumPy has finished before numba would have loaded.
FEW_ROWS = 512
#: A call counts as at least this many rows, so that a server soon turns to the kernels.
_ROWS_PER_CALL = 32

#: Each of these is called once, when a kernel is first compiled rather than read from the cache.
#: Its argument says whether the compiled code can be cached.
before_compiling: list[Callable[[bool], None]] = []

_wrapping = threading.Lock()


def kernel(function: Function) -> Function:
    """Compile `function`, cached on disk. It releases the GIL, so plain threads share the cores."""
    return cast("Function", LazyKernel(function))


def sum_kernel(function: Function) -> Function:
    """Compile as `kernel` does, but let sums be reordered so that they vectorise."""
    return cast("Function", LazyKernel(function, fastmath={"reassoc"}))


def fused_kernel(function: Function) -> Function:
    """Compile as `kernel` does, but let a product and a sum be one instruction."""
    return cast("Function", LazyKernel(function, fastmath={"contract"}))


class LazyKernel:
    """A function that is handed to numba when Python or another kernel first calls it.

    Where numba cannot be imported it runs as plain Python.
    """

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self._function = function
        self._options = options
        self._compiled: Callable[..., Any] | None = None
        self._inner: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return (self._compiled or self.compiled())(*arguments, **named)

    def __reduce__(self) -> str:
        return self._function.__qualname__

    def compiled(self) -> Callable[..., Any]:
        """Return numba's version of the function."""
        with _wrapping:
            if self._compiled is None:
                self._compiled = self._wrap(for_python=True)
        return self._compiled

    def inner(self) -> Callable[..., Any]:
        """Return the version that other kernels call, which is cached as a part of them.

        It has no code to unpack Python's objects, and so compiles sooner.
        """
        with _wrapping:
            if self._inner is None:
                self._inner = self._wrap(for_python=False)
        return self._inner

    def _wrap(self, *, for_python: bool) -> Callable[..., Any]:
        numba = _numba()
        if numba is None:
            return self._function
        compiled = numba.njit(
            nogil=True,
            error_model="numpy",
            no_cfunc_wrapper=True,
            no_cpython_wrapper=not for_python,
            **self._options,
        )(_named_for_version(self._function))
        if for_python:
            with suppress(RuntimeError):  # no folder can be written, as in a read-only container
                compiled.enable_caching()
        return compiled


def _named_for_version(function: Any) -> Callable[..., Any]:
    """Return a copy with our version in its name, from which numba names its cache files."""
    parts = (function.__code__, function.__globals__, function.__name__)
    copy = FunctionType(*parts, function.__defaults__, function.__closure__)
    copy.__qualname__ = f"{function.__qualname__}_v{skewless.__version__}"
    return copy


@cache
def _numba() -> ModuleType | None:
    """Import numba, and teach it to call a `LazyKernel` from inside another kernel."""
    try:
        import numba
        from numba.core import event
        from numba.extending import typeof_impl
    except ImportError:
        return None

    class Announcer(event.Listener):
        def on_start(self, started: event.Event) -> None:
            while before_compiling:
                before_compiling.pop()(started.data["dispatcher"].stats.cache_path is not None)

        def on_end(self, ended: event.Event) -> None:
            """Do nothing; the interface requires this method."""

    if before_compiling:
        event.register("numba:compile", Announcer())
    typeof_impl.register(LazyKernel)(lambda lazy, _: numba.typeof(lazy.inner()))
    return numba


def can_compile() -> bool:
    """Load numba, and return whether it is there."""
    return _numba() is not None


class Demand:
    """Counts the rows that an object has scored, to decide when numba is worth loading.

    Until then the object uses NumPy. Both paths must give exactly the same result, since which one
    runs depends on earlier calls.
    """

    def __init__(self) -> None:
        self._rows = 0

    def needs_kernel(self, n_rows: int) -> bool:
        """Count a call, and return whether numba is worth loading by now, or is loaded anyway."""
        self._rows += max(n_rows, _ROWS_PER_CALL)
        return (self._rows > FEW_ROWS or "numba" in sys.modules) and can_compile()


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
