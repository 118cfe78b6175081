"""Sharing work between threads, so that pools inside pools do not oversubscribe the cores.

`map_threads` runs kernels, which release the GIL, with BLAS held at one thread. Cut work into
pieces whose size does not depend on the number of threads: then the result does not either.
"""

import math
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from numbers import Integral
from time import monotonic
from typing import TypeVar

import joblib
from joblib.parallel import get_active_backend
from threadpoolctl import ThreadpoolController

from skewless.core.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

_worker = threading.local()
_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_deadline: ContextVar[float] = ContextVar("deadline", default=math.inf)
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0
_controller = cache(ThreadpoolController)


def thread_count(n_jobs: int | None) -> int:
    """Return the threads to use, which is one inside another pool.

    None means all cores, unless `thread_limit`, joblib's `parallel_config` or OMP_NUM_THREADS
    says otherwise.
    """
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"`n_jobs` must be a whole number other than 0, not {n_jobs!r}.")
    if getattr(_worker, "busy", False):
        return 1
    n_jobs = n_jobs or _limit.get() or get_active_backend()[1]
    if n_jobs is None:
        allowed = os.environ.get("OMP_NUM_THREADS", "")
        return max(1, int(allowed)) if allowed.isdecimal() else joblib.cpu_count()
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)


@contextmanager
def thread_limit(n_jobs: int | None) -> Iterator[None]:
    """Limit the threads of all work in this block that has no `n_jobs` of its own."""
    with ExitStack() as stack:
        if n_jobs is not None:
            threads = thread_count(n_jobs)
            stack.callback(_limit.reset, _limit.set(threads))
            stack.enter_context(_controller().select(user_api="openmp").limit(limits=threads))
            stack.enter_context(serial_blas())
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """Run this block on one thread, as a worker of another library's pool must."""
    before = getattr(_worker, "busy", False)
    _worker.busy = True
    try:
        with serial_blas(), _controller().select(user_api="openmp").limit(limits=1):
            yield
    finally:
        _worker.busy = before


@contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS at one thread. The setting is global, so the last user to leave restores it."""
    global _blas_users
    with _blas_lock:
        if _blas_users == 0:
            _blas_limit.enter_context(_controller().limit(limits=1, user_api="blas"))
        _blas_users += 1
    try:
        yield
    finally:
        with _blas_lock:
            _blas_users -= 1
            if _blas_users == 0:
                _blas_limit.close()


class OutOfTimeError(Exception):
    """Work was given up at its `deadline`."""


@contextmanager
def deadline(moment: float) -> Iterator[None]:
    """Give up the work of this block at a `monotonic` time: `map_threads` begins no later task."""
    token = _deadline.set(moment)
    try:
        yield
    finally:
        _deadline.reset(token)


def check_deadline() -> None:
    """Raise `OutOfTimeError` if a `deadline` has passed."""
    if monotonic() > _deadline.get():
        raise OutOfTimeError


def map_threads(
    work: Callable[[Task], Result], tasks: Iterable[Task], n_jobs: int | None
) -> list[Result]:
    """Return `work(task)` for each task, in order. The result is the same for any `n_jobs`."""
    tasks = list(tasks)
    threads = min(thread_count(n_jobs), len(tasks))
    moment = _deadline.get()

    def start_worker() -> None:
        _worker.busy = True
        _deadline.set(moment)

    def in_time(task: Task) -> Result:
        check_deadline()
        return work(task)

    with serial_blas():
        if threads <= 1:
            return [in_time(task) for task in tasks]
        pool = ThreadPoolExecutor(threads, initializer=start_worker)
        try:
            return list(pool.map(in_time, tasks))
        finally:
            pool.shutdown(cancel_futures=True)


def spans(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
