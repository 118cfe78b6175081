"""skewless suggest"""

from dataclasses import fields
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import skewless as sk
from skewless.cli.locations import location
from skewless.cli.options import (
    ColumnFlags,
    EmbeddingSource,
    Jobs,
    Json,
    NewRowFlags,
    ReadFlags,
    ReportOut,
    Seed,
    TableOut,
    Tags,
)
from skewless.cli.output import check_outputs, destination, present, printing_beside
from skewless.core.errors import InputError
from skewless.core.locations import Location


def suggest(
    files: Annotated[
        list[Location],
        Argument(
            metavar="[MODEL] POOL",
            parser=location,
            help="A file written by train, and rows that are not labelled yet. With --tags, only "
            "the rows.",
        ),
    ],
    *,
    output: TableOut = None,
    n: Annotated[int, Option("-n", "--n", min=1, metavar="N", help="How many to choose.")] = 100,
    label: Annotated[
        str | None, Option(metavar="NAME", help="Hunt for rows that have this label.")
    ] = None,
    skip: Annotated[
        list[Location] | None,
        Option(
            metavar="FILE",
            parser=location,
            help="Rows not to choose again; repeat it for several files.",
        ),
    ] = None,
    tags: Tags = None,
    text: Annotated[
        str | None, Option(metavar="NAMES", help="With --tags: read these as free text.")
    ] = None,
    embed: Annotated[
        bool, Option("--embed", help="With --tags: match them by meaning too; needs [text].")
    ] = False,
    report: ReportOut = None,
    embedding_model: EmbeddingSource = None,
    reading: NewRowFlags,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Which rows should be labelled next? Start from a model, or from a list of tags."""
    from skewless.core.words import counted
    from skewless.report.terminal import progress_bar, tell

    _check_start(files, tags, needs_tags=bool(text or embed))
    pool = files[-1]
    columns = ColumnFlags(tags=tags, text=text, embed=embed, embedding_model=embedding_model)
    inputs = [*files, *(skip or ()), *columns.files, *reading.files]
    check_outputs(inputs, table=output, report=report)
    layout = ReadFlags(**{own.name: getattr(reading, own.name) for own in fields(ReadFlags)})
    data = None if tags is None else columns.read(pool, layout, jobs)
    with progress_bar() as progress:
        if data is None:
            model = sk.load(files[0], embedding_model=embedding_model)
        else:
            model = sk.train(data, random_state=seed, n_jobs=jobs, progress=progress)
        result = sk.suggest(
            model,
            pool,
            n,
            label=label,
            skip=skip or None,
            random_state=seed,
            n_jobs=jobs,
            progress=progress,
            **vars(reading),
        )
    if output is not None:
        result.save(output)
        tell(f"Wrote {counted(len(result.picks), 'row')} to {destination(output)}.")
    with printing_beside(output):
        present(result, as_json, reports=[report])


def _check_start(files: list[Location], tags: Path | None, *, needs_tags: bool) -> None:
    """Refuse to start from both a model and a list of tags, or from neither."""
    if len(files) != (2 if tags is None else 1):
        raise InputError(
            "Give either MODEL and POOL, or POOL and --tags. To add tags to a model, train it "
            "again with --tags."
        )
    if needs_tags and tags is None:
        raise InputError("--text and --embed have no effect without --tags; the model has its own.")
