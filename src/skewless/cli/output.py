"""What commands do with their results."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import skewless as sk
from skewless.core.errors import InputError

#: The command line that is being run, for a page to show.
typed_command: ContextVar[str | None] = ContextVar("typed_command", default=None)


def check_table(output: Path | None, *inputs: Path | None) -> None:
    """Refuse a bad output name before any work is done."""
    from skewless.io.writing import check_table_output

    if output is not None:
        check_table_output(output, [path for path in inputs if path])


def by_parts(data: Path, output: Path, scheduler: str | None) -> bool:
    """Whether a folder is worked on part by part: when the output is not named as a file."""
    from skewless.io.writing import FORMATS

    if data.is_dir() and (scheduler or output.suffix.lower() not in FORMATS):
        return True
    if scheduler:
        raise InputError("Here --scheduler needs DATA to be a folder of Parquet files.")
    return False


def write_table(table: Any, output: Path) -> None:
    """Write a data set or a frame, and say so."""
    from skewless.core.words import counted
    from skewless.io.writing import write
    from skewless.report.terminal import tell

    write(table, output)
    tell(f"Wrote {counted(len(table), 'row')} to {output}.")


def check_reports(
    page: Path | None,
    exports: Sequence[Path],
    inputs: Sequence[Path | None],
    table: Path | None = None,
) -> None:
    """Refuse a bad name for a page or an export before any work is done."""
    from skewless.io.files import check_output

    wanted = [(path, (".csv", ".md", ".tex")) for path in exports]
    for path, endings in [*wanted, (page, (".html", ".htm"))] if page else wanted:
        check_output(path, filter(None, inputs))
        if path.suffix.lower() not in endings:
            raise InputError(
                f"Cannot write {path.name}: its name must end in {' or '.join(endings)}."
            )
        if table and path.resolve() == table.resolve():
            raise InputError(f"Two outputs are named {path}; choose another name for one.")


def write_reports(result: Any, *paths: Path | None) -> None:
    """Write a result as a page or as tables, and say so."""
    from skewless.report.terminal import tell

    for path in filter(None, paths):
        sk.Report(result, command=typed_command.get()).save(path)
        tell(f"Wrote {path}.")


def present(result: Any, show: Callable[[Any], None], as_json: bool) -> None:
    """Print a result as tables or as JSON, and its notes on standard error."""
    from skewless.report.terminal import show_json, warn

    if as_json:
        show_json(result.to_dict())
    else:
        show(result)
    warn(getattr(result, "notes", ()))
