"""Sharing the fits of other libraries' estimators between joblib's workers."""

from collections.abc import Callable, Iterable
from functools import partial

from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed

from skewless.core.parallel.threads import Result, Task, one_thread, serial_blas, thread_count


def map_joblib(
    work: Callable[[Task], Result], tasks: Iterable[Task], n_jobs: int | None, thread_safe: bool
) -> list[Result]:
    """Map through joblib, which lets the user choose its backend.

    Work that is not `thread_safe` needs processes. They are started only when `n_jobs` or joblib's
    `parallel_config` gives a number, since not everything can be sent to one.
    """
    may_share = thread_safe or n_jobs is not None or get_active_backend()[1] is not None
    workers = thread_count(n_jobs) if may_share else 1
    call = partial(_on_one_thread, work) if workers > 1 else work
    with serial_blas():
        pool = Parallel(workers, prefer="threads" if thread_safe else None)
        return pool(delayed(call)(task) for task in tasks)


def _on_one_thread(work: Callable[[Task], Result], task: Task) -> Result:
    with one_thread():
        return work(task)
