"""Work on one training set that several pipelines need, and that is done only once.

It lets the pipelines of one split reuse encodings, rankings, neighbour searches and fits.
"""

from collections.abc import Callable, Hashable
from time import perf_counter
from typing import Any, TypeVar

Result = TypeVar("Result")


class SharedWork:
    """Results by key, and the time that each would have cost a method that did it alone."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}
        self._seconds: dict[Hashable, float] = {}
        self._charged: set[Hashable] = set()
        self._private: dict[Hashable, Any] = {}
        self.reused_seconds = 0.0

    def get(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """Return a result that any method may use. `work` must not itself call `get`."""
        if key not in self._results:
            start = perf_counter()
            self._results[key] = work()
            self._seconds[key] = perf_counter() - start
        elif key not in self._charged:
            self.reused_seconds += self._seconds[key]
        self._charged.add(key)
        return self._results[key]

    def get_private(self, key: Hashable, work: Callable[[], Result]) -> Result:
        """Return a result that is kept only until `start_method`."""
        if key not in self._private:
            self._private[key] = work()
        return self._private[key]

    def start_method(self) -> None:
        """Forget the last method's own results, and count `reused_seconds` from zero."""
        self._charged.clear()
        self._private.clear()
        self.reused_seconds = 0.0

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Send no results along to a cluster's worker."""
        return SharedWork, ()
