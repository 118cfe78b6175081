"""What commands do with their results."""

from collections.abc import Mapping, Sequence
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


def spare_corrections(flags: Mapping[str, Any]) -> None:
    """Refuse a command whose output would replace a reviewed file of corrections."""
    if corrections := flags.get("corrections"):
        from skewless.io.files import check_output

        for path in filter(None, [flags.get("output"), *(flags.get("export") or ())]):
            if path.is_file():
                check_output(path, corrections)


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
    from skewless.report.terminal import show_document, show_json, tell, warn

    try:
        if output is not None:
            write_table(table, output)
        for path in filter(None, reports):
            sk.Report(result, command=typed_command.get()).save(path)
            tell(f"Wrote {path}.")
    finally:
        if as_json:
            show_json(result.to_dict())
            warn(getattr(result, "notes", ()))
        else:
            show_document(document_of(result))


def save_model(model: Any, output: Path, as_json: bool) -> None:
    """Write a model, and then say how good it was on held-out rows."""
    from skewless.report.documents.model import document
    from skewless.report.terminal import say, show_document

    model.save(output)
    if as_json:
        present(model, as_json)
    else:
        show_document(document(model, provenance=False))
        say(f"Saved {output}.")
