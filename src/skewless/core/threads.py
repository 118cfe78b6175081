"""Sharing work between threads without multiplying them."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from numbers import Integral
from typing import TypeVar

import joblib
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from skewless.core.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

_worker = threading.local()
_blas_lock = threading.Lock()
_blas_limit = ExitStack()
_blas_users = 0
_controller = cache(ThreadpoolController)


def thread_count(n_jobs: int | None) -> int:
    """Threads to use: one inside another pool, and for None all that OMP_NUM_THREADS allows."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise InputError(f"n_jobs must be None or a whole number other than 0, not {n_jobs!r}.")
    if getattr(_worker, "busy", False):
        return 1
    if n_jobs is None:
        allowed = os.environ.get("OMP_NUM_THREADS", "")
        return max(1, int(allowed)) if allowed.isdecimal() else joblib.cpu_count()
    return n_jobs if n_jobs > 0 else max(1, joblib.cpu_count() + 1 + n_jobs)


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep this thread's work to itself, as inside someone else's pool."""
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


def map_threads(
    work: Callable[[Task], Result], tasks: Iterable[Task], n_jobs: int | None
) -> list[Result]:
    """Return `work(task)` for each task, in order. BLAS is serial, so `n_jobs` changes no bit."""
    tasks = list(tasks)
    threads = min(thread_count(n_jobs), len(tasks))
    with serial_blas():
        if threads <= 1:
            return [work(task) for task in tasks]
        pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "busy", True))
        try:
            return list(pool.map(work, tasks))
        finally:
            pool.shutdown(cancel_futures=True)


def map_joblib(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    n_jobs: int | None,
    prefer: str | None = None,
) -> list[Result]:
    """Map as joblib is set up, for work that may not be safe in threads."""
    n_jobs = 1 if getattr(_worker, "busy", False) else n_jobs
    call = partial(_alone, work) if joblib.effective_n_jobs(n_jobs) > 1 else work
    with serial_blas():
        return Parallel(n_jobs, prefer=prefer)(delayed(call)(task) for task in tasks)


def _alone(work: Callable[[Task], Result], task: Task) -> Result:
    with one_thread():
        return work(task)


def spans(length: int, size: int) -> list[slice]:
    """Cut `range(length)` into slices of at most `size`."""
    return [slice(start, min(start + size, length)) for start in range(0, length, size)]
