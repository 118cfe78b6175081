"""What commands do with their results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any


def check_table(output: Path | None, *inputs: Path | None) -> None:
    """Refuse a bad output name before any work is done."""
    from skewless.io.writing import check_table_output

    if output is not None:
        check_table_output(output, [path for path in inputs if path])


def write_table(table: Any, output: Path) -> None:
    """Write a data set or a frame, and say so."""
    from skewless.core.words import counted
    from skewless.io.writing import write
    from skewless.report.terminal import tell

    write(table, output)
    tell(f"Wrote {counted(len(table), 'row')} to {output}.")


def present(result: Any, show: Callable[[Any], None], as_json: bool) -> None:
    """Print a result as tables or as JSON, and its notes on standard error."""
    from skewless.report.terminal import show_json, warn

    if as_json:
        show_json(result.to_dict())
    else:
        show(result)
    warn(getattr(result, "notes", ()))
