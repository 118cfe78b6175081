"""skewless suggest"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import skewless as sk
from skewless.cli.options import (
    EmbeddingSource,
    Jobs,
    Json,
    ModelFile,
    NewRowFlags,
    ReportOut,
    Seed,
    TableOut,
)
from skewless.cli.output import check_outputs, present


def suggest(
    model: ModelFile,
    pool: Annotated[Path, Argument(metavar="POOL", help="Rows that are not labelled yet.")],
    *,
    output: TableOut = None,
    n: Annotated[int, Option("-n", "--n", min=1, metavar="N", help="How many to choose.")] = 100,
    label: Annotated[
        str | None, Option(metavar="NAME", help="Hunt for rows that have this label.")
    ] = None,
    skip: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Rows not to choose again; repeat it for several files."),
    ] = None,
    report: ReportOut = None,
    embedding_model: EmbeddingSource = None,
    reading: NewRowFlags,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Which rows should be labelled next? Correct them, and stack them with the training file."""
    from skewless.core.words import counted
    from skewless.report.terminal import progress_bar, tell

    check_outputs([model, pool, *(skip or ()), *reading.files], table=output, report=report)
    with progress_bar() as progress:
        result = sk.suggest(
            sk.load(model, embedding_model=embedding_model),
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
        tell(f"Wrote {counted(len(result.picks), 'row')} to {output}.")
    present(result, as_json, reports=[report])
