"""Slow results for single strings, such as a text's embedding, that are computed only once."""

import threading
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed

from skewless.core.parallel.threads import thread_count
from skewless.core.progress import long_step

Result = TypeVar("Result")

#: Strings that are worked on between two reports of progress.
_CHUNK = 256
#: Up to this many strings are computed at once, without reporting progress.
_FEW = 100
#: Fewer strings than this would not repay the start of a process.
STRINGS_PER_PROCESS = 1500


class Memo:
    """A cache of results for strings, under a subject such as the embedding model.

    A table shares its memo with every table that is cut from it, so all folds and methods reuse
    the results. They are sent with the table to a cluster's workers, and are freed with it. A
    result depends on its own string alone, so no test row can inform training through it.
    """

    def __init__(self, results: dict[Hashable, dict[str, Any]] | None = None) -> None:
        self._results = results or {}
        self._lock = threading.RLock()

    def results(self, subject: Hashable) -> dict[str, Any]:
        """Return the cached results of a subject."""
        return self._results.setdefault(subject, {})

    def get(
        self,
        subject: Hashable,
        strings: Sequence[str],
        compute: Callable[[list[str]], Iterable[Result]],
        doing: str,
        *,
        in_processes: bool = False,
    ) -> list[Result]:
        """Return each string's result. `compute` gets new ones in chunks of similar length.

        With `in_processes`, many strings are shared between processes, as threads would not help.
        """
        with self._lock:
            known = self.results(subject)
            new = [string for string in dict.fromkeys(strings) if string not in known]
            new.sort(key=len)
            if len(new) > _FEW:
                most = len(new) // STRINGS_PER_PROCESS if in_processes else 1
                n_processes = max(1, min(most, thread_count(None)))
                _compute_with_progress(known, new, compute, doing, n_processes)
            elif new:
                known.update(zip(new, compute(new), strict=True))
        return [known[string] for string in strings]

    def __reduce__(self) -> tuple[type, tuple[object]]:
        return Memo, (self._results,)


def _compute_with_progress(
    known: dict[str, Any],
    strings: list[str],
    compute: Callable[[list[str]], Iterable[Any]],
    doing: str,
    n_processes: int,
) -> None:
    chunks = [strings[start : start + _CHUNK] for start in range(0, len(strings), _CHUNK)]
    chunks.reverse()  # longest first, so that the estimate of the time left is never too low
    pool = Parallel(n_processes, "loky", return_as="generator")
    done = 0
    with long_step() as progress:
        progress(done, len(strings), doing)
        for chunk, results in zip(chunks, pool(map(delayed(compute), chunks)), strict=True):
            known.update(zip(chunk, results, strict=True))
            done += len(chunk)
            progress(done, len(strings), doing)
