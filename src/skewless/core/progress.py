"""Showing the progress of a long step that may begin anywhere, such as embedding texts."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import TypeAlias

#: Called with the steps done, the steps in all, and what is being worked on.
Progress: TypeAlias = Callable[[int, int, str], None]
#: Opens something that shows progress, such as a bar, for as long as a step lasts.
Display: TypeAlias = Callable[[], AbstractContextManager[Progress]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


class Notice(str):
    """A description of progress to print for good. Others are replaced by the next one."""


def no_progress(done: int, total: int, doing: str) -> None:
    """Show nothing."""


@contextmanager
def long_steps_shown(display: Display) -> Iterator[None]:
    """Show the long steps of this block on `display`."""
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)


def long_steps_reported(progress: Progress) -> AbstractContextManager[None]:
    """Report the long steps of this block to `progress`, unless they already have a display."""
    return long_steps_shown(_display.get() or (lambda: nullcontext(progress)))


def long_step() -> AbstractContextManager[Progress]:
    """Open the display of the enclosing `long_steps_shown`, if there is one."""
    display = _display.get()
    return nullcontext(no_progress) if display is None else display()
