"""Starting a command quickly in a process of its own, and saying what a first run waits for."""

import atexit
import gc
import sys
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from functools import wraps
from time import monotonic
from typing import Any

import skewless as sk
from skewless.core.progress import long_steps_shown

#: When the command began, before it loaded its libraries.
started: ContextVar[float] = ContextVar("started")


def with_startup(command: Callable[..., None]) -> Callable[..., None]:
    """Run a command under its --jobs, with progress bars, in a process that is prepared for it."""

    @wraps(command)
    def call(**given: Any) -> None:
        started.set(monotonic())
        if "pandas" not in sys.modules:  # otherwise it runs inside someone else's program
            _import_libraries(command.__name__)
            _announce_compiling()
        from skewless.core.parallel.threads import thread_limit
        from skewless.report.terminal import progress_bar

        with thread_limit(given.get("jobs")), long_steps_shown(progress_bar):
            command(**given)

    return call


def _import_libraries(command: str) -> None:
    """Import what a command needs, and keep the garbage collector off those lasting objects.

    Searching them for cycles, while they load and again at exit, costs a fifth of a short run.
    """
    gc.disable()
    try:
        getattr(sk, command if command in dir(sk) else "load")
    finally:
        gc.freeze()
        gc.enable()
    atexit.register(gc.freeze)


def _announce_compiling() -> None:
    from skewless.core.parallel.kernels import before_compiling

    def announce(is_kept: bool) -> None:
        outlook = (
            "Later runs reuse them."
            if is_kept
            else "To keep them for later runs, set NUMBA_CACHE_DIR to a folder that can be written."
        )
        # A plain print goes above a progress bar.
        with suppress(OSError):
            print(f"Compiling numerical routines for this machine. {outlook}", file=sys.stderr)

    before_compiling.append(announce)
