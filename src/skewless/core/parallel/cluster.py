"""Handing jobs to a Dask cluster, where the user has named one. Otherwise they run here."""

import pickle
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from importlib.util import find_spec
from typing import Any, TypeAlias, TypeVar

from skewless.core.errors import InputError
from skewless.core.parallel.threads import one_thread
from skewless.core.system import install_advice

#: A `distributed.Client`, a scheduler's address, or None for this process.
Scheduler: TypeAlias = Any

Shared = TypeVar("Shared")
Job = TypeVar("Job")
Result = TypeVar("Result")

#: Seconds to wait for a scheduler to answer, and then for its first worker.
PATIENCE = 5
WORKER_PATIENCE = 30

_client: ContextVar[Any] = ContextVar("client", default=None)
_in_job: ContextVar[bool] = ContextVar("inside", default=False)


def require_dask() -> None:
    """Raise an InputError if Dask is not installed."""
    if find_spec("distributed") is None:
        raise InputError(f"This needs Dask; {install_advice('dask')}")


@contextmanager
def connect(scheduler: Scheduler) -> Iterator[Any]:
    """Send the jobs of this block to a cluster, and yield its client. None changes nothing."""
    if scheduler is None:
        yield _client.get()
        return
    require_dask()
    from distributed import Client

    with ExitStack() as stack:
        client = scheduler
        if not isinstance(scheduler, Client):
            try:
                client = stack.enter_context(
                    Client(scheduler, timeout=PATIENCE, set_as_default=False)
                )
            except (OSError, ValueError, TypeError):
                raise InputError(
                    f"No Dask scheduler answers at {scheduler}; start one with 'dask scheduler', "
                    "and give its address as tcp://HOST:PORT."
                ) from None
        try:
            client.wait_for_workers(1, timeout=WORKER_PATIENCE)
        except TimeoutError:
            raise InputError(
                "The Dask scheduler has no workers; start some with 'dask worker'."
            ) from None
        stack.callback(_client.reset, _client.set(client))
        yield client


def current_client() -> Any:
    """Return the client of the enclosing `connect`, or None."""
    return _client.get()


def cluster_threads() -> int:
    """Return how many jobs the cluster can run at once, or 0 without one."""
    client = _client.get()
    return 0 if client is None else max(1, sum(client.nthreads().values()))


def run_jobs(
    work: Callable[[Shared, Job], Result], jobs: Sequence[tuple[Shared, Job]]
) -> Iterable[Result]:
    """Give `work(shared, job)` for each pair in order, from the cluster if there is one."""
    if _client.get() is None:
        return (work(*pair) for pair in jobs)
    results = dict(finish_jobs(work, jobs))
    return [results[at] for at in range(len(jobs))]


def finish_jobs(
    work: Callable[[Shared, Job], Result], jobs: Sequence[tuple[Shared, Job]]
) -> Iterator[tuple[int, Result]]:
    """Yield each job's number and result as the cluster finishes it.

    Each shared object is sent once, as a task and not as scattered data, so that the scheduler
    can hand it out again if a worker dies.
    """
    import cloudpickle
    from distributed import KilledWorker, as_completed, rejoin, secede

    client = _client.get()
    in_job = _in_job.get()
    # A job may submit jobs of its own to idle workers, but only one level deep.
    has_idle_workers = len(jobs) < cluster_threads() and not in_job
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        sent = {
            key: client.submit(pickle.loads, cloudpickle.dumps(shared), pure=False)
            for key, shared in {id(shared): shared for shared, _ in jobs}.items()
        }
        futures = {
            client.submit(
                _run, work, sent[id(shared)], cloudpickle.dumps(job), has_idle_workers, pure=False
            ): at
            for at, (shared, job) in enumerate(jobs)
        }
    try:
        with ExitStack() as stack:
            if in_job:  # give up this worker's thread while waiting
                secede()
                stack.callback(rejoin)
            for future in as_completed(futures, loop=client.loop):
                yield futures.pop(future), future.result()
    except CancelledError:
        raise InputError("The Dask scheduler was lost before the work was done.") from None
    except KilledWorker:
        raise InputError(
            "A job killed every worker that tried it; give them more memory."
        ) from None
    finally:
        client.cancel([*futures, *sent.values()])


def _run(
    work: Callable[[Any, Any], Result], shared: Any, job: bytes, has_idle_workers: bool
) -> Result:
    """Run a job on a worker's thread. If workers are idle, the job may submit jobs too."""
    from distributed import get_client

    with ExitStack() as stack:
        stack.enter_context(one_thread())
        stack.callback(_in_job.reset, _in_job.set(True))
        stack.callback(_client.reset, _client.set(get_client() if has_idle_workers else None))
        return work(shared, pickle.loads(job))
