"""skewless profile"""

import skewless as sk
from skewless.cli.options import (
    Algorithm,
    ColumnFlags,
    Data,
    Jobs,
    Json,
    ReportOut,
    Seed,
    SpellingFlags,
)
from skewless.cli.output import check_reports, present


def profile(
    data: Data,
    *,
    report: ReportOut = None,
    columns: ColumnFlags,
    spelling: SpellingFlags,
    algorithm: Algorithm = "auto",
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """How skewed is this table, and what is wrong with it?"""
    check_reports(report, (), [data])
    dataset = columns.read(data, spelling, jobs)
    result = sk.profile(dataset, algorithm=algorithm, random_state=seed, n_jobs=jobs)
    present(result, as_json, reports=[report])
