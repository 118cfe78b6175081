"""Writing to a terminal. Users' text is never read as markup or as control codes."""

import json
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from skewless.report.flags import with_flags
from skewless.report.words import visible

#: Seconds between lines of progress in a log.
_LOG_EVERY = 30
_PIPED_WIDTH = 200


def _console(*, stderr: bool = False) -> Console:
    console = Console(stderr=stderr)
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    return console


def literal(text: str, style: str = "") -> Text:
    """Return text that shows as typed, with any control character spelt out."""
    return Text(visible(text), style)


def say(text: str = "", style: str = "") -> None:
    """Print part of a result."""
    _print(_console(), literal(text, style))


def tell(text: str, style: str = "dim") -> None:
    """Print a remark, a warning or an error on standard error."""
    _print(_console(stderr=True), literal(text, style))


def _print(console: Console, text: Text) -> None:
    console.print(text, soft_wrap=not console.is_terminal)


def warn(notes: Iterable[str]) -> None:
    """Print what a reader of a result should know."""
    for note in notes:
        tell(f"Note: {with_flags(note)}", "yellow")


def show_json(value: object) -> None:
    """Print strict JSON."""
    print(json.dumps(value, indent=2, allow_nan=False))


def show_table(
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    left: Collection[int] = (0,),
    bold: object = None,
) -> None:
    """Print a table. Columns in `left` hold words, and the row named `bold` stands out."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for at, heading in enumerate(headings):
        table.add_column(Text(heading), justify="left" if at in left else "right", overflow="fold")
    for row in rows:
        table.add_row(*(literal(str(cell)) for cell in row), style="bold" if row[0] == bold else "")
    _console().print(table, "")


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int, str], None]]:
    """Yield a function that moves a bar on standard error, or adds a line to a log."""
    console = _console(stderr=True)
    if not console.is_terminal:
        yield _logger()
        return
    columns = BarColumn(20), MofNCompleteColumn(), TimeRemainingColumn()
    doing = TextColumn("{task.description}", markup=False)
    with Progress(
        *columns, doing, console=console, transient=True, speed_estimate_period=3600
    ) as bar:
        task = bar.add_task("", total=None)
        yield lambda done, total, text: bar.update(
            task, completed=done, total=total, description=visible(text)
        )


def _logger() -> Callable[[int, int, str], None]:
    start = last = time.monotonic()

    def log(done: int, total: int, doing: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _LOG_EVERY and 0 < done < total:
            last = time.monotonic()
            left = timedelta(seconds=round((last - start) * (total - done) / done))
            tell(f"{done:,}/{total:,} done, about {left} left: {doing}")

    return log
