"""skewless profile"""

import skewless as sk
from skewless.cli.options import ColumnFlags, Data, Jobs, Json, Seed, SpellingFlags
from skewless.cli.output import present


def profile(
    data: Data,
    *,
    columns: ColumnFlags,
    spelling: SpellingFlags,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """How skewed is this table, and what is wrong with it?"""
    from skewless.report.labels import show_profile

    present(sk.profile(columns.read(data, spelling), n_jobs=jobs), show_profile, as_json)
