"""What commands do with their results."""

from collections.abc import Iterable, Sequence
from contextvars import ContextVar
from dataclasses import replace
from pathlib import Path
from typing import Any

import skewless as sk
from skewless.core.errors import InputError

#: The command line that is being run, for a page to show.
typed_command: ContextVar[str | None] = ContextVar("typed_command", default=None)


def check_outputs(
    inputs: Iterable[Path | None],
    *,
    table: Path | None = None,
    report: Path | None = None,
    exports: Sequence[Path] | None = None,
) -> None:
    """Refuse, before any work is done, an output that is misnamed or would replace an input."""
    from skewless.io.output.atomic import check_output
    from skewless.io.output.tables import check_table_output

    protected = [path for path in inputs if path]
    if table:
        check_table_output(table, protected)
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
        if table and path.resolve() == table.resolve():
            raise InputError(f"Two outputs are named {path}; choose another name for one.")


def by_parts(data: Path, output: Path, scheduler: str | None) -> bool:
    """Whether to work through a Parquet folder part by part, and write a folder too."""
    from skewless.io.output.tables import FORMATS

    if data.is_dir() and (scheduler or output.suffix.lower() not in FORMATS):
        return True
    if scheduler:
        raise InputError("Here --scheduler needs DATA to be a folder of Parquet files.")
    return False


def write_table(table: Any, output: Path) -> None:
    """Write a data set or a frame, and say so."""
    from skewless.core.words import counted
    from skewless.data.writing import write
    from skewless.report.terminal import tell

    write(table, output)
    tell(f"Wrote {counted(len(table), 'row')} to {output}.")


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
    output: Path | None = None,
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
            show_document(document_of(result))


def save_model(model: Any, output: Path, as_json: bool, report: Path | None = None) -> None:
    """Write a model and any page about it, and then say how good it was on held-out rows."""
    from skewless.report.documents.model import document
    from skewless.report.terminal import say, show_document

    model.save(output)
    if report is not None:
        write_report(replace(model, path=output), report)
    if as_json:
        present(model, as_json)
    else:
        show_document(document(model, provenance=False))
        say(f"Saved {output}.")
