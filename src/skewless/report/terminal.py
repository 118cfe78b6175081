"""Writing to a terminal. Users' text is never read as markup or as control codes."""

import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table as RichTable
from rich.text import Text as RichText

from skewless.core.flags import with_flags
from skewless.core.progress import Notice, long_steps_shown
from skewless.report.document import (
    Answer,
    Block,
    Command,
    Document,
    Section,
    Table,
    Text,
    Warnings,
)
from skewless.report.words import titled, visible

#: Seconds between lines of progress in a log.
_LOG_EVERY = 30
_PIPED_WIDTH = 200


class _ErrorConsole(Console):
    """Standard error. If its pipe is closed, the work goes on and files are still written."""

    def on_broken_pipe(self) -> None:
        self.quiet = True


def _console(*, stderr: bool = False) -> Console:
    console = _ErrorConsole(stderr=True) if stderr else Console()
    if not console.is_terminal:
        console.width = _PIPED_WIDTH
    return console


def literal(text: str, style: str = "") -> RichText:
    """Return text that shows as typed, with any control character escaped."""
    return RichText(visible(text), style)


def say(text: str = "", style: str = "") -> None:
    """Print part of a result."""
    _print(_console(), literal(text, style))


def tell(text: str, style: str = "dim") -> None:
    """Print a remark, a warning or an error on standard error."""
    _print(_console(stderr=True), literal(text, style))


def _print(console: Console, text: RichText) -> None:
    console.print(text, soft_wrap=not console.is_terminal)


def warn(notes: Iterable[str]) -> None:
    """Print what a reader of a result should know."""
    for note in notes:
        tell(f"Note: {with_flags(note)}", "yellow")


def show_json(value: object) -> None:
    """Print strict JSON."""
    print(json.dumps(value, indent=2, allow_nan=False))


def show_document(document: Document) -> None:
    """Print a document, and its notes on standard error."""
    blocks = document.for_medium("terminal", flags=True).blocks
    say()
    _show(Section(document.title, blocks, document.subtitle))
    warn(document.notes)


def _show(block: Block) -> None:
    match block:
        case Section():
            say(titled(block.title, block.subtitle), "bold")
            say()
            for inner in sorted(block.blocks, key=lambda inner: isinstance(inner, Answer)):
                _show(inner)
            return
        case Text():
            say(block.text)
        case Warnings():
            for sentence in block.sentences:
                say(f"Warning: {sentence}", "yellow")
        case Command():
            _show_command(block)
        case Answer():
            say(block.headline, "bold yellow" if block.warning else "bold")
            for heading, text in block.points.items():
                say(titled(heading, text))
            if block.command:
                _show_command(block.command)
        case Table():
            _show_table(block)
    say()


def _show_command(command: Command) -> None:
    say(command.purpose)
    # A line break inside a command would spoil it for copying.
    _console().print(literal(f"  {command.text}", "cyan"), soft_wrap=True)


def _show_table(table: Table) -> None:
    drawn = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for column, heading in enumerate(table.headings):
        is_words = column in table.left
        drawn.add_column(literal(heading), justify="left" if is_words else "right", overflow="fold")
    is_cut = table.brief is not None and len(table.rows) > table.brief
    urgent = table.urgent if is_cut else None
    for row in (range(len(table.rows)) if urgent is None else urgent)[: table.brief]:
        values = table.rows[row]
        styles = ["bold" if (row, column) in table.strong else "" for column in range(len(values))]
        drawn.add_row(*map(literal, values, styles))
    if table.title:
        say(table.title, "italic")
    if drawn.row_count or not is_cut:
        _console().print(drawn)
    if urgent is not None:
        verb = "needs" if len(urgent) == 1 else "need"
        which = f", and these {drawn.row_count} most" if drawn.row_count < len(urgent) else ""
        counts = f"Of {len(table.rows):,}, {len(urgent):,} {verb} attention{which}"
        say(f"{counts}. --json lists them all.", "dim")
    elif is_cut:
        say(f"These are the first {drawn.row_count:,} of {len(table.rows):,}.", "dim")


@contextmanager
def progress_bar() -> Iterator[Callable[[int, int, str], None]]:
    """Yield a function that moves a bar on standard error, or adds a line to a log."""
    console = _console(stderr=True)
    if not console.is_terminal:
        yield _logger()
        return
    columns = BarColumn(20), MofNCompleteColumn(), TimeRemainingColumn()
    doing = TextColumn("{task.description}", markup=False)
    bar = Progress(*columns, doing, console=console, transient=True, speed_estimate_period=3600)
    with bar, long_steps_shown(partial(_bar_line, bar)), _bar_line(bar) as progress:
        yield progress


@contextmanager
def _bar_line(bar: Progress) -> Iterator[Callable[[int, int, str], None]]:
    """Add a line to the bar. A long step gets its own, below that of the whole work."""
    task = bar.add_task("", total=None)

    def move(done: int, total: int, doing: str) -> None:
        if isinstance(doing, Notice):
            _print(bar.console, literal(with_flags(doing), "dim"))
            return
        if done == 0:  # a new step, so estimate the time left afresh
            bar.reset(task)
        bar.update(task, completed=done, total=total, description=visible(doing))

    yield move
    bar.remove_task(task)


def _logger() -> Callable[[int, int, str], None]:
    start = last = time.monotonic()

    def log(done: int, total: int, doing: str) -> None:
        nonlocal start, last
        if isinstance(doing, Notice):
            tell(with_flags(doing))
            return
        if done == 0:  # a new step, so estimate the time left afresh
            start = last = time.monotonic()
        if time.monotonic() - last >= _LOG_EVERY and 0 < done < total:
            last = time.monotonic()
            left = timedelta(seconds=round((last - start) * (total - done) / done))
            tell(f"{done:,}/{total:,} done, about {left} left: {doing}")

    return log
