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
    Split,
)
from skewless.cli.output import check_outputs, present


def profile(
    data: Data,
    *,
    report: ReportOut = None,
    split: Split = "auto",
    columns: ColumnFlags,
    reading: ReadFlags,
    sample: Annotated[
        int, Option(metavar="N", help="Measure class overlap on at most this many rows.")
    ] = 20_000,
    algorithm: Algorithm = "auto",
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """How skewed is this table, and what is wrong with it?"""
    check_outputs([data, *columns.files, *reading.files], report=report)
    dataset = columns.read(data, reading, jobs)
    result = sk.profile(
        dataset, algorithm=algorithm, sample=sample, split=split, random_state=seed, n_jobs=jobs
    )
    present(result, as_json, reports=[report])
