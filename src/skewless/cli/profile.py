"""skewless profile"""

from typing import Annotated

from typer import Option

import skewless as sk
from skewless.cli.options import (
    Algorithm,
    ColumnFlags,
    Data,
    Jobs,
    Json,
    ReadFlags,
    ReportOut,
    Seed,
)
from skewless.cli.output import check_reports, present


def profile(
    data: Data,
    *,
    report: ReportOut = None,
    columns: ColumnFlags,
    spelling: ReadFlags,
    sample: Annotated[
        int, Option(metavar="N", help="The most rows among which natural neighbours are sought.")
    ] = 20_000,
    algorithm: Algorithm = "auto",
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """How skewed is this table, and what is wrong with it?"""
    check_reports(report, (), [data])
    dataset = columns.read(data, spelling, jobs)
    result = sk.profile(dataset, algorithm=algorithm, sample=sample, random_state=seed, n_jobs=jobs)
    present(result, as_json, reports=[report])
