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
from skewless.cli.output import check_reports, present, write_reports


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
    from skewless.report.labels import show_profile

    check_reports(report, (), [data])
    dataset = columns.read(data, spelling, jobs)
    result = sk.profile(dataset, algorithm=algorithm, random_state=seed, n_jobs=jobs)
    present(result, show_profile, as_json)
    write_reports(result, report)
