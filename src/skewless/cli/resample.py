"""skewless resample"""

from typing import Annotated

from typer import Option

import skewless as sk
from skewless.cli.options import (
    Algorithm,
    ColumnFlags,
    Data,
    Jobs,
    Json,
    NeededTableOut,
    ReadFlags,
    Scheduler,
    Seed,
)
from skewless.cli.output import by_parts, check_outputs, printing_beside, write_table
from skewless.core.errors import InputError


def resample(
    data: Data,
    *,
    output: NeededTableOut,
    method: Annotated[
        str, Option(metavar="NAME", help="A sampler from compare --list-methods.")
    ] = "nanuml-50",
    label: Annotated[
        str | None,
        Option(metavar="NAME", help="Write this label's table, not a keep column for each label."),
    ] = None,
    sources: Annotated[
        bool, Option("--sources", help="Add the columns source_row and synthetic.")
    ] = False,
    columns: ColumnFlags,
    reading: ReadFlags,
    algorithm: Algorithm = "auto",
    scheduler: Scheduler = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Delete or add rows, for use in another tool."""
    from skewless.report.terminal import say, show_json, tell, warn

    if by_parts(data, output, scheduler):
        if sources:
            raise InputError("--sources needs one file as the output.")
        how = {"label": label, "scheduler": scheduler, **columns.arguments(reading)}
        how["algorithm"] = algorithm
        rows, written, added = sk.resample_folder(
            data, output, method.lower(), random_state=seed, n_jobs=jobs, **how
        )
        tell(f"Wrote {written:,} rows to the folder {output}.")
    else:
        check_outputs([data, *columns.files, *reading.files], table=output)
        dataset = columns.read(data, reading, jobs)
        how = {"label": label, "sources": sources, "algorithm": algorithm}
        result = sk.resample(dataset, method.lower(), random_state=seed, n_jobs=jobs, **how)
        write_table(result, output)
        warn(result.origin.notes)
        added = [
            n for n in result.feature_names[len(dataset.feature_names) :] if n.startswith("keep_")
        ]
        rows = len(dataset)
        written = len(result)
    with printing_beside(output):
        if as_json:
            show_json({"rows": rows, "rows_written": written, "keep_columns": added})
        elif added:
            say(
                "Each label keeps different rows, so each has a keep_<label> column. They give the "
                "labels away: filter rows by them, and do not train on them."
            )
        elif written > rows:
            say(f"Added {written - rows:,} to the {rows:,} rows, at the end.")
        else:
            say(f"Kept {written:,} of {rows:,} rows.")
