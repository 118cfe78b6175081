"""What commands do with their results."""

import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any

import skewless as sk
from skewless.core.errors import InputError
from skewless.core.locations import Location, Pipe

#: The command line that is being run, for a page to show.
typed_command: ContextVar[str | None] = ContextVar("typed_command", default=None)


def check_outputs(
    inputs: Iterable[Location | None],
    *,
    table: Location | None = None,
    if_exists: str = "fail",
    report: Path | None = None,
    exports: Sequence[Path] | None = None,
) -> None:
    """Refuse, before any work is done, an output that is misnamed or would replace an input."""
    from skewless.io.output.atomic import check_output
    from skewless.io.output.tables import check_table_output

    protected = [path for path in inputs if path]
    if table:
        check_table_output(table, protected, if_exists)
    documents: list[tuple[Path, tuple[str, ...]]] = [
        (path, (".csv", ".md", ".tex")) for path in exports or ()
    ]
    if report:
        documents.append((report, (".html", ".htm")))
    for path, endings in documents:
        check_output(path, protected)
        if path.suffix.lower() not in endings:
            raise InputError(
                f"Cannot write {path.name}: its name must end in {' or '.join(endings)}."
            )
        if isinstance(table, Path) and path.resolve() == table.resolve():
            raise InputError(f"Two outputs are named {path}; choose another name for one.")


def by_parts(data: Location, output: Location, scheduler: str | None) -> bool:
    """Whether to work through a Parquet folder part by part, and write a folder too."""
    from skewless.io.output.tables import FORMATS

    may_be_folder = data.is_dir() and isinstance(output, Path)
    if may_be_folder and (scheduler or Path(output).suffix.lower() not in FORMATS):
        return True
    if scheduler:
        raise InputError(
            "Here --scheduler needs DATA to be a folder of Parquet files, and writes one too."
        )
    return False


def destination(output: Location) -> str:
    """Name an output in a sentence."""
    return "standard output" if isinstance(output, Pipe) else str(output)


def printing_beside(output: Location | None) -> AbstractContextManager[object]:
    """Print on standard error in the block, if standard output is taken by the table."""
    return redirect_stdout(sys.stderr) if isinstance(output, Pipe) else nullcontext()


def write_table(table: Any, output: Location) -> None:
    """Write a data set or a frame, and say so."""
    from skewless.core.words import counted
    from skewless.data.writing import write
    from skewless.report.terminal import tell

    write(table, output)
    tell(f"Wrote {counted(len(table), 'row')} to {destination(output)}.")


def write_report(result: Any, path: Path) -> None:
    """Write a result as a page or an export, and say so."""
    from skewless.report.terminal import tell

    sk.Report(result, command=typed_command.get()).save(path)
    tell(f"Wrote {path}.")


def present(
    result: Any,
    as_json: bool,
    *,
    table: Any = None,
    output: Location | None = None,
    reports: Sequence[Path | None] = (),
) -> None:
    """Write `table` to `output` and the result to each of `reports`, and then print the result.

    Files come first, so that a reader who closes the pipe early loses none of them. If one cannot
    be written, the result is printed all the same.
    """
    from skewless.report.documents import document_of
    from skewless.report.terminal import show_document, show_json, warn

    try:
        if output is not None:
            write_table(table, output)
        for path in filter(None, reports):
            write_report(result, path)
    finally:
        if as_json:
            show_json(result.to_dict())
            warn(getattr(result, "notes", ()))
        else:
            with printing_beside(output):
                show_document(document_of(result))


def save_model(model: Any, output: Path, as_json: bool, report: Path | None = None) -> None:
    """Write a model and any page about it, and then say how good it was on held-out rows."""
    from rich.filesize import decimal

    from skewless.report.documents.model import document
    from skewless.report.terminal import say, show_document

    model.save(output)
    if report is not None:
        write_report(replace(model, path=output), report)
    if as_json:
        present(model, as_json)
    else:
        show_document(document(model, provenance=False))
        say(f"Saved {output} ({decimal(output.stat().st_size)}).")
