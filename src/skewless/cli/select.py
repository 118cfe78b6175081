"""skewless select"""

from typing import Annotated

from typer import Option

import skewless as sk
from skewless.cli.options import (
    ColumnFlags,
    Data,
    Exports,
    Jobs,
    Json,
    ReadFlags,
    ReportOut,
    Seed,
    SelectorFlags,
    Split,
    TableOut,
)
from skewless.cli.output import check_outputs, present


def select(
    data: Data,
    *,
    keep: Annotated[
        str | None, Option(metavar="SIZE", help="A share, a count or auto; by default, as advised.")
    ] = None,
    output: TableOut = None,
    resamples: Annotated[
        int,
        Option(min=0, metavar="N", help="Measure stability on N random halves: 5 with --report."),
    ] = 0,
    min_stability: Annotated[
        float | None,
        Option(metavar="SHARE", help="Keep the columns chosen on this share of 20 random halves."),
    ] = None,
    report: ReportOut = None,
    export: Exports = None,
    selector: SelectorFlags,
    split: Split = "auto",
    columns: ColumnFlags,
    reading: ReadFlags,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Rank the columns, say why, and write the smaller table."""
    from skewless.report.terminal import progress_bar, tell

    inputs = [data, *columns.files, *reading.files]
    check_outputs(inputs, table=output, report=report, exports=export)
    dataset = columns.read(data, reading, jobs)
    with progress_bar() as progress:
        result = sk.select(
            dataset,
            keep,
            selector=selector.build(seed, jobs),
            resamples=resamples,
            min_stability=min_stability,
            split=split,
            random_state=seed,
            n_jobs=jobs,
            progress=progress,
        )
    if output and not result.kept:
        tell(f"Nothing is written to {output}, as no column is kept.", "yellow")
        output = None
    reports = [report, *(export or ())]
    present(result, as_json, table=result.data, output=output, reports=reports)
