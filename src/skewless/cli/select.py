"""skewless select"""

from pathlib import Path
from typing import Annotated

from typer import Option

import skewless as sk
from skewless.cli.options import (
    ColumnFlags,
    Data,
    Jobs,
    Json,
    ReadFlags,
    ReportOut,
    Seed,
    SelectorFlags,
    TableOut,
)
from skewless.cli.output import check_reports, check_table, present


def select(
    data: Data,
    *,
    keep: Annotated[str, Option(metavar="SIZE", help="A share, a count, or auto.")] = "10%",
    output: TableOut = None,
    resamples: Annotated[
        int | None,
        Option(min=0, metavar="N", help="Measure stability on N random halves: 5 with --report."),
    ] = None,
    min_stability: Annotated[
        float | None,
        Option(metavar="SHARE", help="Keep the columns chosen on this share of 20 random halves."),
    ] = None,
    report: ReportOut = None,
    export: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Write the tables as .csv, .md or .tex.")
    ] = None,
    selector: SelectorFlags,
    columns: ColumnFlags,
    spelling: ReadFlags,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Rank the columns, say why, and write the smaller table."""
    from skewless.report.terminal import progress_bar, tell

    check_table(output, data)
    check_reports(report, export or (), [data], output)
    if resamples is None:
        resamples = 5 if report and min_stability is None else 0
    dataset = columns.read(data, spelling, jobs)
    with progress_bar() as progress:
        result = sk.select(
            dataset,
            keep,
            selector=selector.build(seed, jobs),
            resamples=resamples,
            min_stability=min_stability,
            random_state=seed,
            n_jobs=jobs,
            progress=progress,
        )
    if output and not result.kept:
        tell(f"Nothing is written to {output}, as no column is kept.", "yellow")
        output = None
    reports = [report, *(export or ())]
    present(result, as_json, table=result.data, output=output, reports=reports)
